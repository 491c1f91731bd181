"""`store.proposals`."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Literal, get_args, overload

import attrs
import msgspec

from lorelog.core.times import When, to_millis
from lorelog.decide import proposals
from lorelog.decide.context import Context
from lorelog.files.working_copy import EVERYTHING
from lorelog.projects import ProjectLike, key_of
from lorelog.text.checks import brief
from lorelog.writer import Writer
from lorelog_eventlog.error import Error, phrase
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.proposals import LEARNED, Edit, Proposal
from lorelog_eventlog.events.reviews import Quote
from lorelog_eventlog.events.skills import Skill
from lorelog_projections import history, projects
from lorelog_projections.history import Change
from lorelog_projections.state import State

# In the order in which they deserve a person's time.
Group = Literal["corrections", "learned", "imported", "outside", "stale"]
GROUPS: tuple[Group, ...] = get_args(Group)
_KINDS = (*(kind.NOUN for kind in LEARNED), "rule")


@attrs.frozen
class Pending:
    """A proposal with all that a person needs to judge it."""

    id: str
    edits: tuple[Edit, ...]  # the whole old and new text
    why: str  # why it waits
    stale: bool  # what it would replace has changed, so it cannot be approved
    change: Change  # which queued it: its time, actor, session and reason
    quote: Quote | None  # the words on which it rests
    group: Group
    version: str  # changes whenever what it would do does


@attrs.frozen
class Proposals:
    _writer: Writer

    def pending(
        self,
        *,
        group: Group | None = None,
        kind: str | None = None,
        project: ProjectLike | None = None,
        actor: str | None = None,
        session: str | None = None,
        since: When | None = None,
        until: When | None = None,
        text: str | None = None,
    ) -> list[Pending]:
        """Those that match every filter that is given, oldest first."""
        for name, value, choices in ("group", group, GROUPS), ("kind", kind, _KINDS):
            if value is not None and value not in choices:
                raise Error("bad-argument", f"There is no {name} {brief(value)!r}.", f"Use {', '.join(choices)}.")
        key = key_of(self._writer, project, strict=True)
        start, end = (None if at is None else to_millis(at, self._writer.clock()) for at in (since, until))
        with self._writer.read(EVERYTHING) as state:
            keys = None if key is None else projects.keys(state.db, key)
            found = describe(state, state.all(Proposal))

        def matches(each: Pending) -> bool:
            change, items = each.change, [edit.item for edit in each.edits]
            at = round(change.time.timestamp() * 1000)
            return (
                group in (None, each.group)
                and kind in (None, *(item.NOUN for item in items))
                and (keys is None or any(getattr(item, "project", "") in keys for item in items))
                and actor in (None, change.actor)
                and session in (None, change.session)
                and (start is None or start <= at)
                and (end is None or at <= end)
                and (text is None or _mentions(each, text.casefold()))
            )

        return list(filter(matches, found))

    def get(self, proposal_id: str) -> Pending:
        with self._writer.read(EVERYTHING) as state:
            return describe(state, [_require(state, proposal_id)])[0]

    @overload
    def approve(self, one: Pending | str, /, *, reason: str = "") -> Change: ...
    @overload
    def approve(self, *chosen: Pending | str, skip_blocked: bool = False, reason: str = "") -> Change | None: ...
    def approve(self, *chosen: Pending | str, skip_blocked: bool = False, reason: str = "") -> Change | None:
        """Apply them as one change. If one is stale or does not fit, all stay pending, or with `skip_blocked` it alone.

        A `Pending`, or "ID@VERSION", is refused as `changed` unless it is still as it was seen.
        """
        return self._settle(chosen, lambda s, c, found: proposals.approve_several(s, c, found, skip_blocked), reason)

    @overload
    def reject(self, one: Pending | str, /, *, reason: str = "") -> Change: ...
    @overload
    def reject(self, *chosen: Pending | str, reason: str = "") -> Change | None: ...
    def reject(self, *chosen: Pending | str, reason: str = "") -> Change | None:
        """Turn them down as one change. Versions count as in `approve`."""
        return self._settle(chosen, lambda _, c, found: [e for p in found for e in proposals.reject(c, p)], reason)

    def _settle(
        self,
        chosen: Sequence[Pending | str],
        decide: Callable[[State, Context, list[Proposal]], list[NewEvent]],
        reason: str,
    ) -> Change | None:
        if not chosen:
            return None
        named = [each if isinstance(each, str) else f"{each.id}@{each.version}" for each in chosen]
        with self._writer.read() as state:
            seen = _as_seen(state, named)
        skills = [edit.item.name for each in seen for edit in each.edits if isinstance(edit.item, Skill)]
        causes = {each.change for each in seen}
        cause = causes.pop() if len(causes) == 1 else ""
        return self._writer.commit(lambda s, c: decide(s, c, _as_seen(s, named)), reason, cause, skills)


def describe(state: State, queued: list[Proposal]) -> list[Pending]:
    changes = {change: history.load(state.db, change, state.pos) for change in {p.change for p in queued}}
    found = []
    for proposal in queued:
        change, stale = changes[proposal.change], bool(proposals.stale(state, proposal))
        origin = _origin(state, proposal, change)
        quote = next((each for each in origin.quotes if each.item == proposal.edits[-1].item.id), None)
        group = "stale" if stale else _group(proposal, origin, quote)
        found.append(
            Pending(proposal.id, proposal.edits, proposal.why, stale, change, quote, group, _version(proposal))
        )
    return found


def _origin(state: State, proposal: Proposal, change: Change) -> Change:
    """The change that first queued it, since a person's undo or edit queues it again."""
    if change.actor != "user":
        return change
    return history.load(state.db, history.touching(state.db, proposal.id, 0, state.pos)[-1], state.pos)


def _group(proposal: Proposal, origin: Change, quote: Quote | None) -> Group:
    if origin.actor in ("import", "sync", "external"):
        return "imported"
    if proposal.from_outside:
        return "outside"
    return "corrections" if quote and quote.origin == "user" else "learned"


def _version(proposal: Proposal) -> str:
    return sha256(msgspec.json.encode(proposal.edits, order="deterministic")).hexdigest()[:12]


def _mentions(pending: Pending, text: str) -> bool:
    bodies = [*pending.edits, *filter(None, [pending.quote])]
    return any(text in word.casefold() for body in bodies for word in body.words())


def _as_seen(state: State, named: Sequence[str]) -> list[Proposal]:
    found = {}
    for prefix, at, version in (each.partition("@") for each in named):
        proposal = (_successor(state, prefix) if at else None) or _require(state, prefix)
        if at and version != _version(proposal):
            message = f"Proposal {prefix[:8]} has changed since you saw it, so nothing was done."
            hint = f"Read it again with `lorelog pending {proposal.id[:8]}`."
            raise Error("changed", message, hint, proposal=describe(state, [proposal])[0])
        found[proposal.id] = proposal
    return list(found.values())


def _successor(state: State, prefix: str) -> Proposal | None:
    """The pending proposal in favour of which this one was withdrawn, if it was."""
    item = history.item_id(state.db, prefix)
    if not item or state.get(item):
        return None
    steps = history.last_change(state.db, item, state.pos).steps
    withdrawn = (step.item for step in steps if step.kind == "proposal.withdrawn" and step.item.id == item)
    about = {edit.item.id for old in withdrawn if isinstance(old, Proposal) for edit in old.edits}
    return next((new for new in state.all(Proposal) if any(edit.item.id in about for edit in new.edits)), None)


def _require(state: State, prefix: str) -> Proposal:
    proposal = state.get(history.item_id(state.db, prefix) or "")
    if not isinstance(proposal, Proposal):
        hint = "`lorelog pending` lists those that wait."
        raise Error("not-found", phrase("No pending proposal has the id {id!r}.", id=brief(prefix)), hint)
    return proposal
