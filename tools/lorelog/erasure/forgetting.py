"""Removing sessions, with what they left in learning.db besides what was learned: error samples, review jobs."""

import json
from collections.abc import Collection, Mapping

import apsw

from lorelog.erasure.rewrite import blank
from lorelog.transcripts.index import with_index
from lorelog.writer import Writer
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.erase import scrub
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import KINDS
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.messages import FORGOTTEN, SessionForgotten
from lorelog_eventlog.events.reviews import Expired
from lorelog_eventlog.log import select
from lorelog_projections import reviews
from lorelog_projections.search import sessions as transcripts
from lorelog_projections.search.index import Index

_ROUTINE = json.dumps([kind for kind, body in KINDS.items() if body.ROUTINE])
# A success ends other sessions' counts too, so its call stays for just as long as one of their errors holds it.
_OUTLIVED = """
kind = 'error.ceased' AND text -> 'call' NOT IN (
    SELECT text -> 'call' FROM events JOIN texts USING (pos)
    WHERE kind = 'error.occurred' AND session NOT IN (SELECT value FROM json_each(?))
)
"""


def has_traces(writer: Writer, session: str) -> bool:
    with writer.read() as state:
        return bool(_traces(state.db, [session]))


def remove(writer: Writer, until: Mapping[str, int | None]) -> int:
    """Counts the messages. A session that has gone on since its time is kept."""
    writer._check_present()
    if not until:
        return 0
    removed = 0
    _clear_traces(writer, until)
    with writer.transcripts.writing() as db:
        for session, time in until.items():
            status = transcripts.status(db, session)
            if time is None or transcripts.updated(db, status.number) == time:
                mark = SessionForgotten(number=status.number, id=session, messages=status.messages, until=time)
                writer.commit_to_transcripts(lambda *_: [NewEvent(FORGOTTEN, mark)])  # noqa: B023
                writer.transcripts.drop(str(status.number))
                removed += status.messages if status.described else 0
    with_index(writer, Index.catch_up)
    try:
        for database in (writer.transcripts, writer.events):
            scrub(database)
        with_index(writer, scrub)
    except Error as failure:
        hint = "Search no longer finds it. Close other lorelog processes and forget it again to clear its bytes."
        raise Error("forget-incomplete", failure.message, hint) from failure
    return removed


def _clear_traces(writer: Writer, sessions: Collection[str]) -> None:
    """The old bytes stay until learning.db is scrubbed."""
    with writer.read() as state:
        if not _traces(state.db, sessions):
            return
    writer.commit_routine(
        lambda state, _: [
            NewEvent("review.expired", Expired(job=queued.job.job, why="messages-gone"))
            for queued in reviews.queue(state.db)
            if queued.session in sessions
        ]
    )
    blank(writer, lambda db: _leftovers(db, sessions))


def _leftovers(db: apsw.Connection, sessions: Collection[str]) -> list[Event]:
    own = [event for event in _traces(db, sessions) if event.kind != "error.ceased"]
    return own + select(db, _OUTLIVED, json.dumps(list(sessions)))


def _traces(db: apsw.Connection, sessions: Collection[str]) -> list[Event]:
    where = "session IN (SELECT value FROM json_each(?)) AND kind IN (SELECT value FROM json_each(?)) ORDER BY pos"
    return select(db, where, json.dumps(list(sessions)), _ROUTINE)
