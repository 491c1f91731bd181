"""Notes, a page at a time."""

import attrs

from lorelog.meaning import ranking
from lorelog.panel import quotes
from lorelog.panel.diffs import last_day
from lorelog.panel.items import Done, saved, unchanged
from lorelog.panel.visit import Context, Page, Visit
from lorelog.projects import require_project
from lorelog.store import Store, writer_of
from lorelog_eventlog.events.notes import Note
from lorelog_projections import note_lists, projects, ranker
from lorelog_projections.history import moment
from lorelog_projections.state import State

NOTES = 30
MATCHES = 5 * NOTES


def notes(visit: Visit) -> Context:
    """Unlike the agent's search, this one also finds what is held or has expired."""
    writer, chosen, query = writer_of(visit.store), visit.projects.chosen, visit.text("q").strip()
    only = visit.text("only") if visit.text("only") in note_lists.SUBSETS and not query else ""
    with writer.read() as state:
        keys = None if chosen is None else projects.visible(state.db, chosen)
        matches = ranking.rank(writer, state.db, query, ranker.Among(Note.NOUN, keys), MATCHES) if query else []
        page = visit.page([match.item for match in matches], NOTES) if query else _newest(visit, state, keys, only)
        rows = state.many(page.rows)
        is_empty = not note_lists.newest(state.db, keys, "", 0, 1)
    return {
        "page": Page(rows, page.previous, page.next, page.number, page.count),
        "quotes": {note.id: quotes.of_item(visit.store, note) for note in rows},
        "is_empty": is_empty,
        "is_cut": len(matches) == MATCHES,
        "query": query,
        "only": only,
        "subsets": note_lists.SUBSETS,
        "now": writer.clock(),
        "last_day": last_day,
    }


def _newest(visit: Visit, state: State, keys: frozenset[str] | None, only: str) -> Page[str]:
    offset = visit.number("offset")
    if not (found := note_lists.newest(state.db, keys, only, offset, NOTES + 1)):
        offset, found = 0, note_lists.newest(state.db, keys, only, 0, NOTES + 1)
    return visit.page_at(offset, found, NOTES)


@attrs.frozen
class NoteForm:
    """In an edit, a field that is left out stays as it is."""

    text: str | None = None
    expires: str | None = None  # its last day
    project: str = ""
    pinned: str = ""
    id: str = ""  # none adds one
    seen: str = ""


def save_note(store: Store, form: NoteForm) -> Done:
    if not form.id:
        text, project = form.text or "", require_project(writer_of(store), form.project)
        change = store.notes.add(text, project=project, expires=form.expires or None, pinned=bool(form.pinned))
        return saved(change, "saved" if change and change.steps[0].before else "added")
    with unchanged(store, Note, form.id, form.seen) as note:
        # The field holds only a day, so one that was left alone keeps the hour.
        kept = moment(note.expires) if note.expires is not None and form.expires in (None, last_day(note)) else None
        text = note.text if form.text is None else form.text
        return saved(store.notes.replace(note.id, text, expires=kept or form.expires or "never"))
