"""An append-only log of hash-chained events."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

import apsw

from lorelog_eventlog import migrations, portable
from lorelog_eventlog.database import Database
from lorelog_eventlog.envelope import Event, Stamp, new_id, text_digest
from lorelog_eventlog.events import VERSIONS, split
from lorelog_eventlog.events.base import NewEvent

# As format 1 had it; the migrations add the rest.
_SCHEMA = """
CREATE TABLE events (
    pos INTEGER PRIMARY KEY, id BLOB NOT NULL, origin TEXT NOT NULL, stream TEXT NOT NULL, n INTEGER NOT NULL,
    prev BLOB NOT NULL, change TEXT NOT NULL, cause TEXT NOT NULL, at INTEGER NOT NULL, actor TEXT NOT NULL,
    session TEXT NOT NULL, kind TEXT NOT NULL, v INTEGER NOT NULL, subject TEXT NOT NULL, facts TEXT NOT NULL,
    text_digest BLOB NOT NULL, received INTEGER NOT NULL
);
CREATE UNIQUE INDEX chains ON events (stream, origin, n);
CREATE TABLE texts (pos INTEGER PRIMARY KEY, salt BLOB NOT NULL, reason TEXT NOT NULL, text TEXT NOT NULL);
CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
CREATE TRIGGER events_stay BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are immutable'); END;
CREATE TRIGGER events_are_not_replaced BEFORE INSERT ON events
    WHEN EXISTS (SELECT 1 FROM events WHERE pos = NEW.pos)
      OR EXISTS (SELECT 1 FROM events WHERE (stream, origin, n) = (NEW.stream, NEW.origin, NEW.n))
    BEGIN SELECT RAISE(ABORT, 'events are immutable'); END;
"""
_KEEP = "CREATE TRIGGER events_last BEFORE DELETE ON events {} BEGIN SELECT RAISE(ABORT, 'events are immutable'); END;"
_UNLESS_DROPPING = "WHEN OLD.stream IS NOT (SELECT value FROM meta WHERE name = 'dropping')"

_SELECT = """
SELECT pos, lower(hex(id)), origin, stream, n, lower(hex(prev)), change, cause, at, actor, session, kind, v, subject,
       facts, lower(hex(text_digest)), received, lower(hex(salt)), coalesce(reason, ''), coalesce(text, '')
FROM events LEFT JOIN texts USING (pos)
"""
_INSERT = "INSERT INTO events VALUES (?, unhex(?), ?, ?, ?, unhex(?), ?, ?, ?, ?, ?, ?, ?, ?, ?, unhex(?), ?)"
_envelope = attrgetter(*Event.__struct_fields__[:-3])
_text = attrgetter("pos", "salt", "reason", "text")


class Log(Database):
    """`expiring` lets whole streams be dropped; `tables` is the schema of what else lives in the file."""

    def __init__(
        self, path: Path, tables: str = "", *, durable: bool = True, expiring: bool = False, timeout: float = 60
    ) -> None:
        schema = _SCHEMA + _KEEP.format(_UNLESS_DROPPING if expiring else "") + migrations.additions(path.stem) + tables
        super().__init__(path, schema, durable=durable, timeout=timeout)
        self._name, self._origin = path.stem, ""

    def append(
        self,
        stamp: Stamp,
        new_events: Sequence[NewEvent],
        stream_of: Callable[[NewEvent], str] = attrgetter("body.stream"),
    ) -> list[Event]:
        """Seal the events as one change, each on the stream that `stream_of` names."""
        with self.writing() as db:
            migrations.migrate(db, self._name)
            origin = self.origin(db)
            pos = head(db)
            salts = os.urandom(16 * len(new_events)).hex()
            tips: dict[str, tuple[int, str]] = {}
            events = []
            for index, new in enumerate(new_events):
                stream = stream_of(new)
                n, prev = tips.get(stream) or tip(db, origin, stream)
                permanent, text = split(new)
                salt = salts[32 * index : 32 * index + 32] if text or stamp.reason else ""
                event = Event(
                    pos + index + 1, "", origin, stream, n + 1, prev,
                    stamp.change, stamp.cause, stamp.at, stamp.actor, stamp.session,
                    new.kind, VERSIONS[new.kind], new.body.subject, permanent,
                    text_digest(salt, stamp.reason, text), 0,
                    salt, stamp.reason, text,
                )  # fmt: skip
                event.id = event.hash()
                tips[stream] = event.n, event.id
                events.append(event)
            insert_rows(db, events)
        return events

    def insert(self, events: Sequence[Event]) -> None:
        """Store sealed events as they are, each at its `pos`."""
        with self.writing() as db:
            migrations.migrate(db, self._name)
            insert_rows(db, events)
            db.executemany("INSERT INTO arrivals VALUES (?)", [(event.pos,) for event in events if event.received])

    def drop(self, stream: str) -> None:
        """Delete a whole chain, which only an expiring log allows. Append first, so that no `pos` is used twice."""
        with self.writing() as db:
            db.execute("INSERT INTO meta VALUES ('dropping', ?)", (stream,))
            db.execute("DELETE FROM texts WHERE pos IN (SELECT pos FROM events WHERE stream = ?)", (stream,))
            db.execute("DELETE FROM events WHERE stream = ?", (stream,))
            db.execute("DELETE FROM meta WHERE name = 'dropping'")

    def pages(self, after: int = 0, size: int = 2000) -> Iterable[list[Event]]:
        """Every event past a position, oldest first, holding no lock between pages."""
        while True:
            with self.reading() as db:
                page = select(db, "pos > ? ORDER BY pos LIMIT ?", after, size)
            if not page:
                return
            yield page
            after = page[-1].pos

    def _open(self) -> apsw.Connection:
        db = super()._open()
        with suppress(apsw.Error, UnicodeError):  # damage is for whoever meets it to report
            migrations.require_readable(db)
        return db

    def close(self) -> None:
        super().close()
        self._origin = ""

    def origin(self, db: apsw.Connection) -> str:
        """The origin belongs to this very file, so a copy or a restored backup starts new chains, never a fork."""
        if self._origin:
            return self._origin
        places = portable.places(self.path)
        known = dict(db.execute("SELECT name, value FROM meta"))
        if known.get("place") == places[0]:
            self._origin = str(known["origin"])
            return self._origin
        # Not remembered yet: this transaction may still fail.
        origin = str(known["origin"]) if known.get("place") in places else new_id()
        db.execute("REPLACE INTO meta VALUES ('origin', ?), ('place', ?)", (origin, places[0]))
        return origin


def insert_rows(db: apsw.Connection, events: Sequence[Event]) -> None:
    db.executemany(_INSERT, map(_envelope, events))
    db.executemany("INSERT INTO texts VALUES (?, unhex(?), ?, ?)", [_text(e) for e in events if e.salt])


def select(db: apsw.Connection, where: str, *values: str | int) -> list[Event]:
    return [Event(*row) for row in db.execute(f"{_SELECT} WHERE {where}", values)]


def head(db: apsw.Connection) -> int:
    """The position of the last event."""
    return int(db.execute("SELECT coalesce(max(pos), 0) FROM events").get)


def tip(db: apsw.Connection, origin: str, stream: str) -> tuple[int, str]:
    """The counter and id of the last event in a chain."""
    query = "SELECT n, lower(hex(id)) FROM events WHERE stream = ? AND origin = ? ORDER BY n DESC LIMIT 1"
    return db.execute(query, (stream, origin)).get or (0, "")
