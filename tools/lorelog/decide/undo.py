"""Undo appends the events that take changes back, and keeps all that came after them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import attrs

from lorelog.decide import memory
from lorelog.decide.admission import threat
from lorelog.decide.capacity import overflow
from lorelog.decide.context import Context
from lorelog.decide.three_way import Conflict, land, reapply
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import ENDINGS
from lorelog_eventlog.events.base import ERASED, Item, NewEvent
from lorelog_eventlog.events.proposals import Learned
from lorelog_eventlog.events.undo import Undone
from lorelog_projections import history
from lorelog_projections.history import Change, Step
from lorelog_projections.state import State


@attrs.frozen
class UndoConflict:
    """An item that cannot be taken back, and the later changes that are in the way."""

    item: Item
    why: str
    later: tuple[str, ...]

    def __str__(self) -> str:
        by = f" (by {', '.join(change[:8] for change in self.later)})" if self.later else ""
        return f"{self.item.NOUN} {brief(self.item.label)!r} {self.why}{by}"


@attrs.frozen
class UndoPlan:
    changes: tuple[Change, ...]  # what would be undone, newest first
    steps: tuple[Step, ...]  # what would happen
    conflicts: tuple[UndoConflict, ...]
    overflow: Error | None  # why the result would not fit in memory


def plan(
    state: State, context: Context, changes: Iterable[str], cascade: bool = False, remove: Sequence[str] = ()
) -> UndoPlan:
    """`cascade` also undoes the later changes that are in the way. `remove` names entries to drop for room."""
    chosen = set(changes)
    while True:
        in_force = _in_force(state, chosen)
        events, conflicts = _reverse(state, in_force)
        later = {change for conflict in conflicts for change in conflict.later} - chosen
        if not (cascade and later):
            break
        chosen |= later
    for wanted in remove if in_force else ():
        events.append(NewEvent("memory.removed", memory.locate(state.after(events), wanted)))
    steps = [
        Step(kind, state.get(body.id) or (body if kind in ENDINGS else None), None if kind in ENDINGS else body)
        for kind, body in events
        if isinstance(body, Item)
    ]
    return UndoPlan(tuple(in_force), tuple(steps), tuple(conflicts), overflow(state, context, events))


def decide(context: Context, undo: UndoPlan, skip_conflicts: bool) -> list[NewEvent]:
    context.require_person("undo a change")
    if undo.conflicts and not skip_conflicts:
        raise Error(
            "conflict",
            "Nothing was undone, because later work is in the way:\n" + "\n".join(f"  {c}" for c in undo.conflicts),
            "Add --cascade to undo that work too, or --skip-conflicts to undo only the rest.",
            conflicts=undo.conflicts,
        )
    if full := undo.overflow:
        raise Error(full.code, full.message, "Add --remove ENTRY to make room in the same change.", **full.data)
    if not undo.steps:
        return []
    skipped = {conflict.item.id for conflict in undo.conflicts}
    marks = [Undone(undone=c.id, partly=any(step.item.id in skipped for step in c.steps)) for c in undo.changes]
    return [
        *(NewEvent("change.undone", mark) for mark in marks),
        *(NewEvent(step.kind, step.item) for step in undo.steps),
    ]


def _in_force(state: State, chosen: set[str]) -> list[Change]:
    """The chosen changes that still stand, with the approvals of what they proposed, newest first."""
    pos = state.pos
    changes = {change: history.load(state.db, change, pos) for change in chosen}
    for proposal in [proposal for change in changes.values() for proposal in change.proposals]:
        last = history.last_change(state.db, proposal.id, pos)
        became_notes = last.actor == "review" and last.cause == proposal.change
        if became_notes or any(step.kind == "proposal.approved" for step in last.steps):
            changes[last.id] = last
    standing: dict[str, Change] = {}
    for change in sorted(changes.values(), key=lambda change: -change.pos):
        if change.steps and (not change.undone_by or change.undone_by in standing):
            standing[change.id] = change
    return list(standing.values())


def _reverse(state: State, changes: list[Change]) -> tuple[list[NewEvent], list[UndoConflict]]:
    outcomes: dict[str, Item | None] = {}
    conflicts: list[Conflict] = []
    for item_id, runs in _runs(changes).items():
        now = state.get(item_id)
        for before, after in runs:
            outcome = now if before is after is None else reapply(after, before, now)
            if isinstance(outcome, Item) and _blanks(outcome) > _blanks(now):
                outcome = Conflict(outcome, "", "was erased")
            if isinstance(outcome, Conflict):
                conflicts.append(outcome)
                break
            now = outcome
        # The scanner may know more than it did when this text was written.
        outcomes[item_id] = now.with_fields(flag=threat(now)) if isinstance(now, Learned) and not now.flag else now
    events, clashes = land(state, outcomes)
    return events, [_blame(state, changes, conflict) for conflict in conflicts + clashes]


def _blanks(item: Item | None) -> int:
    return list(item.words()).count(ERASED) if item else 0


def _runs(changes: list[Change]) -> dict[str, list[tuple[Item | None, Item | None]]]:
    """For each item, newest first, its state before and after each unbroken run of the changes' steps."""
    runs: dict[str, list[tuple[Item | None, Item | None]]] = defaultdict(list)
    for step in (step for change in changes for step in reversed(change.steps)):
        found = runs[step.item.id]
        after = found.pop()[1] if found and found[-1][0] == step.after else step.after
        found.append((step.before, after))
    return runs


def _blame(state: State, changes: list[Change], conflict: Conflict) -> UndoConflict:
    since = min(change.pos for change in changes if any(step.item.id == conflict.item.id for step in change.steps))
    chosen = {change.id for change in changes}
    later = history.touching(state.db, conflict.blocker, since, state.pos)
    return UndoConflict(conflict.item, conflict.why, tuple(change for change in later if change not in chosen))
