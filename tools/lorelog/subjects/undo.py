"""Choosing what to undo, and doing it."""

from collections.abc import Callable, Iterable, Sequence

import attrs

from lorelog.decide import undo
from lorelog.decide.context import Context
from lorelog.decide.undo import Part, UndoPlan
from lorelog.files.survey import Scope
from lorelog.subjects.audit import require_change
from lorelog.text.checks import brief
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.ignoring import Ignoring
from lorelog_eventlog.events.memory import TARGETS
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.skills import Skill
from lorelog_projections import history
from lorelog_projections.history import Change, Filter
from lorelog_projections.state import State


@attrs.frozen
class Undo:
    writer: Writer
    changes: Sequence[Change | str | None]
    sessions: Sequence[str]
    matching: Filter
    from_source: Callable[[State], Iterable[Part]] | None
    cascade: bool
    remove: Sequence[str]

    def plan(self) -> UndoPlan:
        """Plans again if a skill is involved, since its folder may have been edited outside."""
        with self.writer.read(Scope(TARGETS)) as state:
            plan = self._plan(state, self.writer.context())
        if not (names := _skills(plan)):
            return plan
        with self.writer.read(Scope(skills=names)) as state:
            return self._plan(state, self.writer.context())

    def run(self, skip_conflicts: bool, reason: str) -> Change | None:
        with self.writer.read() as state:
            plan = self._plan(state, self.writer.context())
        return self.writer.commit(
            lambda state, context: undo.decide(context, self._plan(state, context), skip_conflicts),
            reason,
            plan.changes[-1].id if plan.changes else "",
            _skills(plan),
        )

    def _plan(self, state: State, context: Context) -> UndoPlan:
        return undo.plan(state, context, self._chosen(state), self.cascade, self.remove)

    def _chosen(self, state: State) -> list[Part]:
        matching, is_filtered = self.matching, bool(self.sessions) or self.matching != Filter()
        is_bounded = all(self.sessions) if self.sessions else matching.actor and matching.since is not None
        if bool(self.changes) + is_filtered + bool(self.from_source) != 1 or (is_filtered and not is_bounded):
            hint = "Give a change's or item's id, --session ID, --source URL, or --actor NAME with --since TIME."
            raise Error("bad-argument", "It is not clear what to undo.", hint)
        if self.from_source:
            return list(self.from_source(state))
        if self.changes:
            return [part for reference in self.changes if reference is not None for part in _named(state, reference)]
        filters = [attrs.evolve(matching, session=session) for session in self.sessions] or [matching]
        return [part for wanted in filters for part in _matching(state, wanted)]


def _named(state: State, reference: Change | str) -> list[Part]:
    if isinstance(reference, str) and (item := history.item_id(state.db, reference)):
        if other := history.change_id(state.db, reference):
            message = f"{brief(reference)} could be change {other} or item {item}."
            raise Error("ambiguous", message, "Give more of the id.", candidates=[other, item])
        return undo.last_part(state, item)
    change = require_change(state, reference)
    if any(isinstance(note.body, Ignoring) for note in change.notes):
        raise Error(
            "bad-argument", "That is a switch, not something learned.", "Use `lorelog project ignore` or `watch`."
        )
    # A review that a harness ran call by call is several changes with one cause.
    is_review = change.actor == "review" and change.cause
    return [Part(change.id), *(_matching(state, Filter("review", cause=change.cause)) if is_review else ())]


def _matching(state: State, wanted: Filter) -> list[Part]:
    return [Part(change) for _, change in history.find(state.db, wanted, state.pos)]


def _skills(plan: UndoPlan) -> set[str]:
    items: list[Item] = [step.item for change in plan.changes for step in change.steps]
    items += [edit.item for item in items if isinstance(item, Proposal) for edit in item.edits]
    return {item.name for item in items if isinstance(item, Skill)}
