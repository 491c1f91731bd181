"""Expires old bookkeeping: what was shown, errors, stops and review jobs.

Projections first write down the totals that must last. The tables are then made again without the old events, so they
are what a rebuild gives, and only after that are the events deleted. A run that is cut off leaves a sound store.
"""

from lorelog.erasure import job
from lorelog.erasure.rewrite import in_turns
from lorelog.writer import Writer
from lorelog_eventlog import expire
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.expiries import Expiry
from lorelog_projections import changes, scratch, tables


def run(writer: Writer) -> None:
    now = writer.clock()
    since = writer.settings.bookkeeping_since(now)
    with job.turn(writer):
        with writer.read() as state:
            until = expire.next_horizon(state.db, since, now)
            is_further = until > expire.horizon(state.db)
        if is_further:
            _move_horizon(writer, until)
        with writer.read() as state:
            streams, cited = expire.expired_streams(state.db), tables.cited(state.db)
        in_turns(lambda stream: _delete(writer, stream, cited), iter(streams))


def _move_horizon(writer: Writer, until: int) -> None:
    writer.commit_routine(lambda state, _: tables.summaries(state.db))
    with scratch.replay(writer.events.path, writer.timeout, until) as replay, writer.events.writing() as db:
        if tables.is_current(db):  # or another release has been writing, and the next run tries again
            replay.copy_to(db)
            writer.commit_routine(lambda *_: [NewEvent("bookkeeping.expired", Expiry(until=until))])


def _delete(writer: Writer, stream: str, cited: set[str]) -> None:
    with writer.events.writing() as db:
        changes.drop(db, expire.delete(writer.events, stream, cited))
