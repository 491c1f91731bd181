"""Appending messages to a session's transcript."""

from collections.abc import Sequence
from contextlib import suppress

import apsw

from lorelog.decide import transcripts as decide
from lorelog.transcripts.index import with_index
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.messages import MessageRecorded, SessionDescribed, SessionKind
from lorelog_projections import ignoring
from lorelog_projections.search import sessions

BACKLOG = 1000  # the most events that wait for the index; a search indexes them first


def record(
    writer: Writer, session: str, messages: Sequence[decide.Cleaned], project: str, source: str, kind: SessionKind
) -> list[int]:
    """Returns the seqs of the messages that were new."""
    new_events: list[NewEvent] = []
    for since, until in _ignored_before(writer, project) if any(message.time for message in messages) else ():
        messages = [message for message in messages if not since <= (message.time or 0) < until]

    def decide_events(db: apsw.Connection, now: int) -> list[NewEvent]:
        status = sessions.status(db, session)
        known = sessions.recorded_ids(db, status.number, [message.id for message in messages if message.id])
        about = SessionDescribed(number=status.number, id=session, kind=kind, project=project, source=source)
        new_events.extend(decide.record(status, known, now, about, messages))
        return new_events

    events = writer.commit_to_transcripts(decide_events, session, project)
    if events and events[-1].pos % BACKLOG < len(events):
        with suppress(Error):  # the messages are safe, and the next search will try again
            with_index(writer, lambda index: index.catch_up(len(events) + BACKLOG))
    return [body.seq for _, body in new_events if isinstance(body, MessageRecorded)]


def _ignored_before(writer: Writer, project: str) -> list[tuple[int, int]]:
    """What was said while a project was ignored stays out when a transcript is read later."""
    if project:
        with writer.events.connected() as db, suppress(apsw.SQLError):
            return ignoring.past_spans(db, project)
    return []
