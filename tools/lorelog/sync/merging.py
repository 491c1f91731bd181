"""Taking in another store's events: verify them, keep them as evidence, then decide here what follows."""

from collections.abc import Iterable

import apsw
import attrs
from msgspec import structs

from lorelog.decide.context import Context
from lorelog.decide.merge import plan
from lorelog.erasure import following
from lorelog.erasure.job import turn
from lorelog.sync import chains
from lorelog.writer import Writer
from lorelog_eventlog.envelope import Event, text_digest
from lorelog_eventlog.events.base import SHARED, NewEvent
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.log import head
from lorelog_eventlog.reasons import because
from lorelog_eventlog.verify import require_sound
from lorelog_projections import tables
from lorelog_projections.history import Change
from lorelog_projections.state import State


@attrs.frozen
class Outcome:
    """What a merge or a sync did."""

    received: int  # new events
    change: Change | None  # what they changed or proposed here; `undo` takes it
    waiting: int  # pending proposals that merges have made, earlier ones included
    skipped: tuple[str, ...]  # what could not be taken, each with its cause
    sent: int = 0  # events


def merge(writer: Writer, events: Iterable[Event], name: str = "the export") -> Outcome:
    """Merge events in the order of their log. Local ones and known ones are ignored, so it is safe to repeat."""
    writer = writer.acting("sync")
    with turn(writer):  # which keeps other merges out too
        writer.refresh()  # an edit made to a file must be on record before anything can collide with it
        with writer.read() as state:
            new, revised = _sort_out(state.db, [event for event in events if event.stream == SHARED], name)
        following.follow(writer, following.sent(new, revised))  # first, as nobody sends again what is stored
        _keep(writer, new)
        return _decide(writer, len(new), name)


def _sort_out(db: apsw.Connection, events: list[Event], name: str) -> tuple[list[Event], list[Event]]:
    """The events that are new here, and the known ones whose text a new erasure has rewritten."""
    tips = chains.tips(db)
    new: list[Event] = []
    known: list[Event] = []
    for event in events:
        (known if event.n <= tips.get(event.origin, (0,))[0] else new).append(event)
    for last in {event.origin: event for event in known}.values():  # its id vouches for all before it
        chains.held(db, last.origin, last.n, last.id)
    require_sound(new, name, chains.auditor(tips))
    erased = chains.erased(new)
    revised = [
        structs.replace(ours, salt=e.salt, reason=e.reason, text=e.text)
        for e in (known if erased else ())
        if (e.id, text_digest(e.salt, e.reason, e.text)) in erased and (ours := chains.held(db, e.origin, e.n, e.id))
    ]
    return new, revised


def _keep(writer: Writer, new: list[Event]) -> None:
    """Store the events, then erase from them what was erased here. A mark lets the next merge finish that."""
    if new:
        with writer.events.writing() as db:
            tables.catch_up(db)
            start = head(db)
            received = [structs.replace(event, pos=pos, received=1) for pos, event in enumerate(new, start + 1)]
            writer.events.insert(received)
            tables.evolve(db, received)
            db.execute("INSERT OR IGNORE INTO meta VALUES ('unscreened', ?)", (start,))
    with writer.events.reading() as db:
        unscreened = db.execute("SELECT value FROM meta WHERE name = 'unscreened'").get
    if unscreened is not None:
        following.enforce(writer, unscreened)
        with writer.events.writing() as db:
            db.execute("DELETE FROM meta WHERE name = 'unscreened'")


def _decide(writer: Writer, received: int, name: str) -> Outcome:
    skipped: list[str] = []

    def decide(state: State, context: Context) -> list[NewEvent]:
        planned = plan(state, context)
        skipped.extend(planned.skipped)
        return planned.facts

    change = writer.commit(decide, because("merged", source=name))
    with writer.read() as state:
        waiting = sum(proposal.actor == "sync" for proposal in state.all(Proposal))
    return Outcome(received, change if change and change.steps else None, waiting, tuple(skipped))
