"""Undo appends the events that take changes back, and keeps all that came after them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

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
from lorelog_eventlog.events.proposals import Learned, Proposal
from lorelog_eventlog.events.undo import Undone
from lorelog_projections import history
from lorelog_projections.history import Change, Step
from lorelog_projections.state import State


class Part(NamedTuple):
    """What a change did to one item, or without `item`, all that it did."""

    change: str
    item: str = ""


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
    changes: tuple[Change, ...]  # what would be undone, newest first, each with only the steps in question
    steps: tuple[Step, ...]  # what would happen
    conflicts: tuple[UndoConflict, ...]
    overflow: Error | None  # why the result would not fit in memory
    partly: tuple[str, ...] = ()  # the changes of which something would stay


def plan(
    state: State, context: Context, parts: Iterable[Part], cascade: bool = False, remove: Sequence[str] = ()
) -> UndoPlan:
    """`cascade` also undoes the later changes that are in the way. `remove` names entries to drop for room."""
    chosen = set(parts)
    while True:
        whole = _in_force(state, chosen)
        in_force = [attrs.evolve(change, steps=steps) for change, steps in whole]
        events, conflicts = _reverse(state, in_force)
        later = {Part(change) for conflict in conflicts for change in conflict.later} - chosen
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
    skipped = {conflict.item.id for conflict in conflicts}
    partly = [c.id for c, taken in whole if len(taken) < len(c.steps) or any(s.item.id in skipped for s in taken)]
    return UndoPlan(tuple(in_force), tuple(steps), tuple(conflicts), overflow(state, context, events), tuple(partly))


def last_part(state: State, item: str) -> list[Part]:
    """The latest change to an item that still stands, if any. Undos are passed over, so a repeat goes further back."""
    changes = history.touching(state.db, item, 0, state.pos)
    touching, undone = set(changes), set[str]()
    for change in changes:
        if change not in undone:
            if not (marks := touching.intersection(history.load(state.db, change, state.pos).undoes)):
                return [Part(change, item)]
            undone |= marks
    return []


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
    marks = [Undone(undone=change.id, partly=change.id in undo.partly) for change in undo.changes]
    return [
        *(NewEvent("change.undone", mark) for mark in marks),
        *(NewEvent(step.kind, step.item) for step in undo.steps),
    ]


def _in_force(state: State, chosen: set[Part]) -> list[tuple[Change, tuple[Step, ...]]]:
    """The chosen changes that still stand and the approvals of what they proposed, newest first, with their steps."""
    load = cache(lambda change: history.load(state.db, change, state.pos))
    items: dict[str, set[str]] = defaultdict(set)
    for change, item in chosen:
        items[change].add(item)
    for proposal in [s.after for c in items for s in steps_about(load(c), items[c]) if isinstance(s.after, Proposal)]:
        last = load(history.touching(state.db, proposal.id, 0, state.pos, limit=1)[0])
        if last.actor == "review" and last.cause == proposal.change:  # it became notes
            items[last.id].add("")
        elif any(step.kind == "proposal.approved" and step.item.id == proposal.id for step in last.steps):
            items[last.id].add(proposal.id)
    standing: dict[str, tuple[Change, tuple[Step, ...]]] = {}
    for found in sorted(map(load, items), key=lambda change: -change.pos):
        if (steps := steps_about(found, items[found.id])) and (not found.undone_by or found.undone_by in standing):
            standing[found.id] = found, steps
    return list(standing.values())


def steps_about(change: Change, items: set[str]) -> tuple[Step, ...]:
    """Those about the items. An approval stands for what it applied."""
    if "" in items:
        return change.steps
    approved = (step.item for step in change.steps if step.kind == "proposal.approved" and step.item.id in items)
    items = items | {edit.item.id for each in approved if isinstance(each, Proposal) for edit in each.edits}
    return tuple(step for step in change.steps if step.item.id in items)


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
