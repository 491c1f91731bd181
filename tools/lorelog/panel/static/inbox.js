// Ticking proposals and settling them together. The keys act only on what is ticked, never on what has the focus.

import { all, byId } from "./page.js";

const boxes = () => all("input[form=bulk]");
const ticked = () => boxes().filter((box) => box.checked);

function showTicks() {
  const every = byId("tick-all");
  if (!every) return;
  const count = ticked().length;
  Object.assign(every, { checked: count === boxes().length, indeterminate: count > 0 && count < boxes().length });
}

function move(step) {
  const list = boxes();
  const here = list.findIndex((box) => box.closest("article").contains(document.activeElement));
  const box = list[here < 0 ? 0 : here + step];
  box?.focus({ preventScroll: true });
  box?.closest("article").scrollIntoView({ block: "nearest" });
}

const settle = (verdict) => ticked().length && byId("bulk").querySelector(`[value=${verdict}]`).click();

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  x: () => document.activeElement.closest("article")?.querySelector("input[form=bulk]")?.click(),
  a: () => settle("approve"),
  r: () => settle("reject"),
};

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (key === "Enter" && target.matches("input[form=bulk]")) return event.preventDefault(); // it would press Reject
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target.matches("select"));
  if (isPlain && byId("bulk") && Object.hasOwn(KEYS, key)) {
    event.preventDefault();
    if (!event.repeat || "jk".includes(key)) KEYS[key]();
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.id === "tick-all") for (const box of boxes()) box.checked = target.checked;
  showTicks();
});

// Each settles after the event: a form is reset, or the page is drawn again.
document.addEventListener("reset", () => setTimeout(showTicks));
new MutationObserver(showTicks).observe(byId("page"), { childList: true, attributeFilter: ["data-pulse"], subtree: true });
