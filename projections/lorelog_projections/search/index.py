"""index.db: which words each message holds. It keeps no text, and follows transcripts.db in batches.

A message's key in the word index is its position in the log plus its tier. Reading matches from the highest key down
therefore meets conversation before tool output and both before unattended sessions, each newest first, so a search
can stop early without losing the best.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import cast, get_args

import apsw
import attrs
import msgspec

from lorelog_eventlog import progress
from lorelog_eventlog.database import Database
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import join
from lorelog_eventlog.events.erasures import REWRITTEN, Erasure
from lorelog_eventlog.events.messages import KINDS, RECORDED, MessageRecorded, Role, SessionForgotten
from lorelog_eventlog.log import Log, head
from lorelog_projections.tokens import TOKENIZER, indexable

VERSION = 3  # raise it when the tables or the tokens change, and every index is made again
TIER = 1 << 32
UNATTENDED, TOOL_OUTPUT, CONVERSATION = range(3)
ROLES = {role: code for code, role in enumerate(get_args(Role))}

PAGE_EVENTS = 5000
PAGE_CHARACTERS = 4_000_000
_PAGE_SESSIONS = 50  # that were forgotten
_MERGE_PAGES = 500

SCHEMA = f"""
CREATE VIRTUAL TABLE words USING fts5(text, content = '', contentless_delete = 1, tokenize = '{TOKENIZER}');
INSERT INTO words (words, rank) VALUES ('hashsize', 8000000), ('automerge', 8);
CREATE TABLE messages (pos INTEGER PRIMARY KEY, tier, session, seq, role, time, length);
CREATE TABLE progress (version, pos, id);
INSERT INTO progress VALUES ({VERSION}, 0, NULL);
"""
_EVENTS = """
SELECT pos, events.id, events.kind, v, at, facts, text, sessions.kind FROM events
LEFT JOIN texts USING (pos) LEFT JOIN sessions ON number = CAST(stream AS INTEGER) WHERE
"""
_decode_keys = msgspec.json.Decoder(list[int]).decode


@attrs.frozen
class Scope:
    """Which messages a search may return. Times are milliseconds since 1970."""

    sessions: Mapping[int, int] | None = None  # each with how many messages it holds
    not_sessions: Collection[int] = ()
    roles: Collection[str] = ()
    since: int | None = None
    until: int | None = None

    @property
    def population(self) -> int:
        return sum(self.sessions.values()) if self.sessions else 0

    def condition(self) -> str:
        """SQL over `messages`, made of numbers alone; "" if every message will do."""
        parts = []
        if self.sessions is not None:
            parts.append(f"session IN ({_listed(self.sessions)})")
        if self.not_sessions:
            parts.append(f"session NOT IN ({_listed(self.not_sessions)})")
        if self.roles:
            parts.append(f"role IN ({_listed([ROLES[role] for role in self.roles])})")
        if self.since is not None:
            parts.append(f"time >= {self.since:d}")
        if self.until is not None:
            parts.append(f"time <= {self.until:d}")
        return " AND ".join(parts)


def _listed(numbers: Collection[int]) -> str:
    return ",".join(f"{number:d}" for number in numbers)


class Index(Database):
    def __init__(self, path: Path, log: Log, timeout: float) -> None:
        super().__init__(path, SCHEMA, durable=False, timeout=timeout)
        self._log = log
        self._file = self._identity()

    def catch_up(self, at_most: int = 2**62) -> None:
        """Index the events that are new since last time, a page to a transaction so that others get their turn."""
        with self._lock:
            self._follow_file()
            while at_most > 0 and not self._is_current():
                with self.writing() as db:
                    _fold_page(db, self._log)
                self._file = self._file or self._identity()
                at_most -= PAGE_EVENTS

    def merges(self) -> Iterator[None]:
        """Drop the deleted words for good, a transaction at a time. The first round may only finish an older merge."""
        for _ in range(2 if self.exists else 0):
            pages = -_MERGE_PAGES  # a negative number begins to merge everything
            while self._merged(pages):
                pages = _MERGE_PAGES
                yield

    def _merged(self, pages: int) -> bool:
        with self.writing() as db:
            before = db.total_changes()
            db.execute("INSERT INTO words (words, rank) VALUES ('merge', ?)", (pages,))
            return db.total_changes() - before > 1

    def discard(self) -> None:
        """Delete the file, unless another process has just replaced it. The caller keeps other processes out."""
        with self._lock:
            self.close()
            if self._identity() in (self._file, None):
                for suffix in ("-wal", "-shm", ""):
                    Path(f"{self.path}{suffix}").unlink(missing_ok=True)
            self._file = self._identity()

    def rebuild(self) -> None:
        """In place, since other processes may have the file open."""
        if problems := self.problems():
            raise Error("damaged", problems[0])
        with self.writing() as db:
            _clear(db)
        self.catch_up()

    def problems(self) -> list[str]:
        with self._lock:
            self._follow_file()
            with self.reading() as db, self._log.reading() as log:
                found = [line for (line,) in db.execute("PRAGMA integrity_check(5)") if line != "ok"]
                counts = {db.execute(f"SELECT count(*) FROM {table}").get for table in ("messages", "words_docsize")}
                if self._is_current():
                    counts.add(log.execute("SELECT count(*) FROM events WHERE kind = ?", (RECORDED,)).get)
                if len(counts) > 1:
                    found.append("it does not hold the same messages as the log")
        return [f"{self.path} is damaged: {line}." for line in found]

    def _follow_file(self) -> None:
        """An open connection would go on using a file that has been deleted or replaced."""
        if (file := self._identity()) != self._file:
            self.close()
            self._file = file

    def _identity(self) -> int | None:
        with suppress(OSError):
            return os.stat(self.path).st_ino
        return None

    def _is_current(self) -> bool:
        with self.connected() as db:
            self._file = self._file or self._identity()
            reached = db.execute("SELECT version, pos, id FROM progress").get
        with self._log.connected() as log:
            last = log.execute("SELECT pos, id FROM events ORDER BY pos DESC LIMIT 1").get
        return bool(reached == (VERSION, *(last or (0, None))))


def newest(db: apsw.Connection, match: str, condition: str, limit: int) -> list[int]:
    """The highest keys that match."""
    within = f"CROSS JOIN messages ON pos = words.rowid & {TIER - 1} AND {condition}" if condition else ""
    query = f"""
    SELECT json_group_array(key) FROM (
        SELECT words.rowid AS key FROM words {within} WHERE words MATCH ? ORDER BY words.rowid DESC LIMIT ?
    )"""
    return _decode_keys(db.execute(query, (match, limit)).get)


def places(db: apsw.Connection, keys: Collection[int]) -> list[tuple[int, int, int, int]]:
    """Each message's key, session, seq and length."""
    query = f"SELECT value, session, seq, length FROM json_each(?) CROSS JOIN messages ON pos = value & {TIER - 1}"
    return list(db.execute(query, (str(list(keys)),)))


def _fold_page(db: apsw.Connection, log: Log) -> None:
    words, messages, forgotten, characters = [], [], [], 0
    rewritten: list[str] = []

    def add(pos: int, at: int, body: MessageRecorded, session_kind: str) -> int:
        tier = UNATTENDED if session_kind != "human" else TOOL_OUTPUT if body.role == "tool" else CONVERSATION
        said = indexable(f"{body.tool} {body.whole}" if body.tool else body.whole)
        time = at if body.time is None else body.time
        words.append((tier * TIER + pos, said))
        messages.append((pos, tier, body.number, body.seq, ROLES[body.role], time, len(said)))
        return len(said)

    with log.reading() as source:
        start, last = _resume(db, source)
        pos = start
        progress.report(pos, head(source), "Indexing messages")
        with closing(source.execute(f"{_EVENTS} pos > ? ORDER BY pos LIMIT ?", (pos, PAGE_EVENTS))) as events:
            for pos, last, kind, v, at, facts, text, session_kind in events:  # noqa: B007
                body = join(kind, v, facts, text) if kind in KINDS or kind == REWRITTEN else None
                if isinstance(body, MessageRecorded):
                    characters += add(pos, at, body, session_kind)
                elif isinstance(body, SessionForgotten):
                    forgotten.append(body.number)
                elif isinstance(body, Erasure):
                    rewritten += body.digests
                if characters > PAGE_CHARACTERS or rewritten or len(forgotten) >= _PAGE_SESSIONS:
                    break
        if rewritten:
            where = f"pos <= ? AND events.kind = '{RECORDED}' AND events.id IN (SELECT unhex(value) FROM json_each(?))"
            again = list(source.execute(f"{_EVENTS} {where}", (start, msgspec.json.encode(rewritten).decode())))
            _remove(db, "pos", [row[0] for row in again])
            for old, _, kind, v, at, facts, text, session_kind in again:
                add(old, at, cast(MessageRecorded, join(kind, v, facts, text)), session_kind)
    db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)", messages)
    db.execute("UPDATE progress SET pos = ?, id = ?", (pos, last))
    db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", sorted(words))
    if forgotten:
        _remove(db, "session", forgotten)


def _resume(db: apsw.Connection, log: apsw.Connection) -> tuple[int, bytes | None]:
    """The last event indexed. If that was in another log, as after a restore, the index starts again."""
    version, pos, last = db.execute("SELECT version, pos, id FROM progress").get or (0, 0, None)
    found = log.execute("SELECT id FROM events WHERE pos = ?", (pos,)).get
    if version == VERSION and pos <= head(log) and found in (last, None):
        return pos, last
    _clear(db)
    return 0, None


def _clear(db: apsw.Connection) -> None:
    db.execute("DROP TABLE IF EXISTS words; DROP TABLE IF EXISTS messages; DROP TABLE IF EXISTS progress;" + SCHEMA)


def _remove(db: apsw.Connection, column: str, numbers: list[int]) -> None:
    """Their words are only hidden until `Index.merges` has run."""
    gone = db.execute(f"DELETE FROM messages WHERE {column} IN ({_listed(numbers)}) RETURNING tier * {TIER} + pos")
    db.executemany("DELETE FROM words WHERE rowid = ?", sorted(gone))
