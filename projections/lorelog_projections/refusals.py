"""What a person undid, rejected or removed, which no review, import or sync may bring back."""

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events import ADJUSTMENTS, ITEM_KINDS
from lorelog_eventlog.events.proposals import Edit, Learned, Proposal
from lorelog_projections.changes import is_undo
from lorelog_projections.contents import filled
from lorelog_projections.versions import ended_by, hashed

TABLES = {"refusals": "CREATE TABLE refusals (outcome INTEGER PRIMARY KEY, change TEXT NOT NULL);"}


def evolve(db: apsw.Connection, event: Event) -> None:
    if event.actor not in ("user", "external") or event.kind not in ITEM_KINDS or event.kind in ADJUSTMENTS:
        return
    before, after = ended_by(db, event), filled(db, event.body(), event.pos)
    refused: list[Edit] = []
    if isinstance(before, Proposal):
        if event.kind == "proposal.rejected" or is_undo(db, event.change):
            refused += before.edits
    elif isinstance(before, Learned):
        if after is None or is_undo(db, event.change):
            refused.append(Edit(after=before))
    elif isinstance(after, Learned) and is_undo(db, event.change):
        refused.append(Edit(before=after.with_fields(id=event.subject)))
    db.executemany("REPLACE INTO refusals VALUES (?, ?)", [(hashed(edit.dedupe_key), event.change) for edit in refused])
    if isinstance(after, Learned):
        db.execute("DELETE FROM refusals WHERE outcome = ?", (hashed(Edit(after=after).dedupe_key),))


def refused_by(db: apsw.Connection, edit: Edit) -> str:
    """The change in which a person turned this outcome down, or ""."""
    return db.execute("SELECT change FROM refusals WHERE outcome = ?", (hashed(edit.dedupe_key),)).get or ""
