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

TABLES = {"refusals": "CREATE TABLE refusals (outcome INTEGER PRIMARY KEY, change TEXT NOT NULL);"}


def evolve(db: apsw.Connection, event: Event) -> None:
    if event.actor not in ("user", "external") or event.kind not in ITEM_KINDS or event.kind in ADJUSTMENTS:
        return
    before, after = ended_by(db, event), filled(db, event.body(), event.pos)
    refused: list[str] = []
    if isinstance(before, Proposal):
        if event.kind == "proposal.rejected" or is_undo(db, event.change):
            refused += map(_as_draft, before.edits)
    elif isinstance(before, Learned):
        if after is None or is_undo(db, event.change):
            refused.append(Edit(after=before).dedupe_key)
    elif isinstance(after, Learned) and is_undo(db, event.change):
        refused.append(Edit(before=after.with_fields(id=event.subject)).dedupe_key)
    db.executemany("REPLACE INTO refusals VALUES (?, ?)", [(hashed(outcome), event.change) for outcome in refused])
    if isinstance(after, Learned):
        db.execute("DELETE FROM refusals WHERE outcome IN (?, ?)", _outcomes(Edit(after=after)))


def refused_by(db: apsw.Connection, edit: Edit) -> str:
    """The change in which a person turned this outcome down, or ""."""
    return db.execute("SELECT change FROM refusals WHERE outcome IN (?, ?) LIMIT 1", _outcomes(edit)).get or ""


def _outcomes(edit: Edit) -> tuple[int, int]:
    return hashed(edit.dedupe_key), hashed(_as_draft(edit))


def _as_draft(edit: Edit) -> str:
    """Rejecting a drafted lesson turns down its advice, not its title."""
    if isinstance(draft := edit.after, Advice):
        return f"{draft.NOUN} draft {draft.project} {fold_text(draft.remedy)}"
    return edit.dedupe_key
