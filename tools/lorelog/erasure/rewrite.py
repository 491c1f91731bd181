"""Rewriting texts in learning.db, which is the one change that does more than append."""

from collections.abc import Callable, Sequence

import apsw

from lorelog.decide.context import Context
from lorelog.erasure.bodies import tidy_up
from lorelog.writer import Writer
from lorelog_eventlog import erase
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.base import NewEvent
from lorelog_projections import tables
from lorelog_projections.history import Change
from lorelog_projections.state import State

Choose = Callable[[apsw.Connection], Sequence[Event]]


def rewrite(writer: Writer, revisions: Choose, also: Callable[[bool], list[NewEvent]] = lambda _: []) -> Change | None:
    """Store revised events and bring the tables and files level. `also` is told whether there were any.

    The old bytes stay in the database's WAL until `lorelog_eventlog.erase.scrub`.
    """

    def decide(state: State, _: Context) -> list[NewEvent]:
        events = revisions(state.db)
        new_events = erase.rewrite(state.db, events)
        if events:
            tables.catch_up(state.db, afresh=True)
        return [*new_events, *also(bool(events)), *tidy_up(State(state.db), {event.subject for event in events})]

    with writer.exclusive():
        change = writer.commit(decide)
        writer.refresh()
        with writer.events.writing() as db:
            writer.files.bases.settle(db)  # or the digests of the old files would stay
    return change


def blank(writer: Writer, choose: Choose) -> Change | None:
    """Erase all free text of some events."""

    def revisions(db: apsw.Connection) -> list[Event]:
        pairs = [(event, erase.blanked(event)) for event in choose(db)]
        return [new for old, new in pairs if (new.reason, new.text) != (old.reason, old.text)]

    return rewrite(writer, revisions)
