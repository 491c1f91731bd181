"""The derived tables of transcripts.db, and reading messages back from it."""

import json
from collections.abc import Iterable
from datetime import datetime
from hashlib import blake2b
from itertools import groupby
from operator import attrgetter
from typing import Any, cast

import apsw
import attrs

from lorelog_eventlog import progress
from lorelog_eventlog.events import join
from lorelog_eventlog.events.base import Body
from lorelog_eventlog.events.messages import (
    KINDS,
    RECORDED,
    MessageRecorded,
    Role,
    SessionDescribed,
    SessionForgotten,
    SessionKind,
)
from lorelog_eventlog.log import head, select
from lorelog_projections.history import moment

SCHEMA = """
CREATE TABLE sessions (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, project TEXT NOT NULL,
    source TEXT NOT NULL, messages INTEGER NOT NULL DEFAULT 0, started INTEGER, updated INTEGER
);
CREATE TABLE message_ids (session INTEGER, digest INTEGER, PRIMARY KEY (session, digest)) WITHOUT ROWID;
CREATE TABLE forgotten (id TEXT PRIMARY KEY, messages INTEGER, until INTEGER) WITHOUT ROWID;
"""
FOR_EVER = 2**62

_COUNT = """
UPDATE sessions SET messages = ?2, started = min(coalesce(started, ?3), ?3), updated = max(coalesce(updated, ?4), ?4)
WHERE number = ?1
"""
_MESSAGES = f"""
SELECT pos, sessions.id, at, v, facts, text FROM events
LEFT JOIN texts USING (pos) CROSS JOIN sessions ON number = CAST(stream AS INTEGER) WHERE events.kind = '{RECORDED}' AND
"""


@attrs.frozen
class Transcript:
    """One recorded session."""

    id: str
    kind: SessionKind
    project: str
    source: str
    messages: int
    started: datetime
    updated: datetime
    opening: str  # how the user began


@attrs.frozen
class StoredMessage:
    """One recorded message."""

    session: str
    seq: int
    role: Role
    time: datetime
    tool: str
    text: str  # of a step, its arguments and then its output
    output: str = ""  # the text without the arguments
    arguments: dict[str, Any] | None = attrs.field(default=None, hash=False)
    failed: bool | None = False


@attrs.frozen
class SessionStatus:
    """What recording needs to know about a session."""

    described: SessionDescribed | None
    number: int
    messages: int
    forgotten_until: int | None


def evolve(db: apsw.Connection, at: int, bodies: Iterable[Body | None]) -> None:
    """Fold in events that one session recorded at one time."""
    messages = []
    for body in bodies:
        if isinstance(body, MessageRecorded):
            messages.append(body)
        elif isinstance(body, SessionDescribed):
            db.execute(
                "INSERT INTO sessions (number, id, kind, project, source) VALUES (?1, ?2, ?3, ?4, ?5)"
                " ON CONFLICT (number) DO UPDATE SET project = ?4, source = ?5",
                (body.number, body.id, body.kind, body.project, body.source),
            )
        elif isinstance(body, SessionForgotten):
            db.execute("DELETE FROM sessions WHERE number = ?", (body.number,))
            db.execute("DELETE FROM message_ids WHERE session = ?", (body.number,))
            until = FOR_EVER if body.until is None else body.until
            db.execute("REPLACE INTO forgotten VALUES (?, ?, ?)", (body.id, body.messages, until))
    if messages:
        last = messages[-1]
        times = [at if message.time is None else message.time for message in messages]
        db.execute(_COUNT, (last.number, last.seq + 1, min(times), max(times)))
        if ids := [(last.number, _digest(message.id)) for message in messages if message.id]:
            db.executemany("INSERT OR IGNORE INTO message_ids VALUES (?, ?)", ids)


def refold(db: apsw.Connection) -> None:
    """Make the tables again from the events, within a write transaction."""
    db.execute("".join(f"DROP TABLE IF EXISTS {name};" for name in ("sessions", "message_ids", "forgotten")) + SCHEMA)
    after = 0
    while page := select(db, "pos > ? ORDER BY pos LIMIT 200", after):
        for (_, at), events in groupby(page, attrgetter("stream", "at")):
            evolve(db, at, [event.body() for event in events if event.kind in KINDS])
        progress.report(after := page[-1].pos, head(db), "Reading messages")


def status(db: apsw.Connection, session: str) -> SessionStatus:
    query = """
    SELECT number, kind, project, source, coalesce(s.messages, f.messages, 0), until
    FROM (SELECT ? AS id) LEFT JOIN sessions s USING (id) LEFT JOIN forgotten f USING (id)
    """
    number, kind, project, source, messages, until = db.execute(query, (session,)).get
    if number is None:  # the position of its first event, which no other session can ever have had
        return SessionStatus(None, db.execute("SELECT coalesce(max(pos), 0) + 1 FROM events").get, messages, until)
    described = SessionDescribed(number=number, id=session, kind=kind, project=project, source=source)
    return SessionStatus(described, number, messages, until)


def recorded_ids(db: apsw.Connection, number: int, ids: Iterable[str]) -> set[str]:
    """Those of the ids that the session already holds."""
    digests = {_digest(each): each for each in ids}
    if not digests:
        return set()
    query = "SELECT digest FROM json_each(?) CROSS JOIN message_ids ON session = ? AND digest = value"
    return {digests[digest] for (digest,) in db.execute(query, (str(list(digests)), number))}


def numbers(db: apsw.Connection, **wanted: str | frozenset[str] | None) -> dict[int, int]:
    """The sessions whose columns have these values, each with how many messages it holds."""
    where, values = _equal(wanted)
    return dict(db.execute(f"SELECT number, messages FROM sessions WHERE {where}", values))


def listed(db: apsw.Connection, limit: int, offset: int, **wanted: str | frozenset[str] | None) -> list[Transcript]:
    """The sessions whose columns have these values, last active first."""
    where, values = _equal(wanted)
    query = f"""
    SELECT id, kind, project, source, messages, started, updated, (
        SELECT substr(text ->> 'text', 1, 200) FROM events LEFT JOIN texts USING (pos)
        WHERE stream = CAST(number AS TEXT) AND facts ->> 'role' = 'user' ORDER BY origin, n LIMIT 1
    ) FROM (
        -- Met newest first, most rows are turned away by the sort at once.
        SELECT * FROM (SELECT * FROM sessions WHERE {where} ORDER BY number DESC LIMIT -1)
        ORDER BY updated DESC, number DESC LIMIT ? OFFSET ?
    )
    """
    return [
        Transcript(name, kind, project, source, count, moment(started), moment(updated), opening or "")
        for name, kind, project, source, count, started, updated, opening in db.execute(query, (*values, limit, offset))
    ]


def starting_with(db: apsw.Connection, start: str) -> list[str]:
    """The ids that start so, but for subagents', which start with their parent's."""
    query = "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || char(1114111) AND kind != 'subagent' LIMIT 10"
    return [name for (name,) in db.execute(query, (start,))]


def subagents(db: apsw.Connection, session: str) -> list[str]:
    """The sessions that a session delegated to, where their ids say so."""
    query = "SELECT id FROM sessions WHERE id > ?1 || '/' AND id < ?1 || '0' AND kind = 'subagent'"  # 0 follows /
    return [name for (name,) in db.execute(query, (session,))]


def idle_since(db: apsw.Connection, time: int) -> dict[str, int]:
    """The sessions whose last message is older, each with that message's time."""
    return dict(db.execute("SELECT id, updated FROM sessions WHERE updated < ?", (time,)))


def updated(db: apsw.Connection, number: int) -> int | None:
    return cast(int | None, db.execute("SELECT updated FROM sessions WHERE number = ?", (number,)).get)


def between(db: apsw.Connection, number: int, start: int, stop: int) -> list[StoredMessage]:
    """Unless the store has moved or the session has expired before, a seq is close to its place in the chain."""
    where = "stream = CAST(?1 AS TEXT) AND facts ->> 'seq' BETWEEN ?2 AND ?3 - 1 {} ORDER BY +pos"
    nearby = "AND origin = (SELECT origin FROM events WHERE pos = ?1) AND n BETWEEN ?2 AND ?3 + 3"
    found = _messages(db, where.format(nearby), number, start, stop)
    if len(found) < stop - start:
        found = _messages(db, where.format(""), number, start, stop)
    return list(found.values())


def at_positions(db: apsw.Connection, positions: list[int]) -> dict[int, StoredMessage]:
    return _messages(db, "pos IN (SELECT value FROM json_each(?))", str(positions))


def holding(db: apsw.Connection, text: str, positions: list[int]) -> set[int]:
    """Those of the messages in which a text occurs just as it is written, but for the case of ASCII letters."""
    query = """
    SELECT pos FROM json_each(?) CROSS JOIN texts ON pos = value
    WHERE instr(lower(text ->> 'text'), lower(?)) OR instr(lower(text ->> 'arguments'), lower(?))
    """
    in_json = json.dumps(text, ensure_ascii=False)[1:-1]
    return {pos for (pos,) in db.execute(query, (str(positions), text, in_json))}


def _messages(db: apsw.Connection, where: str, *values: str | int) -> dict[int, StoredMessage]:
    found = {}
    for pos, session, at, v, facts, text in db.execute(f"{_MESSAGES} {where}", values):
        body = cast(MessageRecorded, join(RECORDED, v, facts, text))
        time = moment(at if body.time is None else body.time)
        found[pos] = StoredMessage(
            session, body.seq, body.role, time, body.tool, body.whole, body.text, body.call, body.failed
        )
    return found


def _equal(wanted: dict[str, str | frozenset[str] | None]) -> tuple[str, list[str]]:
    """A set stands for any of its members."""
    given = {column: [v] if isinstance(v, str) else list(v) for column, v in wanted.items() if v is not None}
    where = " AND ".join(f"{column} IN ({','.join('?' * len(values))})" for column, values in given.items())
    return where or "1", [value for values in given.values() for value in values]


def _digest(message_id: str) -> int:
    return int.from_bytes(blake2b(message_id.encode(), digest_size=7).digest())
