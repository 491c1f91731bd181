"""The tables of errors and rules."""

from typing import cast

import apsw
import attrs

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.base import ERASED, NewEvent
from lorelog_eventlog.events.expiries import StopTotals
from lorelog_eventlog.events.rules import Call, Ceased, Occurred, Progressed, Rule
from lorelog_projections import advice, calls
from lorelog_projections.projects import KEYS, keys
from lorelog_projections.shell_match import named
from lorelog_projections.shell_syntax import program
from lorelog_projections.versions import ended_by, hashed

DAY = 86_400_000
MAX_DAYS = 365  # no setting lets an error count for longer, so older tallies are dropped
MAX_EVIDENCE = 10

FOLDS = ("error.", "work.", "call.", "rule.")
TABLES = {
    # One cause, for one call, in one project, since that call last succeeded.
    "tallies": """
        CREATE TABLE tallies (
            id INTEGER PRIMARY KEY, key TEXT NOT NULL, project TEXT NOT NULL, tool TEXT NOT NULL,
            arguments TEXT NOT NULL, cause TEXT NOT NULL, sample TEXT NOT NULL, count INTEGER NOT NULL,
            at INTEGER NOT NULL, evidence TEXT NOT NULL
        );
        CREATE INDEX tallies_by_call ON tallies (key, project);
        CREATE INDEX tallies_by_time ON tallies (at);
    """,
    # A tally as one session has met it.
    "session_failures": """
        CREATE TABLE session_failures (
            tally INTEGER, session TEXT, progress INTEGER NOT NULL, pos INTEGER NOT NULL, PRIMARY KEY (tally, session)
        ) WITHOUT ROWID;
        CREATE INDEX failures_of_session ON session_failures (session, progress, pos);
    """,
    "call_ids": "CREATE TABLE call_ids (hash INTEGER PRIMARY KEY);",
    # A NULL project is everywhere. A denied call never runs, so it cannot show that its rule is still needed.
    "rules": """
        CREATE TABLE rules (
            id TEXT PRIMARY KEY, key TEXT NOT NULL, project TEXT, enabled INTEGER NOT NULL, stops INTEGER NOT NULL,
            used INTEGER NOT NULL, renewed INTEGER NOT NULL
        ) WITHOUT ROWID;
        CREATE INDEX rules_by_call ON rules (key);
    """,
    # The rules that match a shell command by its words. `program` is the first that it runs.
    "command_rules": """
        CREATE TABLE command_rules (id TEXT PRIMARY KEY, program TEXT NOT NULL, command TEXT NOT NULL) WITHOUT ROWID;
    """,
    "warnings": """
        CREATE TABLE warnings (rule TEXT, session TEXT, at INTEGER NOT NULL, PRIMARY KEY (rule, session)) WITHOUT ROWID;
    """,
}

_OF_CALL = f"key = ? AND tool = ? AND arguments = ? AND coalesce(project IN {KEYS}, 1)"
# REPLACE would do for both, but SQLite then copies each page first, in case it has to take the statement back.
_NEW_TALLY = "INSERT INTO tallies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_RECOUNT = "UPDATE tallies SET project = ?3, sample = ?7, count = ?8, at = ?9, evidence = ?10 WHERE id = ?1"


@attrs.frozen
class Tally:
    """How often one call has failed with one cause in one project since it last succeeded."""

    project: str
    tool: str
    arguments: str
    cause: str
    sample: str
    count: int
    at: int  # when it last counted
    evidence: tuple[str, ...]  # the changes that recorded its last occurrences


@attrs.frozen
class Usage:
    stops: int = 0
    used: int = 0  # the position of its last event, which orders rules for eviction
    renewed: int = 0  # the time from which it expires


def evolve(db: apsw.Connection, event: Event) -> None:
    match event.kind.partition("."):
        case "error", _, "occurred":
            if (error := cast(Occurred, event.body())).call.tool != ERASED:  # its session was forgotten
                _count(db, event, error)
        case "error", _, "ceased":
            ceased = cast(Ceased, event.body())
            _reset(db, _OF_CALL, *_of_call(ceased.call, ceased.project))
        case "work", _, "progressed":
            progress = calls.EDITS if cast(Progressed, event.body()).edited else calls.OTHER_CALLS
            query = "UPDATE session_failures SET progress = ?1 WHERE session = ?2 AND progress < ?1"
            db.execute(query, (progress, event.session))
        case "call", _, "warned":
            query = "UPDATE rules SET stops = stops + 1, used = ?, renewed = ? WHERE id = ?"
            db.execute(query, (event.pos, event.at, event.subject))
            db.execute("REPLACE INTO warnings VALUES (?, ?, ?)", (event.subject, event.session, event.at))
        case "call", _, "denied":
            db.execute("UPDATE rules SET stops = stops + 1, used = ? WHERE id = ?", (event.pos, event.subject))
        case "call", _, "summarized":
            rows = [(*usage, rule) for rule, usage in cast(StopTotals, event.body()).rules.items()]
            db.executemany("UPDATE rules SET stops = ?, used = ?, renewed = ? WHERE id = ?", rows)
        case "rule", _, _:
            _track(db, event)


def summary(db: apsw.Connection) -> list[NewEvent]:
    rows = db.execute("SELECT id, stops, used, renewed FROM rules")
    totals = StopTotals(rules={rule: (stops, used, renewed) for rule, stops, used, renewed in rows})
    return [NewEvent("call.summarized", totals)] if totals.rules else []


def cited(db: apsw.Connection) -> list[str]:
    """The errors that any rule was made from."""
    query = """
        SELECT value FROM item_versions v CROSS JOIN events e USING (pos), json_each(e.facts, '$.evidence')
        WHERE v.noun = 'rule'
    """
    return [change for (change,) in db.execute(query)]


def _count(db: apsw.Connection, event: Event, error: Occurred) -> None:
    call, tally_id, at = error.call, _tally_id(db, error.call, error.project, error.cause), error.when or event.at
    key = key_of(call)
    _reset(db, "at < ?", event.at - MAX_DAYS * DAY)
    if not error.retest:
        earlier = db.execute("SELECT evidence FROM tallies WHERE id = ?", (tally_id,)).get
        evidence = " ".join([*(earlier or "").split(), event.change][-min(error.count, MAX_EVIDENCE) :])
        row = tally_id, key, error.project, call.tool, call.arguments, error.cause, error.sample
        db.execute(_NEW_TALLY if earlier is None else _RECOUNT, (*row, error.count, at, evidence))
    if not error.when:
        db.execute("REPLACE INTO session_failures VALUES (?, ?, 0, ?)", (tally_id, event.session, event.pos))
        query = f"UPDATE rules SET used = ?, renewed = ? WHERE key = ? AND coalesce(project IN {KEYS}, 1)"
        db.execute(query, (event.pos, at, key, error.project))
    if error.call_id:
        db.execute("INSERT OR IGNORE INTO call_ids VALUES (?)", (hashed(f"{event.session}\n{error.call_id}"),))


def _track(db: apsw.Connection, event: Event) -> None:
    db.execute("DELETE FROM command_rules WHERE id = ?", (event.subject,))
    if isinstance(rule := event.body(), Rule):
        for first in named(rule.command)[:1]:
            db.execute("INSERT INTO command_rules VALUES (?, ?, ?)", (event.subject, program(first), rule.command))
        query = """
            INSERT INTO rules VALUES (?1, ?2, ?3, ?4, 0, ?5, ?6)
            ON CONFLICT DO UPDATE SET key = ?2, project = ?3, enabled = ?4, used = ?5, renewed = ?6
        """
        db.execute(query, (event.subject, key_of(rule.call), _reach(rule), rule.enabled, event.pos, event.at))
    elif isinstance(ended := ended_by(db, event), Rule):
        db.execute("DELETE FROM rules WHERE id = ?; DELETE FROM warnings WHERE rule = ?", (ended.id, ended.id))
        _reset(db, _OF_CALL, *_of_call(ended.call, _reach(ended)))  # or the very next failure would bring it back


def _reset(db: apsw.Connection, where: str, *values: str | int | None) -> None:
    if gone := db.execute(f"SELECT id FROM tallies WHERE {where}", values).fetchall():
        db.executemany("DELETE FROM tallies WHERE id = ?", gone)
        db.executemany("DELETE FROM session_failures WHERE tally = ?", gone)


def _reach(rule: Rule) -> str | None:
    return None if rule.everywhere else rule.project


def _of_call(call: Call, project: str | None) -> tuple[str, str, str, str | None]:
    return key_of(call), call.tool, call.arguments, project


def _tally_id(db: apsw.Connection, call: Call, project: str, cause: str) -> int:
    """A count that began under another of the project's keys goes on."""
    query = "SELECT -count, id, project FROM tallies WHERE key = ? AND tool = ? AND arguments = ? AND cause = ?"
    begun = list(db.execute(query, (key_of(call), call.tool, call.arguments, cause)))
    if any(key != project for _, _, key in begun):
        ours = keys(db, project)
        begun = [row for row in begun if row[2] in ours]
    return int(min(begun)[1]) if begun else hashed("\n".join((call.tool, call.arguments, call.check, project, cause)))


def key_of(call: Call) -> str:
    return call.check or calls.key(call.tool, call.arguments)


def _tallies(db: apsw.Connection, where: str, *values: str | int | None) -> list[Tally]:
    query = f"SELECT project, tool, arguments, cause, sample, count, at, evidence FROM tallies WHERE {where}"
    return [Tally(*row[:7], evidence=tuple(row[7].split())) for row in db.execute(query, values)]  # type: ignore[misc]


def tally(db: apsw.Connection, call: Call, project: str, cause: str) -> Tally | None:
    return next(iter(_tallies(db, "id = ?", _tally_id(db, call, project, cause))), None)


def recent(db: apsw.Connection, since: int, limit: int) -> list[Tally]:
    return _tallies(db, "at >= ? ORDER BY at DESC LIMIT ?", since, limit)


def latest_error(db: apsw.Connection, session: str) -> Tally | None:
    """The session's last failure, until a call succeeds."""
    return next(iter(_tallies(db, f"id = ({advice.LATEST_FAILURE})", session)), None)


def progress_since(db: apsw.Connection, session: str, call: Call, project: str, cause: str) -> int:
    """How much has succeeded in a session since it last met this error."""
    query = "SELECT progress FROM session_failures WHERE tally = ? AND session = ?"
    return db.execute(query, (_tally_id(db, call, project, cause), session)).get or 0


def is_counted(db: apsw.Connection, session: str, call_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM call_ids WHERE hash = ?", (hashed(f"{session}\n{call_id}"),)).get)


def usage(db: apsw.Connection, rule: str) -> Usage:
    return Usage(*db.execute("SELECT stops, used, renewed FROM rules WHERE id = ?", (rule,)).get or ())


def warned_at(db: apsw.Connection, rule: str, session: str) -> int | None:
    return cast(int | None, db.execute("SELECT at FROM warnings WHERE rule = ? AND session = ?", (rule, session)).get)
