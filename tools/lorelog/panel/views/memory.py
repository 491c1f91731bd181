"""MEMORY.md and USER.md, entry by entry."""

import attrs

from lorelog.files.survey import Scope
from lorelog.panel.items import Done, saved, unchanged
from lorelog.panel.visit import Context, Visit
from lorelog.store import Store, writer_of
from lorelog_eventlog.events.memory import TARGETS, Entry, Target

ENTRIES = 100


def memory(visit: Visit) -> Context:
    store = visit.store
    problems = writer_of(store).refresh(Scope(TARGETS, TARGETS))
    files = {t: (store.memory.usage(t), visit.page(store.memory.entries(t), ENTRIES, t)) for t in TARGETS}
    return {"files": files, "problems": problems.values()}


@attrs.frozen
class EntryForm:
    text: str
    target: Target = "memory"
    id: str = ""  # none adds one
    seen: str = ""


def save_entry(store: Store, form: EntryForm) -> Done:
    if not form.id:
        return saved(store.memory.add(form.text, form.target), "added")
    with unchanged(store, Entry, form.id, form.seen) as entry:
        return saved(store.memory.replace(entry.id, form.text, entry.target))
