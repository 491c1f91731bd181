"""The tables of which lessons and recipes each session was given, and which of them helped."""

from typing import cast

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.lessons import Advice, Offered
from lorelog_projections.state import State

TABLES = {
    # `held` is whether the session still has it, in its present wording. `failed` is the key of the call it was for.
    "offers": """
        CREATE TABLE offers (
            session TEXT, item TEXT, held INTEGER NOT NULL, used INTEGER NOT NULL, failed TEXT, remedy TEXT NOT NULL,
            PRIMARY KEY (session, item)
        ) WITHOUT ROWID;
        CREATE INDEX offers_of_item ON offers (item) WHERE held;
    """,
    "hits": "CREATE TABLE hits (item TEXT PRIMARY KEY, hits INTEGER NOT NULL) WITHOUT ROWID;",
    "nominations": "CREATE TABLE nominations (item TEXT PRIMARY KEY) WITHOUT ROWID;",
}

LATEST_FAILURE = "SELECT tally FROM session_failures WHERE session = ? AND progress = 0 ORDER BY pos DESC LIMIT 1"
_OFFER = """
INSERT INTO offers VALUES (?1, ?2, 1, 0, ?3, ?4)
ON CONFLICT DO UPDATE SET held = 1, failed = coalesce(?3, failed), remedy = ?4
"""


def evolve(db: apsw.Connection, event: Event) -> None:
    match event.kind:
        case "advice.offered":
            offered, state = cast(Offered, event.body()), State(db)
            failed = failed_call(db, event.session) if offered.for_error else None
            for item in map(state.get, offered.items):
                if isinstance(item, Advice):
                    call = failed if item.id in offered.for_error else None
                    db.execute(_OFFER, (event.session, item.id, call, item.remedy))
        case "advice.lapsed":
            db.execute("UPDATE offers SET held = 0 WHERE session = ?", (event.session,))
        case "advice.used":
            db.execute("UPDATE offers SET used = 1 WHERE session = ? AND item = ?", (event.session, event.subject))
            db.execute("INSERT INTO hits VALUES (?, 1) ON CONFLICT DO UPDATE SET hits = hits + 1", (event.subject,))
        case "advice.nominated":
            db.execute("INSERT OR IGNORE INTO nominations VALUES (?)", (event.subject,))
        case kind if kind.startswith(("lesson.", "recipe.")):
            db.execute("UPDATE offers SET held = 0 WHERE item = ? AND held", (event.subject,))


def failed_call(db: apsw.Connection, session: str) -> str | None:
    """The key of the call behind the session's latest error."""
    return cast(str | None, db.execute(f"SELECT key FROM tallies WHERE id = ({LATEST_FAILURE})", (session,)).get)


def held_by(db: apsw.Connection, session: str) -> dict[str, str | None]:
    """What a session has been given since it was last compacted, each with the failed call that it was for."""
    return dict(db.execute("SELECT item, failed FROM offers WHERE session = ? AND held", (session,)))


def hits(db: apsw.Connection) -> dict[str, int]:
    return dict(db.execute("SELECT item, hits FROM hits"))


def is_nominated(db: apsw.Connection, item: str) -> bool:
    return bool(db.execute("SELECT 1 FROM nominations WHERE item = ?", (item,)).get)
