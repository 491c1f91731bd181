// The server draws every page. This sends forms as JSON, and redraws when the store changes.

const POLL_MS = 2000;
const TOAST_MS = 8000;
const FIELDS = "input:not([type=hidden]), textarea, select";
const CONTROLS = `a[href], button, summary, ${FIELDS}`;

const byId = (id) => document.getElementById(id);
const idOf = (element) => element.getAttribute("id"); // a field named "id" hides a form's own property
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Messages

const toast = byId("toast");
let toastTimer;

function fill(box, { message, detail }) {
  box.hidden = false;
  box.querySelector("strong").textContent = message;
  box.querySelector("p").textContent = detail ?? "";
}

function announce(reply) {
  fill(toast, reply);
  toast.classList.toggle("bad", !reply.ok);
  Object.assign(toast.querySelector("a"), { hidden: !reply.undo, href: reply.undo ?? "" });
  clearTimeout(toastTimer);
  if (reply.ok) toastTimer = setTimeout(() => (toast.hidden = !toast.matches(":hover, :focus-within")), TOAST_MS);
}

// Redrawing

function isChanged(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  if (field.options) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((o) => o.defaultSelected));
  return field.value !== field.defaultValue;
}

const isDirty = (form) => all(FIELDS, form).some(isChanged);
const drafts = () => all("main form[id]").filter((form) => isDirty(form) || form.matches(".editor:not([hidden])"));
const isBusy = () => document.activeElement.matches(`main :is(${FIELDS})`) || !getSelection().isCollapsed;

// Returns a function that puts the focus back in the same place of a page that was drawn again.
function bookmark(focused) {
  const anchor = focused.parentElement?.closest("[id]");
  const index = anchor ? all(CONTROLS, anchor).indexOf(focused) : -1;
  return () => {
    const again = anchor && byId(idOf(anchor));
    const target = focused.isConnected ? focused : (again && all(CONTROLS, again)[index]) || byId("main");
    target.focus({ preventScroll: true });
  };
}

let redraws = 0;

async function redraw({ mayInterrupt, focused }) {
  const turn = ++redraws;
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  if (turn !== redraws || !page.getElementById("main")) return;
  const refocus = bookmark(focused ?? document.activeElement);
  document.title = page.title;
  byId("menu").replaceWith(page.getElementById("menu"));
  const kept = drafts().map((form) => [form, page.getElementById(idOf(form))]);
  if ((mayInterrupt || isFree()) && kept.every(([, fresh]) => fresh)) {
    const main = page.getElementById("main");
    for (const details of all("details[id][open]")) page.getElementById(details.id)?.setAttribute("open", "");
    for (const [form, fresh] of kept) fresh.replaceWith(form);
    byId("main").replaceWith(main);
  }
  refocus();
}

const isFree = () => "live" in byId("main").dataset && !isBusy();

async function poll() {
  if (!document.hidden) {
    try {
      const response = await fetch("./pulse");
      const pulse = await response.text();
      byId("offline").hidden = response.ok;
      if (response.ok && pulse !== byId(isFree() ? "main" : "menu").dataset.pulse) await redraw({});
    } catch {
      byId("offline").hidden = false;
    }
  }
  setTimeout(poll, POLL_MS);
}

// Forms

function bodyOf(form, submitter) {
  const body = Object.fromEntries(new FormData(form, submitter));
  if (!("sendsChanges" in form.dataset)) return body;
  const text = (field) => (field.type === "checkbox" ? String(field.checked) : field.value);
  const changed = all(FIELDS, form).filter(isChanged);
  return { seen: body.seen, values: Object.fromEntries(changed.map((field) => [field.name, text(field)])) };
}

async function post(address, body) {
  const headers = { "Content-Type": "application/json" };
  try {
    // Under the page's own policy, some browsers would send no Origin.
    const options = { method: "POST", headers, body: JSON.stringify(body), referrerPolicy: "same-origin" };
    const response = await fetch(address, options);
    if (response.headers.get("Content-Type") === headers["Content-Type"]) return await response.json();
    return { message: toast.dataset.failed, detail: await response.text() };
  } catch {
    return { message: toast.dataset.failed, detail: byId("offline").textContent };
  }
}

const openerOf = (form) => document.querySelector(`[data-opens="${idOf(form)}"]`);

async function submit(form, submitter) {
  const body = bodyOf(form, submitter);
  const focused = document.activeElement;
  form.inert = true;
  const reply = await post(form.action, body);
  form.inert = false;
  const refusal = form.querySelector(".refusal");
  if (!reply.ok && refusal) {
    fill(refusal, reply);
    if (reply.seen) form.elements.seen.value = reply.seen; // the person has now seen it, so saving again goes through
    refusal.scrollIntoView({ block: "nearest" });
    return focused.focus({ preventScroll: true });
  }
  form.reset();
  if (reply.next) {
    sessionStorage.setItem("reply", JSON.stringify(reply));
    return location.assign(reply.next);
  }
  await redraw({ mayInterrupt: true, focused: openerOf(form) ?? focused }).catch(() => {});
  announce(reply);
}

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  event.preventDefault();
  submit(event.target, event.submitter);
});

document.addEventListener("reset", ({ target: form }) => {
  form.classList.remove("dirty");
  form.querySelector(".refusal")?.setAttribute("hidden", "");
  if (form.matches(".editor")) {
    form.hidden = true;
    openerOf(form).focus();
  }
});

document.addEventListener("input", ({ target: { form } }) => form?.classList.toggle("dirty", isDirty(form)));

document.addEventListener("click", (event) => {
  // After the first half of a double click, the next proposal's button lies under the pointer.
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
  if (event.target.closest("#toast button")) toast.hidden = true;
  const editor = byId(event.target.closest("[data-opens]")?.dataset.opens);
  if (editor) {
    editor.hidden = false;
    editor.querySelector(FIELDS).focus();
  }
});

document.addEventListener("keydown", (event) => {
  const form = event.target.closest("form");
  if (event.isComposing) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) form.requestSubmit();
  if (event.key === "Escape") {
    toast.hidden = true;
    if (form?.matches(".editor") && !isDirty(form)) form.reset();
  }
});

addEventListener("beforeunload", (event) => all("form[method=post]").some(isDirty) && event.preventDefault());

for (const select of all("[data-preference]")) {
  select.addEventListener("change", () => {
    document.cookie = `lorelog-${select.dataset.preference}=${select.value}; path=/; max-age=31536000; samesite=strict`;
    location.reload();
  });
}

if (sessionStorage.reply) announce(JSON.parse(sessionStorage.reply));
sessionStorage.removeItem("reply");
setTimeout(poll, POLL_MS);
