"""What a session leaves in learning.db besides what was learned from it: error samples, review jobs and the like."""

import json
from collections.abc import Collection

import apsw

from lorelog.erasure.rewrite import blank
from lorelog.writer import Writer
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events import KINDS
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.reviews import Expired
from lorelog_eventlog.log import select
from lorelog_projections import reviews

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


def clear_traces(writer: Writer, sessions: Collection[str]) -> None:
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
