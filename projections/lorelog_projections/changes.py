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
    "change_kinds": """
        CREATE TABLE change_kinds (kind TEXT, first INTEGER, PRIMARY KEY (kind, first)) WITHOUT ROWID;
    """,
    "undos": """
        CREATE TABLE undos (pos INTEGER PRIMARY KEY, undone TEXT NOT NULL, change TEXT NOT NULL);
        CREATE INDEX undos_of_change ON undos (undone);
    """,
}

_NOTE_CHANGE = """
INSERT INTO change_spans VALUES (?1, ?1, ?2, ?3, ?4, ?5, ?6, ?7)
ON CONFLICT (id) DO UPDATE SET last = ?1, routine = routine AND ?7 RETURNING first
"""


def evolve(db: apsw.Connection, event: Event) -> None:
    row = event.pos, event.change, event.at, event.actor, event.session, event.cause, KINDS[event.kind].ROUTINE
    first = db.execute(_NOTE_CHANGE, row).get
    noun = event.kind.partition(".")[0]
    db.execute("INSERT OR IGNORE INTO change_kinds VALUES (?1, ?3), (?2, ?3)", (event.kind, noun, first))
    if event.kind == "change.undone" and not cast(Undone, event.body()).partly:
        db.execute("INSERT INTO undos VALUES (?, ?, ?)", (event.pos, event.subject, event.change))


def drop(db: apsw.Connection, positions: list[int]) -> None:
    """Take out the changes whose events, at these positions, have been deleted."""
    for table in ("change_spans", "change_kinds"):
        db.execute(f"DELETE FROM {table} WHERE first IN (SELECT value FROM json_each(?))", (str(positions),))


def latest(db: apsw.Connection, kind: str) -> int:
    """Where the last change with a kind (`lesson.added`) or a noun (`lesson`) begins; 0 if there is none."""
    return int(db.execute("SELECT coalesce(max(first), 0) FROM change_kinds WHERE kind = ?", (kind,)).get)


def has(db: apsw.Connection, change: str, kind: str) -> bool:
    query = "SELECT 1 FROM change_spans JOIN change_kinds USING (first) WHERE id = ? AND kind = ?"
    return bool(db.execute(query, (change, kind)).get)


def is_undo(db: apsw.Connection, change: str) -> bool:
    return has(db, change, "change.undone")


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
