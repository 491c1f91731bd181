"""Choosing what to undo, and doing it."""

from collections.abc import Sequence

import attrs

from lorelog.decide import undo
from lorelog.decide.context import Context
from lorelog.decide.undo import UndoPlan
from lorelog.files.survey import Scope
from lorelog.subjects.audit import require_change
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item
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
    matching: Filter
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

    def _chosen(self, state: State) -> list[str]:
        matching = self.matching
        is_bounded = matching.session or (matching.actor and matching.since is not None)
        if not (matching == Filter() if self.changes else is_bounded):
            hint = "Give a change's id, or --session ID, or --actor NAME with --since TIME."
            raise Error("bad-argument", "It is not clear what to undo.", hint)
        chosen = [require_change(state, reference) for reference in self.changes if reference is not None]
        # A review that a harness ran call by call is several changes with one cause.
        filters = [Filter("review", cause=c.cause) for c in chosen if c.actor == "review" and c.cause]
        found = [history.find(state.db, wanted, state.pos) for wanted in (filters if self.changes else [matching])]
        return [change.id for change in chosen] + [change for rows in found for _, change in rows]


def _skills(plan: UndoPlan) -> set[str]:
    items: list[Item] = [step.item for change in plan.changes for step in change.steps]
    items += [edit.item for item in items if isinstance(item, Proposal) for edit in item.edits]
    return {item.name for item in items if isinstance(item, Skill)}
