"""Storing revised texts, which is the one change that does more than append. No step holds a lock for long."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import apsw

from lorelog.decide.context import Context
from lorelog.erasure.bodies import tidy_up
from lorelog.files.survey import Scope
from lorelog.meaning import vectors
from lorelog.transcripts.index import with_index
from lorelog.writer import Writer
from lorelog_eventlog import erase
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.messages import DESCRIBED
from lorelog_projections import scratch, tables, versions
from lorelog_projections.search import sessions
from lorelog_projections.search.index import Index
from lorelog_projections.state import State

T = TypeVar("T")

BATCH = 1000
_TURN = 0.2  # seconds of work, after which other writers get a turn
_PAUSE = 0.11  # a writer that waits for SQLite's lock looks again every 0.1 s


def in_turns(work: Callable[[T], object], parts: Iterator[T]) -> None:
    """Each part takes a lock anew. Without a pause, no other writer would ever get it."""
    start = time.monotonic()
    for part in parts:
        if time.monotonic() - start > _TURN:
            time.sleep(_PAUSE)
            start = time.monotonic()
        work(part)


def batches(events: Sequence[Event]) -> Iterator[Sequence[Event]]:
    return (events[start : start + BATCH] for start in range(0, len(events), BATCH))


def rewrite(writer: Writer, events: Sequence[Event], also: Sequence[NewEvent] = ()) -> None:
    """In learning.db, as one change. Items and files follow at once, and the other tables at the next `refold`."""

    def decide(state: State, _: Context) -> list[NewEvent]:
        erasures = erase.rewrite(state.db, events)
        if events:
            state.db.execute("REPLACE INTO meta VALUES ('rewritten', 1)")
        # Or a file that is stored before the refold could be taken for what its old content has become.
        state.db.executemany("UPDATE contents SET digest = x'' WHERE id = ?", [(e.subject,) for e in events])
        for event in events:
            for item in versions.select(state.db, "v.pos = ?", event.pos):
                key = versions.hashed(f"{item.NOUN} {item.key}")
                state.db.execute("UPDATE item_versions SET key = ? WHERE pos = ?", (key, event.pos))
        return [*erasures, *also, *tidy_up(State(state.db), {event.subject for event in events})]

    with writer.exclusive():
        writer.commit(decide)
        writer.refresh()


def rewrite_messages(writer: Writer, events: Sequence[Event]) -> None:
    """In transcripts.db, as one change."""

    def decide(db: apsw.Connection, now: int) -> list[NewEvent]:
        sessions.evolve(db, now, [event.body() for event in events if event.kind == DESCRIBED])
        return erase.rewrite(db, events)

    writer.commit_to_transcripts(decide)


def refold(writer: Writer) -> None:
    """Make the derived tables of learning.db again, while others go on writing."""
    with scratch.replay(writer.events.path, writer.timeout) as replay, writer.events.writing() as db:
        if tables.is_current(db):
            replay.copy_to(db)
        else:
            tables.catch_up(db, afresh=True)
        db.execute("DELETE FROM meta WHERE name = 'rewritten'")


def scrub(writer: Writer) -> None:
    """Leave no byte of what was rewritten or deleted in any table, index or WAL."""
    with writer.read() as state:
        is_behind = state.db.execute("SELECT 1 FROM meta WHERE name = 'rewritten'").get
    if is_behind:
        refold(writer)
    if writer.events.exists:
        with writer.exclusive():
            writer.refresh(Scope())  # finishes the writes of a process that died
            with writer.events.writing() as db:
                writer.files.bases.settle(db)  # or the digests of the old files would stay
    vectors.scrub(writer)
    with_index(writer, _purge)
    for log in (writer.events, writer.transcripts):
        erase.scrub(log, writer.timeout)
    with_index(writer, partial(erase.scrub, timeout=writer.timeout))


def _purge(index: Index) -> None:
    index.catch_up()
    in_turns(lambda _: None, index.merges())
