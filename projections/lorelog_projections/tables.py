"""Keeps the derived tables of learning.db up to date with its events."""

import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from itertools import groupby, islice
from operator import attrgetter
from types import ModuleType

import apsw

from lorelog_eventlog import migrations, progress, verify
from lorelog_eventlog.database import RESCUE
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import EXPIRING_KINDS, novelty, vocabulary
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.expire import horizon
from lorelog_eventlog.log import select
from lorelog_projections import (
    advice,
    causes,
    changes,
    contents,
    folder_keys,
    format_1,
    ignoring,
    merges,
    note_uses,
    projects,
    recall,
    refusals,
    reviews,
    rules,
    sharing,
    triggers,
    versions,
)

VERSION = 3  # raise it in a release that changes any `evolve`
# Each folds the kinds that begin with one of its `FOLDS`, and may read the tables of those before it. These take a
# page of events at once, so their tables can be ahead of the event in hand: read them as of its position.
_BY_PAGE = (contents, versions, refusals, recall, folder_keys, merges)
_BY_EVENT = (projects, rules, advice, causes, triggers, note_uses, reviews, ignoring, sharing)
_SEE_OWN = (*_BY_PAGE, *_BY_EVENT)
_SEE_RECEIVED = (contents, folder_keys, merges)
PROJECTIONS = (changes, *_SEE_OWN)
_INDEXES_NO_FOLD_READS = ("changes_", "versions_by_")  # how their names begin
_PAGE = 2000  # events
_CACHE = 64_000  # KiB
TABLES: dict[str, str] = {name: sql for projection in PROJECTIONS for name, sql in projection.TABLES.items()}
# Tables with another stamp were made by code with other kinds, fields or tables, and are made again.
STAMP = zlib.crc32(f"{VERSION} {TABLES} {format_1.SCHEMA} {vocabulary()}".encode())
SCHEMA = f"""
{"".join(TABLES.values())}
{format_1.SCHEMA}
REPLACE INTO meta VALUES ('tables', {VERSION}), ('stamp', {STAMP}), ('projected', 0);
"""

_VERSION = "SELECT CAST(value AS INTEGER) FROM meta WHERE name = 'tables'"
_PROGRESS = f"""
SELECT (SELECT CAST(value AS INTEGER) FROM meta WHERE name = 'stamp' AND ({_VERSION}) = {VERSION}),
       (SELECT CAST(value AS INTEGER) FROM meta WHERE name = 'projected'),
       (SELECT coalesce(max(pos), 0) FROM events)
"""
_NEWEST_FIRST = """
SELECT kind, v, facts, coalesce(text, '') FROM events LEFT JOIN texts USING (pos)
WHERE pos > ? AND NOT received ORDER BY pos DESC
"""


def evolve(db: apsw.Connection, events: Iterable[Event], expired: int = 0) -> None:
    """Fold in the events that follow those already folded. Bookkeeping up to `expired` is only listed."""
    part: list[Event] = []
    for received, run in groupby(events, attrgetter("received")):
        if received:
            for _, change in groupby(run, attrgetter("change")):
                _fold_received(db, part := list(change))
        else:
            while page := list(islice(run, _PAGE)):
                changes.evolve(db, part := page)
                _fold(db, [e for e in page if e.pos > expired or e.kind not in EXPIRING_KINDS], _SEE_OWN)
    if part:
        db.execute("UPDATE meta SET value = ? WHERE name = 'projected'", (part[-1].pos,))


def _fold_received(db: apsw.Connection, change: list[Event]) -> None:
    """A change from a later release waits whole for an upgrade, though others may use the files that it stored."""
    if found := next(filter(None, map(Event.novelty, change)), ""):
        merges.note_unread(db, change, found)
        _fold(db, [event for event in change if not event.novelty()], (contents,))
    else:
        _fold(db, change, _SEE_RECEIVED)


def _fold(db: apsw.Connection, events: list[Event], among: tuple[ModuleType, ...]) -> None:
    kinds = {event.kind for event in events}
    for projection in _BY_PAGE:
        if taken := {kind for kind in kinds if projection in _takers(kind, among, _BY_PAGE)}:
            projection.evolve(db, [event for event in events if event.kind in taken])
    takers = {kind: _takers(kind, among, _BY_EVENT) for kind in kinds}
    for event in events:
        for projection in takers[event.kind]:
            projection.evolve(db, event)


@cache
def _takers(kind: str, among: tuple[ModuleType, ...], stage: tuple[ModuleType, ...]) -> list[ModuleType]:
    return [projection for projection in stage if projection in among and kind.startswith(projection.FOLDS)]


def summaries(db: apsw.Connection) -> list[NewEvent]:
    """What must outlast the bookkeeping that it was counted from.

    A projection's `summary` gives bookkeeping events with its present totals, which its `evolve` puts in place.
    """
    return [new for projection in PROJECTIONS if hasattr(projection, "summary") for new in projection.summary(db)]


def cited(db: apsw.Connection) -> set[str]:
    """The changes that stay readable once they have expired, as each projection's `cited` names them."""
    return {change for projection in PROJECTIONS if hasattr(projection, "cited") for change in projection.cited(db)}


def intact(db: apsw.Connection) -> bool:
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}
    return present >= TABLES.keys()


def is_current(db: apsw.Connection) -> bool:
    """Whether these are this version's tables, and hold every event."""
    stamp, projected, last = db.execute(_PROGRESS).get
    return bool(stamp == STAMP and projected == last)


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
    if refusal := migrations.too_new(db):
        return refusal
    if migrations.format_of(db) < migrations.FORMAT:
        return None
    if (version := db.execute(_VERSION).get or 0) > VERSION:
        return migrations.newer_error(f"tables of version {version}")
    stamp, projected, _ = db.execute(_PROGRESS).get
    # Tables with this release's stamp vouch for the events that they hold.
    for row in db.execute(_NEWEST_FIRST, ((projected or 0) if stamp == STAMP else 0,)):
        if found := novelty(*row):
            return migrations.newer_error(found)
    return None


def catch_up(db: apsw.Connection, *, afresh: bool = False, events: Iterable[Event] | None = None) -> None:
    """Bring the file and its tables up to date, within a write transaction.

    With `afresh`, a caller that goes through all the `events` anyway can pass them on.
    """
    if refusal := write_refusal(db):
        raise refusal
    migrations.migrate(db, "learning")
    stamp, projected, last = db.execute(_PROGRESS).get
    if afresh or projected is None or stamp != STAMP or not intact(db):
        migrations.require_undisputed(db)
        format_1.drop(db)
        db.execute("".join(f"DROP TABLE IF EXISTS {name};" for name in TABLES) + SCHEMA)
        projected = 0
    try:
        with large_cache(db), _indexing_afterwards(db) if last and not projected else nullcontext():
            evolve(db, events or _events_after(db, projected, last), horizon(db))
    except Exception:  # a fold can trip over a damaged event in any way, so name the damage if there is some
        deque(verify.audited(db, db.filename or "The log"), maxlen=0)
        raise


@contextmanager
def _indexing_afterwards(db: apsw.Connection) -> Iterator[None]:
    """An index is quicker made at once than row by row. A failure must roll the transaction back."""
    query = "SELECT name, sql FROM sqlite_schema WHERE type = 'index'"
    postponed = {name: sql for name, sql in db.execute(query) if name.startswith(_INDEXES_NO_FOLD_READS)}
    db.execute("".join(f"DROP INDEX {name};" for name in postponed))
    yield
    db.execute(";".join(postponed.values()))


@contextmanager
def large_cache(db: apsw.Connection) -> Iterator[None]:
    """Ids are random, so a replay keeps returning to every page of their indexes."""
    usual = db.pragma("cache_size")
    db.pragma("cache_size", -_CACHE)
    try:
        yield
    finally:
        db.pragma("cache_size", usual)


def _events_after(db: apsw.Connection, pos: int, last: int) -> Iterator[Event]:
    while page := select(db, "pos > ? ORDER BY pos LIMIT 2000", pos):
        yield from page
        pos = page[-1].pos
        progress.report(pos, last, "Replaying events")
