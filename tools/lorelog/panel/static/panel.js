// Sends forms as JSON, shows what came of them, and follows the store.

import {
  FIELDS, all, byId, forbidRestoring, idOf, isChanged, isDirty, isFollowing, isRescued, rebase, redraw, unread,
} from "./page.js";

const POLL_MS = 2000;
const TOAST_MS = 8000;
const UNDO_TOAST_MS = 30000;

// Messages

const toast = byId("toast");
const words = toast.dataset;
let toastTimer;
let beforeToast; // what had the focus when it appeared

function fill(box, { message, detail, difference }) {
  box.hidden = false;
  box.querySelector("strong").textContent = message;
  box.querySelector("p").textContent = difference ? "" : (detail ?? "");
  box.querySelector(".difference").innerHTML = difference ?? ""; // drawn and escaped by the server, like a page
}

function announce(reply) {
  fill(toast, reply);
  toast.classList.toggle("bad", !reply.ok);
  Object.assign(toast.querySelector("a"), { hidden: !reply.undo, href: reply.undo ?? "" });
  beforeToast = reply.undo && document.activeElement;
  clearTimeout(toastTimer);
  const fade = () => toast.matches(":hover, :focus-within") || closeToast();
  if (reply.ok) toastTimer = setTimeout(fade, reply.undo ? UNDO_TOAST_MS : TOAST_MS);
}

function leaveToast() {
  if (toast.contains(document.activeElement)) (beforeToast || byId("main")).focus({ preventScroll: true });
  beforeToast = null;
}

function closeToast() {
  leaveToast();
  toast.hidden = true;
}

// For one round, Undo comes straight after the place where the person was.
function tabThroughToast(event) {
  if (!beforeToast) return;
  const [undo, close] = all("a, button", toast);
  if (event.target === beforeToast && !event.shiftKey) undo.focus();
  else if (event.target === (event.shiftKey ? undo : close)) leaveToast();
  else return;
  event.preventDefault();
}

// Following the store

async function poll() {
  if (!document.hidden) {
    try {
      const response = await fetch("./pulse");
      const pulse = await response.text();
      byId("offline").hidden = response.ok;
      const drawn = byId(isFollowing() ? "page" : "menu").dataset.pulse;
      if (response.ok && pulse !== drawn && !sending.size) await redraw({ isAsked: false });
    } catch {
      byId("offline").hidden = false;
    }
  }
  setTimeout(poll, POLL_MS);
}

// Forms

const sending = new Set();

function bodyOf(form, submitter) {
  const data = new FormData(form, submitter);
  const entry = (name) => (name.endsWith("[]") ? [name.slice(0, -2), data.getAll(name)] : [name, data.get(name)]);
  const body = Object.fromEntries([...data.keys()].map(entry));
  if (isRescued(form)) for (const field of all(FIELDS, form)) if (!isChanged(field)) delete body[field.name];
  if (!("sendsChanges" in form.dataset)) return body;
  const text = (field) => (field.type === "checkbox" ? String(field.checked) : field.value);
  const values = Object.fromEntries(all(FIELDS, form).filter(isChanged).map((field) => [field.name, text(field)]));
  return { seen: body.seen, was: body.was, values };
}

async function post(address, body) {
  const headers = { "Content-Type": "application/json" };
  try {
    // Under the page's own policy, some browsers would send no Origin.
    const options = { method: "POST", headers, body: JSON.stringify(body), referrerPolicy: "same-origin" };
    const response = await fetch(address, options);
    if (response.headers.get("Content-Type") === headers["Content-Type"]) return await response.json();
    return { message: words.failed, detail: await response.text() };
  } catch {
    return { message: words.failed, detail: byId("offline").textContent };
  }
}

const ignore = () => {}; // a panel that has stopped is reported by `poll`
const openerOf = (form) => document.querySelector(`[data-opens="${idOf(form)}"]`);

function unmark(form) {
  for (const field of all("[aria-invalid]", form)) field.removeAttribute("aria-invalid");
}

async function showRefusal(form, reply, focused) {
  if (reply.seen) await rebase(form, reply.seen).catch(ignore);
  form.inert = false;
  const refusal = form.querySelector(".refusal");
  const field = reply.field && form.elements.namedItem(reply.field);
  closeToast(); // it may still say "Saved."
  fill(refusal, reply);
  (field || refusal).scrollIntoView({ block: field ? "center" : "nearest" });
  unmark(form);
  field?.setAttribute("aria-invalid", "true");
  // After a conflict the focus leaves the fields, so that a key pressed twice cannot overwrite anything.
  (field || (reply.seen ? refusal : focused)).focus();
}

function close(form) {
  form.reset();
  unmark(form);
  form.classList.remove("dirty");
  form.querySelector(".refusal")?.setAttribute("hidden", "");
  if (form.matches(".editor")) form.hidden = true;
  if (isRescued(form)) form.remove();
}

function leaveFor(address, reply) {
  sessionStorage.setItem("reply", JSON.stringify(reply));
  location.assign(address);
}

async function submit(form, submitter) {
  const body = bodyOf(form, submitter);
  const isForAnotherProject = body.project && isChanged(form.elements.project);
  const focused = document.activeElement;
  form.inert = true;
  const reply = await post(form.getAttribute("action"), body);
  if (!reply.ok && form.querySelector(".refusal")) return showRefusal(form, reply, focused);
  form.inert = false;
  close(form);
  if (reply.next) return leaveFor(reply.next, reply);
  await redraw({ focused: openerOf(form) ?? focused }).catch(ignore);
  const unfiltered = new URL(location);
  for (const name of ["q", "page", "only", "offset"]) unfiltered.searchParams.delete(name);
  const isHidden = reply.added && !byId(`item-${reply.added}`);
  if (isHidden && isForAnotherProject) prefer("project", "");
  if (isHidden && (isForAnotherProject || unfiltered.search !== new URL(location).search)) leaveFor(unfiltered, reply);
  else announce(reply);
}

async function cancel(form) {
  close(form);
  (openerOf(form) ?? byId("main")).focus({ preventScroll: true });
  await redraw({ isAsked: false }).catch(ignore);
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!form.matches("[method=post]")) return;
  event.preventDefault();
  if (unread.has(form.closest("[data-version]")?.dataset.version)) {
    unread.clear();
    announce({ message: words.unread });
  } else if (!sending.has(form)) {
    sending.add(form);
    await submit(form, submitter).finally(() => sending.delete(form));
  }
});

document.addEventListener("input", ({ target }) => {
  target.removeAttribute("aria-invalid");
  target.form?.classList.toggle("dirty", isDirty(target.form));
});

document.addEventListener("click", (event) => {
  const { target } = event;
  // After the first half of a double click, the next proposal's button lies under the pointer.
  if (event.detail > 1 && target.closest("button")?.form?.matches("[method=post]")) return event.preventDefault();
  if (target.closest("#toast button")) closeToast();
  if (target.closest("[type=reset]")) cancel(target.closest("form"));
  const editor = byId(target.closest("[data-opens]")?.dataset.opens);
  if (editor) {
    editor.hidden = false;
    editor.querySelector(FIELDS).focus();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const form = event.target.closest("form");
  const isEditor = form?.querySelector(".refusal");
  if (event.key === "Tab") tabThroughToast(event);
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && isEditor) {
    event.preventDefault();
    if (!event.repeat && !event.target.matches(".refusal")) form.requestSubmit();
  }
  if (event.key === "Escape") {
    closeToast();
    if (isEditor && (!isDirty(form) || confirm(words.discard))) cancel(form);
  }
});

addEventListener("beforeunload", (event) => all("form[method=post]").some(isDirty) && event.preventDefault());

// Coming and going

addEventListener("pageshow", (event) => {
  // Back may bring the very page that was left, with the next page's filter still typed in.
  if (event.persisted) all("form:not([method=post])").forEach(close);
  if (!byId("back")) sessionStorage.setItem("back", location.href);
});

// Cancelling an undo returns to the page that led to it.
document.addEventListener("click", ({ target }) => {
  if (target.matches("#back") && sessionStorage.back) target.href = sessionStorage.back;
});

// A search for words goes through a long log in stretches.
if (byId("onward")) location.replace(byId("onward").href);

// Preferences

function prefer(name, value) {
  document.cookie = `lorelog-${name}=${encodeURIComponent(value)}; path=/; max-age=31536000; samesite=strict`;
}

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.preference) return;
  prefer(target.dataset.preference, target.value);
  location.reload();
});

prefer("zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
if (Number(document.body.dataset.offset) !== -new Date().getTimezoneOffset()) redraw().catch(ignore);

forbidRestoring(document);
if (sessionStorage.reply) announce(JSON.parse(sessionStorage.reply));
sessionStorage.removeItem("reply");
setTimeout(poll, POLL_MS);
