"""Keeps the derived tables of learning.db up to date with its events."""

from collections.abc import Iterable

import apsw

from lorelog_eventlog import events as known
from lorelog_eventlog import progress
from lorelog_eventlog.database import RESCUE
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error
from lorelog_eventlog.log import newer_error, select, too_new
from lorelog_projections import advice, changes, merges, refusals, reviews, rules, versions

VERSION = 2  # raise it when any table or `evolve` changes, and every store rebuilds its tables when next opened
PROJECTIONS = (changes, versions, refusals, rules, advice, reviews, merges)  # later ones may read earlier ones
TABLES: dict[str, str] = {name: sql for projection in PROJECTIONS for name, sql in projection.TABLES.items()}
SCHEMA = f"""
{"".join(TABLES.values())}
REPLACE INTO meta VALUES ('tables', {VERSION}), ('projected', 0);
"""

_PROGRESS = """
SELECT (SELECT CAST(value AS INTEGER) FROM meta WHERE name = 'tables'),
       (SELECT CAST(value AS INTEGER) FROM meta WHERE name = 'projected'),
       (SELECT coalesce(max(pos), 0) FROM events)
"""


def evolve(db: apsw.Connection, events: Iterable[Event]) -> None:
    """Fold in the events that follow those already folded."""
    pos = None
    for event in events:
        pos = event.pos
        for projection in (merges,) if event.received else PROJECTIONS:
            projection.evolve(db, event)
    if pos:
        db.execute("UPDATE meta SET value = ? WHERE name = 'projected'", (pos,))


def intact(db: apsw.Connection) -> bool:
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}
    return present >= TABLES.keys()


def is_current(db: apsw.Connection) -> bool:
    """Whether these are this version's tables, and hold every event."""
    version, projected, last = db.execute(_PROGRESS).get
    return bool(version == VERSION and projected == last)


def write_refusal(db: apsw.Connection) -> Error | None:
    """Why nothing may be written. The tables remember how far the log once went, so they can tell a cut tail."""
    _, projected, last = db.execute(_PROGRESS).get
    if (projected or 0) > last:
        return Error(
            "damaged",
            f"{db.filename} ends at event {last:,}, but once reached {projected:,}: its tail was cut.",
            RESCUE,
        )
    return read_only(db)


def read_only(db: apsw.Connection) -> Error | None:
    """Why this version may only read: skipping what a newer one wrote and then rendering would delete it."""
    if refusal := too_new(db):
        return refusal
    version, projected, _ = db.execute(_PROGRESS).get
    if (version or 0) > VERSION:
        return newer_error(f"tables of version {version}")
    for kind, v in db.execute("SELECT DISTINCT kind, v FROM events WHERE pos > ? AND NOT received", (projected or 0,)):
        if kind not in known.KINDS or v > known.VERSION:
            return newer_error(f"events of kind {kind!r}, version {v}")
    return None


def catch_up(db: apsw.Connection, *, afresh: bool = False) -> None:
    """Bring the tables up to date, within a write transaction."""
    if refusal := write_refusal(db):
        raise refusal
    version, projected, last = db.execute(_PROGRESS).get
    if afresh or projected is None or version != VERSION or not intact(db):
        db.execute("".join(f"DROP TABLE IF EXISTS {name};" for name in TABLES) + SCHEMA)
        projected = 0
        if refusal := read_only(db):  # now of every event
            raise refusal
    while page := select(db, "pos > ? ORDER BY pos LIMIT 2000", projected):
        evolve(db, page)
        projected = page[-1].pos
        progress.report(projected, last, "Replaying events")
