"""What a person undid, rejected or removed, which no review, import or sync may bring back."""

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events import ADJUSTMENTS, ITEM_KINDS
from lorelog_eventlog.events.base import Body, Item, fold_text
from lorelog_eventlog.events.lessons import Advice
from lorelog_eventlog.events.proposals import Edit, Learned, Proposal
from lorelog_projections.changes import undos_from
from lorelog_projections.contents import filled
from lorelog_projections.versions import ended_by, hashed

FOLDS = tuple(ITEM_KINDS - ADJUSTMENTS)
TABLES = {"refusals": "CREATE TABLE refusals (outcome INTEGER PRIMARY KEY, change TEXT NOT NULL);"}


def evolve(db: apsw.Connection, events: list[Event]) -> None:
    if not (events := [event for event in events if event.actor in ("user", "external")]):
        return
    undos = undos_from(db, events[0].change)
    verdicts: dict[int, str] = {}  # by outcome: the change that refused it, or "" if it was last allowed
    for event in events:
        after, undoes = filled(db, event.body(), event.pos), event.change in undos
        if after is None or undoes:
            for outcome in _refused(event, ended_by(db, event), after, undoes):
                verdicts[hashed(outcome)] = event.change
        if isinstance(after, Learned):
            verdicts |= dict.fromkeys(_outcomes(Edit(after=after)), "")
    db.executemany("DELETE FROM refusals WHERE outcome = ?", [(key,) for key, by in verdicts.items() if not by])
    db.executemany("REPLACE INTO refusals VALUES (?, ?)", [(key, by) for key, by in verdicts.items() if by])


def _refused(event: Event, before: Item | None, after: Body | None, undoes: bool) -> list[str]:
    """The outcomes that a removal or an undo turns down."""
    if isinstance(before, Proposal):
        return [*map(_as_draft, before.edits)] if undoes or event.kind == "proposal.rejected" else []
    if isinstance(before, Learned):
        return [Edit(after=before).dedupe_key]
    return [Edit(before=after.with_fields(id=event.subject)).dedupe_key] if isinstance(after, Learned) else []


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
