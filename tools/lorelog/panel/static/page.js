// The server draws every page. This brings the page up to date without disturbing the person's work.
//
// A form's version (`seen`) and the values that it was drawn with are only ever replaced together, and by the
// server. A draft, which is a form that is being worked in, is left alone until it is saved, refused or given up.

export const FIELDS = "input:not([type=hidden]), textarea, select";
const CONTROLS = `a[href], button, summary, ${FIELDS}`;

export const byId = (id) => document.getElementById(id);
export const idOf = (element) => element.getAttribute("id"); // a field named "id" hides a form's own property
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

export function isChanged(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  if (field.options) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((o) => o.defaultSelected));
  return field.value !== field.defaultValue;
}

export const isDirty = (form) => all(FIELDS, form).some(isChanged);
const isDraft = (form) => isDirty(form) || form.matches(".editor:not([hidden])");
const drafts = () => all("#page form[id][method=post]").filter(isDraft);

// After Back or a reload, a browser would put earlier values into a form of a later version.
export function forbidRestoring(page) {
  for (const each of all("form, select", page)) each.setAttribute("autocomplete", "off");
  return page;
}

const fetchPage = async () =>
  forbidRestoring(new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html"));

function morph(element, fresh, isKept = () => false) {
  const callbacks = {
    beforeNodeMorphed: (old, next) => !isKept(old, next),
    beforeAttributeUpdated: (name) => name !== "open",
  };
  Idiomorph.morph(element, fresh, { callbacks });
}

// A filter that is being typed, or a box that is ticked.
const isFilledIn = (old, fresh) =>
  old.matches?.(FIELDS) && isChanged(old) && old.name === fresh.name && old.defaultValue === fresh.defaultValue;

// Returns a function that puts the focus back, or else in the same place of what has replaced it.
function bookmark(focused) {
  const anchor = focused.parentElement?.closest("[id]");
  const index = anchor ? all(CONTROLS, anchor).indexOf(focused) : -1;
  return () => {
    const again = anchor && byId(idOf(anchor));
    const target = focused.isConnected ? focused : (again && all(CONTROLS, again)[index]) || byId("main");
    target.focus({ preventScroll: true });
  };
}

// What must be read before it is acted on has a `data-version`. One that took another's place may not have been.
const versions = () => all("[data-version]").map((each) => each.dataset.version);
export const unread = new Set();

// A draft whose item has left the page. It cannot be drawn afresh, so it sends only the fields that were changed.
export const isRescued = (form) => form.matches("#rescued > *");

function rescue(form) {
  form.querySelector(".refusal")?.setAttribute("hidden", "");
  byId("rescued").append(form);
  byId("rescued").scrollIntoView({ block: "nearest" });
}

let redraws = 0;

// `isAsked` is false when the store changed, and the person did nothing.
export async function redraw({ isAsked = true, focused } = {}) {
  const turn = ++redraws;
  const page = await fetchPage();
  if (turn !== redraws || !page.getElementById("main")) return;
  const refocus = bookmark(focused ?? document.activeElement);
  document.title = page.title;
  for (const id of ["menu", "projects"]) morph(byId(id), page.getElementById(id));
  if (isAsked || isFollowing()) {
    const shown = versions();
    drafts().filter((form) => isDirty(form) && !page.getElementById(idOf(form))).forEach(rescue);
    const kept = drafts();
    morph(byId("page"), page.getElementById("page"), (old, fresh) => kept.includes(old) || isFilledIn(old, fresh));
    if (isAsked) unread.clear();
    else versions().forEach((version, place) => shown[place] && shown[place] !== version && unread.add(version));
  }
  refocus();
}

export const isFollowing = () => "live" in byId("page").dataset && getSelection().isCollapsed;

// Moves a refused draft onto the version `seen`, keeping only what the person changed. If the store has moved on
// again, the draft stays as it is, and saving it is refused again.
export async function rebase(form, seen) {
  const fresh = (await fetchPage()).getElementById(idOf(form));
  if (!fresh && isDirty(form)) {
    if (!isRescued(form)) rescue(form);
    form.elements.seen.value = seen;
  }
  if (fresh?.elements.seen.value !== seen) return;
  const typed = all(FIELDS, form).filter(isChanged).map(({ name, value, checked }) => [name, { value, checked }]);
  Object.assign(fresh, { hidden: false, className: form.className });
  morph(form, fresh);
  for (const [name, state] of typed) Object.assign(form.elements.namedItem(name), state);
}
