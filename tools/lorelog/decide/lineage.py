"""Makes each change say which versions from other machines it replaces, so that they can tell it from a collision."""

from lorelog_eventlog.events import ENDINGS, transition
from lorelog_eventlog.events.base import Item, NewEvent, same
from lorelog_eventlog.events.merges import Followed
from lorelog_eventlog.events.proposals import Learned, Proposal
from lorelog_projections import merges
from lorelog_projections.state import State

_SETTLING = ("proposal.approved", "proposal.rejected", "proposal.withdrawn")


def with_lineage(state: State, actor: str, origin: str, events: list[NewEvent]) -> list[NewEvent]:
    """The events of a change, with those that other machines need to follow it. A lone store needs none."""
    if actor == "sync":
        return events
    events = [*events, *_released(state, events)]
    written = {
        body.id: body
        for kind, body in events
        if kind in merges.VERSION_KINDS and isinstance(body, Item) and (kind in ENDINGS or not body.withheld)
    }
    # A twin was this item under another id, so it must not outlive the text.
    twins = {t: body for item, body in written.items() for t in merges.twins_of(state.db, item) if t not in written}
    removals = [transition(body.with_fields(id=twin), None) for twin, body in twins.items()]
    judged: dict[str, dict[str, int]] = {}
    kept = []
    for kind, proposal in events:
        if actor == "user" and kind in _SETTLING and isinstance(proposal, Proposal):
            offered = _offered(state, proposal)
            for edit in proposal.edits if any(offered.values()) else ():
                item = edit.item
                if not (item.id in written or item.id in twins or item.id in judged):
                    now = state.get(item.id)
                    kept.append(NewEvent(f"{now.NOUN}.kept", now) if now else transition(item, None))
                judged[item.id] = judged.get(item.id, {}) | offered[item.id]
    versions = {item: merges.taken(state.db, item) | judged.get(item, {}) for item in (*twins, *written, *judged)}
    for replaced in versions.values():
        replaced.pop(origin, None)
    if not (judged or any(versions.values())):
        return [*removals, *events]
    return [*removals, *events, *kept, NewEvent("merge.followed", Followed(versions=versions, settled=bool(judged)))]


def _released(state: State, events: list[NewEvent]) -> list[NewEvent]:
    """Clearing a flag is no new version, so what was withheld until then needs one in order to travel."""
    cleared = [body for kind, body in events if kind.endswith(".cleared") and isinstance(body, Learned)]
    return [NewEvent(f"{item.NOUN}.kept", item) for item in cleared if (was := state.get(item.id)) and was.withheld]


def _offered(state: State, proposal: Proposal) -> dict[str, dict[str, int]]:
    """For each of its items, the waiting heads that a proposal put before the person."""
    return {
        edit.item.id: {
            head.event.origin: head.event.n
            for head in merges.heads_of(state.db, edit.item.id)
            if head.shown == merges.WAITING and same(head.value, edit.after)
        }
        for edit in proposal.edits
    }
