"""What a person undid, rejected or removed, which no review, import or sync may bring back."""

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events import ADJUSTMENTS, ITEM_KINDS
from lorelog_eventlog.events.base import fold_text
from lorelog_eventlog.events.lessons import Advice
from lorelog_eventlog.events.proposals import Edit, Learned, Proposal
from lorelog_projections.changes import is_undo
from lorelog_projections.contents import filled
from lorelog_projections.versions import ended_by, hashed

FOLDS = tuple(ITEM_KINDS - ADJUSTMENTS)
TABLES = {"refusals": "CREATE TABLE refusals (outcome INTEGER PRIMARY KEY, change TEXT NOT NULL);"}


def evolve(db: apsw.Connection, event: Event) -> None:
    if event.actor not in ("user", "external"):
        return
    after, undoes = filled(db, event.body(), event.pos), is_undo(db, event.change)
    if after is None or undoes:
        before, refused = ended_by(db, event), []
        if isinstance(before, Proposal):
            refused = [*map(_as_draft, before.edits)] if undoes or event.kind == "proposal.rejected" else []
        elif isinstance(before, Learned):
            refused = [Edit(after=before).dedupe_key]
        elif isinstance(after, Learned):
            refused = [Edit(before=after.with_fields(id=event.subject)).dedupe_key]
        db.executemany("REPLACE INTO refusals VALUES (?, ?)", [(hashed(outcome), event.change) for outcome in refused])
    if isinstance(after, Learned):
        db.executemany("DELETE FROM refusals WHERE outcome = ?", zip(_outcomes(Edit(after=after))))


def refused_by(db: apsw.Connection, edit: Edit) -> str:
    """The change in which a person turned this outcome down, or ""."""
    found = (db.execute("SELECT change FROM refusals WHERE outcome = ?", (each,)).get for each in _outcomes(edit))
    return next(filter(None, found), "")


def _outcomes(edit: Edit) -> list[int]:
    key = hashed(edit.dedupe_key)
    return [key, hashed(_as_draft(edit))] if isinstance(edit.after, Advice) else [key]


def _as_draft(edit: Edit) -> str:
    """Rejecting a drafted lesson turns down its advice, not its title."""
    if isinstance(draft := edit.after, Advice):
        return f"{draft.NOUN} draft {draft.project} {fold_text(draft.remedy)}"
    return edit.dedupe_key
