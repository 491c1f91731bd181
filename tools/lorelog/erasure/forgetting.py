"""Removing sessions, with what they left in learning.db besides what was learned: error samples, review jobs."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial

import apsw

from lorelog.erasure import places
from lorelog.erasure.rewrite import batches, in_turns, rewrite
from lorelog.writer import Writer
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.erase import blanked
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import KINDS
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.messages import FORGOTTEN, SessionForgotten
from lorelog_eventlog.events.reviews import Expired
from lorelog_eventlog.log import select
from lorelog_projections import reviews
from lorelog_projections.search import sessions as transcripts

_ROUTINE = json.dumps([kind for kind, body in KINDS.items() if body.ROUTINE])
# A success ends other sessions' counts too, so its call stays for just as long as one of their errors holds it.
_OUTLIVED = """
kind = 'error.ceased' AND text -> 'call' NOT IN (
    SELECT text -> 'call' FROM events JOIN texts USING (pos)
    WHERE kind = 'error.occurred' AND session NOT IN (SELECT value FROM json_each(?))
)
"""


def is_recorded(db: apsw.Connection, session: str) -> bool:
    """Whether transcripts.db holds it, or once did."""
    status = transcripts.status(db, session)
    return bool(status.described) or status.forgotten_until is not None


def has_traces(writer: Writer, session: str) -> bool:
    """Whether it is in learning.db, or in a store that a restore set aside."""
    with writer.read() as state:
        if _traces(state.db, [session]):
            return True
    for home in places.set_aside(writer):
        with suppress(Error), Writer(home, timeout=writer.timeout) as old, old.transcripts.reading() as db:
            if is_recorded(db, session):
                return True
    return False


def messages_in(writer: Writer, until: Mapping[str, int | None]) -> int:
    with writer.transcripts.reading() as db:
        statuses = [transcripts.status(db, session) for session in until if _is_due(db, session, until[session])]
    return sum(status.messages for status in statuses if status.described)


def remove(writer: Writer, until: Mapping[str, int | None]) -> None:
    """A session that has gone on since its time is kept. The old bytes stay until the store is scrubbed."""

    def drop(session: str) -> None:
        with writer.transcripts.writing() as db:
            status, time = transcripts.status(db, session), until[session]
            is_marked = not status.described and (status.forgotten_until or -1) >= (time or transcripts.FOR_EVER)
            if _is_due(db, session, time) and not is_marked:
                mark = SessionForgotten(number=status.number, id=session, messages=status.messages, until=time)
                writer.commit_to_transcripts(lambda *_: [NewEvent(FORGOTTEN, mark)])
                writer.transcripts.drop(str(status.number))

    with writer.transcripts.reading() as db:
        due = {session for session, time in until.items() if _is_due(db, session, time)}
    _clear_traces(writer, due)
    in_turns(drop, iter(sorted(due)))


def _is_due(db: apsw.Connection, session: str, time: int | None) -> bool:
    return time is None or (transcripts.updated(db, transcripts.status(db, session).number) or 0) <= time


def _clear_traces(writer: Writer, sessions: Collection[str]) -> None:
    with writer.read() as state:
        if not _traces(state.db, sessions):
            return
        pairs = [(event, blanked(event)) for event in _leftovers(state.db, sessions)]
    writer.commit_routine(
        lambda state, _: [
            NewEvent("review.expired", Expired(job=queued.job.job, why="messages-gone"))
            for queued in reviews.queue(state.db)
            if queued.session in sessions
        ]
    )
    changed = [new for old, new in pairs if (new.reason, new.text) != (old.reason, old.text)]
    in_turns(partial(rewrite, writer), batches(changed))


def _leftovers(db: apsw.Connection, sessions: Collection[str]) -> list[Event]:
    own = [event for event in _traces(db, sessions) if event.kind != "error.ceased"]
    return own + select(db, _OUTLIVED, json.dumps(list(sessions)))


def _traces(db: apsw.Connection, sessions: Collection[str]) -> list[Event]:
    where = "session IN (SELECT value FROM json_each(?)) AND kind IN (SELECT value FROM json_each(?)) ORDER BY pos"
    return select(db, where, json.dumps(list(sessions)), _ROUTINE)
