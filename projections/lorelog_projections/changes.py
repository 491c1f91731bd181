"""The tables that group events into changes and make them quick to find."""

from typing import cast

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events import KINDS
from lorelog_eventlog.events.undo import Undone

TABLES = {
    "change_spans": """
        CREATE TABLE change_spans (
            first INTEGER PRIMARY KEY, last INTEGER NOT NULL, id TEXT NOT NULL UNIQUE, at INTEGER NOT NULL,
            actor TEXT NOT NULL, session TEXT NOT NULL, cause TEXT NOT NULL, routine INTEGER NOT NULL
        );
        CREATE INDEX changes_that_matter ON change_spans (first) WHERE NOT routine;
        CREATE INDEX changes_by_time ON change_spans (at) WHERE NOT routine;
        CREATE INDEX changes_by_actor ON change_spans (actor) WHERE NOT routine;
        CREATE INDEX changes_by_session ON change_spans (session) WHERE NOT routine AND session != '';
        CREATE INDEX changes_by_cause ON change_spans (cause) WHERE cause != '';
    """,
    # The times of the changes that matter, by stretch of the log. A clock can go back, so time alone orders nothing.
    "change_times": """
        CREATE TABLE change_times (stretch INTEGER PRIMARY KEY, earliest INTEGER NOT NULL, latest INTEGER NOT NULL);
    """,
    "change_kinds": """
        CREATE TABLE change_kinds (kind TEXT, first INTEGER, PRIMARY KEY (kind, first)) WITHOUT ROWID;
    """,
    "undos": """
        CREATE TABLE undos (pos INTEGER PRIMARY KEY, undone TEXT NOT NULL, change TEXT NOT NULL);
        CREATE INDEX undos_of_change ON undos (undone);
    """,
}

_STRETCH = 512  # positions
_FOLD = f"""
INSERT INTO change_spans
SELECT pos, pos, change, at, actor, session, cause, instr(:routine, ' ' || kind || ' ') > 0
FROM events WHERE pos BETWEEN :first AND :last AND NOT received
ON CONFLICT (id) DO UPDATE SET last = excluded.last, routine = routine AND excluded.routine;

INSERT OR IGNORE INTO change_kinds
SELECT iif(whole, kind, substr(kind, 1, instr(kind, '.') - 1)), first
FROM events e CROSS JOIN change_spans c ON c.id = e.change CROSS JOIN (SELECT 0 AS whole UNION ALL SELECT 1)
WHERE pos BETWEEN :first AND :last AND NOT received;

INSERT INTO change_times SELECT first / {_STRETCH}, at, at FROM change_spans
WHERE NOT routine AND first >= (SELECT first FROM change_spans WHERE id = :change)
ON CONFLICT DO UPDATE SET earliest = min(earliest, excluded.earliest), latest = max(latest, excluded.latest);
"""


def evolve(db: apsw.Connection, events: list[Event]) -> None:
    """The events are all of this store's own in a span of the log."""
    routine = "".join(f" {kind} " for kind in {event.kind for event in events} if KINDS[kind].ROUTINE)
    db.execute(_FOLD, {"first": events[0].pos, "last": events[-1].pos, "change": events[0].change, "routine": routine})
    for event in events:
        if event.kind == "change.undone" and not cast(Undone, event.body()).partly:
            db.execute("INSERT INTO undos VALUES (?, ?, ?)", (event.pos, event.subject, event.change))


def drop(db: apsw.Connection, positions: list[int]) -> None:
    """Take out the changes whose events, at these positions, have been deleted."""
    for table in ("change_spans", "change_kinds"):
        db.execute(f"DELETE FROM {table} WHERE first IN (SELECT value FROM json_each(?))", (str(positions),))


def span_of(db: apsw.Connection, since: int | None, until: int | None) -> tuple[int, int]:
    """Two positions between which all the changes that matter from a period begin."""
    query = """
        SELECT coalesce(min(stretch), 0), coalesce(max(stretch) + 1, 0) FROM change_times
        WHERE coalesce(latest >= ?, 1) AND coalesce(earliest <= ?, 1)
    """
    first, end = db.execute(query, (since, until)).get
    return first * _STRETCH, end * _STRETCH - 1


def latest(db: apsw.Connection, kind: str) -> int:
    """Where the last change with a kind (`lesson.added`) or a noun (`lesson`) begins; 0 if there is none."""
    return int(db.execute("SELECT coalesce(max(first), 0) FROM change_kinds WHERE kind = ?", (kind,)).get)


def has(db: apsw.Connection, change: str, kind: str) -> bool:
    query = "SELECT 1 FROM change_spans JOIN change_kinds USING (first) WHERE id = ? AND kind = ?"
    return bool(db.execute(query, (change, kind)).get)


def is_undo(db: apsw.Connection, change: str) -> bool:
    return has(db, change, "change.undone")


def undos_from(db: apsw.Connection, change: str) -> set[str]:
    """Those that are undos, among a change and all that came after it."""
    query = """
        SELECT id FROM change_kinds CROSS JOIN change_spans USING (first)
        WHERE kind = 'change.undone' AND first >= (SELECT first FROM change_spans WHERE id = ?)
    """
    return {undo for (undo,) in db.execute(query, (change,))}


def undone_by(db: apsw.Connection, change: str, pos: int) -> str:
    """The undo that was in force against a change at a position, or "". Undoing an undo lifts it."""
    query = """
        WITH RECURSIVE against (pos, undone, change) AS (
            SELECT pos, undone, change FROM undos WHERE undone = ?1 AND pos <= ?2
            UNION SELECT u.pos, u.undone, u.change FROM against JOIN undos u ON u.undone = against.change
            WHERE u.pos <= ?2
        ) SELECT undone, change FROM against ORDER BY pos DESC
    """
    in_force: dict[str, str] = {}
    for undone, undo in db.execute(query, (change, pos)):
        if undo not in in_force:
            in_force.setdefault(undone, undo)
    return in_force.get(change, "")
