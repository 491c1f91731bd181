"""Syncing through a hub. The two sides compare the tips of their chains, so there is no cursor to lose or go stale."""

import re

import attrs

from lorelog.decide.admission import threat
from lorelog.sync import chains
from lorelog.sync.hub import Hub, turn
from lorelog.sync.merging import Outcome, merge
from lorelog.sync.status import note_sync
from lorelog.text.checks import brief
from lorelog.writer import Writer
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.verify import flaw, require_sound
from lorelog_projections.state import State

_NAME = re.compile(r"[\w.-]{1,64}")


def sync(writer: Writer, url: str, name: str = "default") -> Outcome:
    """Merge what the hub has of the memory `name`, then send what it lacks. Safe to interrupt and to repeat."""
    if not _NAME.fullmatch(name):
        hint = "Use up to 64 letters, digits, dots, hyphens and underscores."
        raise Error("bad-argument", f"{brief(name)!r} cannot be the name of a memory.", hint)
    with turn(url, name) as hub:
        theirs = hub.tips()
        outcome = merge(writer, _pull(writer, hub, theirs), str(hub))
        with writer.read() as state:
            pos, new = state.pos, chains.beyond(state.db, theirs)
            new, withheld = _short_of_credentials(state, new)
            rewritten = chains.with_ids(state.db, _erased_ids(new))
        # A damaged event on the hub would stop every other machine's sync.
        require_sound(new, "This store", chains.auditor(theirs))
        hub.overwrite(rewritten)
        hub.add(new)
    note_sync(writer, hub.address, name, pos)
    return attrs.evolve(outcome, sent=len(new), skipped=(*outcome.skipped, *withheld))


def _short_of_credentials(state: State, events: list[Event]) -> tuple[list[Event], list[str]]:
    """Format 1 put what was held for a credential on the shared chain, and a chain cannot be sent with a gap."""
    for event in events:
        if (
            event.received
            or '"credential"' not in event.facts + event.text
            or not isinstance(item := event.body(), Item)
        ):
            continue
        now = state.get(event.subject)
        if item.withheld and not (now and now.cleared) and threat(item) == "credential":
            start = next(index for index, other in enumerate(events) if other.change == event.change)
            return events[:start], [
                f"change {event.change[:8]} and all after it were not sent: it gave the {item.NOUN} "
                f"{event.subject[:8]} a credential. Erase that with `lorelog erase`, or clear the {item.NOUN}"
            ]
    return events, []


def _pull(writer: Writer, hub: Hub, theirs: chains.Tips) -> list[Event]:
    with writer.read() as state:
        ours = {origin: n for origin, (n, _) in chains.tips(state.db).items()}
        behind = [origin for origin, tip in theirs.items() if not chains.held(state.db, origin, *tip)]
    # Each chain's last known event comes along, to show up a fork.
    new = hub.beyond({origin: ours.get(origin, 0) - 1 for origin in behind})
    unseen = [event for event in new if event.n > ours.get(event.origin, 0)]
    return [*hub.with_ids(_erased_ids(unseen) - {event.id for event in new}), *new]


def _erased_ids(events: list[Event]) -> set[str]:
    """The events that these erase, short of those among them. They travel again, without the text."""
    sound = (event for event in events if event.kind == "text.erased" and not flaw(event))
    return {event_id for event_id, _ in chains.erased(sound)} - {event.id for event in events}
