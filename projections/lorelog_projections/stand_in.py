"""Private copies to read from, when learning.db itself cannot be brought up to date, or not in time."""

import apsw

from lorelog_eventlog.events import KINDS
from lorelog_eventlog.log import insert_rows, select
from lorelog_projections import tables

_ESSENTIAL = ", ".join(f"'{kind}'" for kind in KINDS if kind.startswith(("memory.", "rule.", "project.")))
_LATEST = f"SELECT max(pos) FROM events WHERE kind IN ({_ESSENTIAL}) AND NOT received GROUP BY subject"


def copy_of(db: apsw.Connection) -> apsw.Connection:
    """SQLite spills it to a nameless file once it outgrows the cache."""
    copy = apsw.Connection("")
    copy.pragma("page_size", db.pragma("page_size"))
    with copy.backup("main", db, "main") as backup:
        backup.step()
    return copy


def whole(db: apsw.Connection) -> apsw.Connection:
    with (copy := copy_of(db)):
        tables.catch_up(copy)
    return copy


def essential(db: apsw.Connection, schema: str) -> apsw.Connection:
    """Only the present entries and rules, which are quick to find however long the log is."""
    copy = apsw.Connection(":memory:")
    events = select(db, f"pos IN ({_LATEST}) ORDER BY pos")
    with copy:
        copy.execute(schema).fetchall()
        insert_rows(copy, events)
        tables.evolve(copy, events)
    return copy
