"""The tables of which notes each session holds, and of how often and when each note was shown."""

from collections.abc import Collection
from typing import cast

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.lessons import Offered
from lorelog_eventlog.events.notes import Uses
from lorelog_eventlog.events.reviews import Shown
from lorelog_projections.recall import as_json
from lorelog_projections.versions import hashed

USEFUL = 3  # a note that this many sessions have recalled is given to its project's sessions unasked

FOLDS = ("advice.", "session.", "note.replaced", "recall.")
TABLES = {
    # `held` is 0 once a compaction or a new wording has taken the note from the session.
    "notes_given": """
        CREATE TABLE notes_given (
            session TEXT, item TEXT, held INTEGER NOT NULL, leading INTEGER NOT NULL, PRIMARY KEY (session, item)
        ) WITHOUT ROWID;
        CREATE INDEX notes_held ON notes_given (item) WHERE held;
    """,
    "note_uses": f"""
        CREATE TABLE note_uses (item TEXT PRIMARY KEY, sessions INTEGER NOT NULL, last INTEGER NOT NULL) WITHOUT ROWID;
        CREATE INDEX useful_notes ON note_uses (sessions, last) WHERE sessions >= {USEFUL};
    """,
}

_USE = "INSERT INTO note_uses VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET sessions = sessions + ?2, last = ?3"
_WAS_GIVEN = "SELECT 1 FROM notes_given WHERE session = ? AND item = ?"
_OFFERED = "project IN (SELECT value FROM json_each(:projects)) AND offered AND coalesce(expires > :now, 1)"


def evolve(db: apsw.Connection, event: Event) -> None:
    match event.kind:
        case "advice.offered":
            _give(db, event, cast(Offered, event.body()).notes, leading=False)
        case "session.shown":
            db.execute("UPDATE notes_given SET held = 0 WHERE session = ? AND leading", (event.session,))
            _give(db, event, cast(Shown, event.body()).notes, leading=True)
        case "advice.lapsed":
            db.execute("UPDATE notes_given SET held = 0 WHERE session = ? AND NOT leading", (event.session,))
        case "note.replaced":
            db.execute("UPDATE notes_given SET held = 0 WHERE item = ? AND held", (event.subject,))
        case "recall.summarized":
            rows = [(item, *uses) for item, uses in cast(Uses, event.body()).notes.items()]
            db.executemany("REPLACE INTO note_uses VALUES (?, ?, ?)", rows)


def _give(db: apsw.Connection, event: Event, notes: Collection[str], leading: bool) -> None:
    """A session counts once for a note, and only if it recalled it."""
    given = [(event.session, item) for item in dict.fromkeys(notes)]
    db.executemany(_USE, [(pair[1], not (leading or db.execute(_WAS_GIVEN, pair).get), event.at) for pair in given])
    db.executemany("REPLACE INTO notes_given VALUES (?, ?, 1, ?)", [(*pair, leading) for pair in given])


def summary(db: apsw.Connection) -> list[NewEvent]:
    """What must outlive the events that it was counted from."""
    notes = {item: (sessions, last) for item, sessions, last in db.execute("SELECT * FROM note_uses")}
    return [NewEvent("recall.summarized", Uses(notes=notes))] if notes else []


def held_by(db: apsw.Connection, session: str) -> list[str]:
    """The notes that a session has in their present wording, the latest shown first."""
    query = (
        "SELECT item FROM notes_given CROSS JOIN note_uses USING (item) WHERE session = ? AND held ORDER BY last DESC"
    )
    return [item for (item,) in db.execute(query, (session,))]


def last_shown(db: apsw.Connection) -> dict[str, int]:
    return dict(db.execute("SELECT item, last FROM note_uses"))


def leading(db: apsw.Connection, projects: Collection[str], now: int, limit: int) -> list[str]:
    """The pinned notes, then the useful ones. A note for every project ("") leads only if it is pinned."""
    pinned = f"SELECT item FROM recall_items WHERE pinned AND {_OFFERED} ORDER BY +pos DESC LIMIT :limit"
    useful = f"""
        SELECT item FROM note_uses CROSS JOIN recall_items USING (item)
        WHERE sessions >= {USEFUL} AND NOT pinned AND project != :everywhere AND {_OFFERED}
        ORDER BY sessions DESC, last DESC LIMIT :limit
    """
    values = {"projects": as_json(list(map(hashed, projects))), "everywhere": hashed(""), "now": now, "limit": limit}
    return [item for query in (pinned, useful) for (item,) in db.execute(query, values)]
