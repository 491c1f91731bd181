"""`store.proposals`."""

from collections.abc import Callable

import attrs

from lorelog.decide import proposals
from lorelog.decide.context import Context
from lorelog.files.working_copy import EVERYTHING
from lorelog.text.checks import brief
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.proposals import Edit, Proposal
from lorelog_eventlog.events.reviews import Quote
from lorelog_eventlog.events.skills import Skill
from lorelog_projections import history
from lorelog_projections.history import Change
from lorelog_projections.state import State


@attrs.frozen
class Pending:
    """A proposal with all that a person needs to judge it."""

    id: str
    edits: tuple[Edit, ...]  # the whole old and new text
    why: str  # why it waits
    stale: bool  # what it would replace has changed, so it cannot be approved
    change: Change  # which queued it: its time, actor, session and reason
    quote: Quote | None = None  # the words on which it rests


@attrs.frozen
class Proposals:
    _writer: Writer

    def pending(self) -> list[Pending]:
        """Oldest first."""
        with self._writer.read(EVERYTHING) as state:
            return describe(state, state.all(Proposal))

    def get(self, proposal_id: str) -> Pending:
        with self._writer.read(EVERYTHING) as state:
            return describe(state, [_require(state, proposal_id)])[0]

    def approve(self, proposal_id: str, *, reason: str = "") -> Change:
        """Apply it. If it is stale or does not fit, nothing is applied and it stays pending."""
        return self._settle(proposal_id, proposals.approve, reason)

    def reject(self, proposal_id: str, *, reason: str = "") -> Change:
        return self._settle(proposal_id, lambda _, context, proposal: proposals.reject(context, proposal), reason)

    def _settle(
        self, proposal_id: str, decide: Callable[[State, Context, Proposal], list[NewEvent]], reason: str
    ) -> Change:
        with self._writer.read() as state:
            seen = _require(state, proposal_id)
        skills = [edit.item.name for edit in seen.edits if isinstance(edit.item, Skill)]
        change = self._writer.commit(lambda s, c: decide(s, c, _require(s, seen.id)), reason, seen.change, skills)
        assert change is not None
        return change


def describe(state: State, queued: list[Proposal]) -> list[Pending]:
    changes = {change: history.load(state.db, change, state.pos) for change in {p.change for p in queued}}
    quotes = {(change.id, quote.item): quote for change in changes.values() for quote in change.quotes}
    return [
        Pending(
            p.id,
            p.edits,
            p.why,
            bool(proposals.stale(state, p)),
            changes[p.change],
            quotes.get((p.change, p.edits[-1].item.id)),
        )
        for p in queued
    ]


def _require(state: State, prefix: str) -> Proposal:
    proposal = state.get(history.item_id(state.db, prefix) or "")
    if not isinstance(proposal, Proposal):
        hint = "`lorelog pending` lists those that wait."
        raise Error("not-found", f"No pending proposal has the id {brief(prefix)!r}.", hint)
    return proposal
