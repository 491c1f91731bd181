"""The projects and sessions that are left out, and when."""

from typing import cast

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.ignoring import Ignoring
from lorelog_projections.projects import KEYS

FOLDS = ("project.", "session.")
TABLES = {
    "ignored_projects": """
        CREATE TABLE ignored_projects (project TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER);
    """,
    "ignored_sessions": "CREATE TABLE ignored_sessions (session TEXT PRIMARY KEY) WITHOUT ROWID;",
}

_ANY = "SELECT EXISTS (SELECT 1 FROM ignored_projects) OR EXISTS (SELECT 1 FROM ignored_sessions)"


def evolve(db: apsw.Connection, event: Event) -> None:
    match event.kind:
        case "project.ignored":
            row = cast(Ignoring, event.body()).project, event.at
            db.execute("INSERT INTO ignored_projects VALUES (?, ?, NULL)", row)
        case "project.watched":
            query = "UPDATE ignored_projects SET until = ?2 WHERE project = ?1 AND until IS NULL"
            db.execute(query, (cast(Ignoring, event.body()).project, event.at))
        case "session.ignored":
            db.execute("INSERT OR IGNORE INTO ignored_sessions VALUES (?)", (event.session,))


def ever_used(db: apsw.Connection) -> bool:
    return bool(db.execute(_ANY).get)


def ignored_keys(db: apsw.Connection, project: str) -> list[str]:
    """The keys under which a project is ignored now."""
    query = f"SELECT project FROM ignored_projects WHERE until IS NULL AND project IN {KEYS}"
    return [key for (key,) in db.execute(query, (project,))]


def has_session(db: apsw.Connection, session: str) -> bool:
    """A subagent's id may begin with its parent's."""
    query = "SELECT 1 FROM ignored_sessions WHERE session IN (?, ?) LIMIT 1"
    return bool(db.execute(query, (session, session.partition("/agent-")[0])).get)


def covers(db: apsw.Connection, session: str, project: str) -> bool:
    return has_session(db, session) or bool(ignored_keys(db, project))


def past_spans(db: apsw.Connection, project: str) -> list[tuple[int, int]]:
    """From when until when a project was ignored, in milliseconds."""
    query = f"SELECT since, until FROM ignored_projects WHERE until IS NOT NULL AND project IN {KEYS}"
    return list(db.execute(query, (project,)))
