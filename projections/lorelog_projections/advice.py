"""The tables of which lessons and recipes each session was given, and which of them helped."""

from typing import TypeVar, cast

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.base import NewEvent, fold_text
from lorelog_eventlog.events.expiries import AdviceTotals
from lorelog_eventlog.events.lessons import Advice, Offered
from lorelog_projections.state import State
from lorelog_projections.versions import at, hashed

A = TypeVar("A", bound=Advice)

FOLDS = ("advice.", "lesson.", "recipe.")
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
    # Of each live lesson and recipe, so that a new one need not be compared with them all.
    "remedies": """
        CREATE TABLE remedies (item TEXT PRIMARY KEY, remedy INTEGER NOT NULL, by_agent INTEGER NOT NULL) WITHOUT ROWID;
        CREATE INDEX remedies_by_text ON remedies (remedy);
        CREATE INDEX remedies_by_agent ON remedies (item) WHERE by_agent;
    """,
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
            offered = cast(Offered, event.body())
            failed = failed_call(db, event.session) if offered.for_error else None
            for item in (at(db, each, event.pos) for each in offered.items):
                if isinstance(item, Advice):
                    call = failed if item.id in offered.for_error else None
                    db.execute(_OFFER, (event.session, item.id, call, item.remedy))
        case "advice.lapsed":
            db.execute("UPDATE offers SET held = 0 WHERE session = ?", (event.session,))
        case "advice.used":
            db.execute("UPDATE offers SET used = 1 WHERE session = ? AND item = ?", (event.session, event.subject))
            db.execute("INSERT INTO hits VALUES (?, 1) ON CONFLICT DO UPDATE SET hits = hits + 1", (event.subject,))
        case "advice.summarized":
            totals = cast(AdviceTotals, event.body())
            db.executemany("REPLACE INTO hits VALUES (?, ?)", totals.hits.items())
            db.executemany("REPLACE INTO nominations VALUES (?)", [(item,) for item in totals.nominated])
        case "advice.nominated":
            db.execute("INSERT OR IGNORE INTO nominations VALUES (?)", (event.subject,))
        case kind if kind.startswith(("lesson.", "recipe.")):
            db.execute("UPDATE offers SET held = 0 WHERE item = ? AND held", (event.subject,))
            db.execute("DELETE FROM remedies WHERE item = ?", (event.subject,))
            if isinstance(written := event.body(), Advice):
                row = event.subject, hashed(fold_text(written.remedy)), written.by_agent
                db.execute("INSERT INTO remedies VALUES (?, ?, ?)", row)


def summary(db: apsw.Connection) -> list[NewEvent]:
    totals = AdviceTotals(hits=hits(db), nominated=tuple(item for (item,) in db.execute("SELECT * FROM nominations")))
    return [NewEvent("advice.summarized", totals)] if totals.hits or totals.nominated else []


def with_remedy(state: State, kind: type[A], remedy: str) -> list[A]:
    """The live ones whose remedy differs from this only in letter case, spacing or closing punctuation."""
    where = "v.pos IN (SELECT pos FROM remedies CROSS JOIN item_versions USING (item) WHERE remedy = ?)"
    remedy = fold_text(remedy)
    return [item for item in state.among(kind, where, hashed(remedy)) if fold_text(item.remedy) == remedy]


def unconfirmed(db: apsw.Connection) -> int:
    """How many the agent has recorded that no person has vouched for."""
    return int(db.execute("SELECT count(*) FROM remedies WHERE by_agent").get)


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
