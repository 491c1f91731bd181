"""The tables of causes. A row says when it was added, fixed and ended, so any past brief can be made again."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache, partial
from typing import cast

import apsw
import attrs

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.base import ERASED, Body
from lorelog_eventlog.events.causes import Cause, Fixed, Meeting, OfMeetings, Stepped
from lorelog_projections import jobs, projects
from lorelog_projections.cause_checks import STANDING, UNDISMISSED, Met, job_of
from lorelog_projections.history import moment
from lorelog_projections.shell_syntax import program
from lorelog_projections.versions import hashed

FOLDS = ("cause.", "work.stepped")
TABLES = {
    # `needle` and `lack` are words that a call must hold to be concerned. `item` is the Cause of a learned one.
    "meetings": """
        CREATE TABLE meetings (
            id TEXT PRIMARY KEY, pos INTEGER, at INTEGER, project TEXT, session TEXT, signature TEXT, tool TEXT,
            call TEXT, job TEXT, missing TEXT, runner TEXT, ordinary INTEGER, worked TEXT, first INTEGER,
            needle TEXT, verb TEXT, lack TEXT, item TEXT, happened INTEGER, fixed INTEGER, ended INTEGER, told INTEGER
        );
        CREATE INDEX meetings_by_project ON meetings (project, pos);
        CREATE INDEX meetings_by_session ON meetings (session);
        CREATE INDEX meetings_by_signature ON meetings (signature);
        CREATE INDEX meetings_by_needle ON meetings (needle) WHERE ended IS NULL;
        CREATE INDEX meetings_by_lack ON meetings (lack) WHERE ended IS NULL;
        CREATE INDEX meetings_by_item ON meetings (item) WHERE item != '';
    """,
    "session_steps": """
        CREATE TABLE session_steps (
            session TEXT, pos INTEGER, effect TEXT, call TEXT, imports TEXT, PRIMARY KEY (session, pos)
        ) WITHOUT ROWID;
    """,
    "dismissed_causes": """
        CREATE TABLE dismissed_causes (
            signature TEXT, item TEXT, project TEXT, pos INTEGER, PRIMARY KEY (signature, item)
        ) WITHOUT ROWID;
    """,
}

_HALF_LIFE = 20  # sessions with a failure, after which a meeting says half as much about the next session


@attrs.frozen
class KnownCause:
    """An error signature that a project has met."""

    id: str
    project: str
    signature: str
    sessions: int  # how many have met it
    failures: int
    worked: str  # the call that then worked, or ""; a line for each if it took several
    worked_first: bool  # it was run first, and then the failed call worked; otherwise it took that call's place
    missing: str  # the program or module, if that is the cause
    tool: str
    call: str  # the last that failed
    last: datetime
    session_ids: tuple[str, ...]  # the latest first
    ordinary: bool  # a red test or the like
    weight: float  # its sessions, each counting for less the longer ago it was
    meeting: str  # the id of the last


def evolve(db: apsw.Connection, event: Event) -> None:
    if event.subject:
        db.execute("DELETE FROM meetings WHERE item = ? AND item != ''", (event.subject,))
        db.execute("DELETE FROM dismissed_causes WHERE item = ?", (event.subject,))
    if isinstance(cause := event.body(), Cause):
        for meeting in cause.meetings:
            _add(db, meeting, meeting.met_by, event.pos, event.at, event.subject)
        if cause.dismissed:
            row = cause.signature, event.subject, cause.project, event.pos
            db.execute("INSERT INTO dismissed_causes VALUES (?, ?, ?, ?)", row)
    else:
        fold(db, event.kind, cause, event.session, event.pos, event.at)


def fold(db: apsw.Connection, kind: str, body: Body | None, session: str, pos: int, at: int) -> None:
    """Take in what a session's call has shown."""
    if isinstance(body, Meeting):
        _add(db, body, session, pos, at)
    elif isinstance(body, Stepped):
        row = session, pos, body.effect, body.call, body.imports
        db.execute("INSERT INTO session_steps VALUES (?, ?, ?, ?, ?)", row)
    elif isinstance(body, Fixed):
        rows = [(body.worked, body.first, pos, meeting) for meeting in body.meetings if ERASED not in body.worked]
        db.executemany("UPDATE meetings SET worked = ?, first = ?, fixed = ? WHERE id = ?", rows)
    elif isinstance(body, OfMeetings):
        column = "ended" if kind == "cause.disproved" else "told"
        db.executemany(f"UPDATE meetings SET {column} = ? WHERE id = ?", [(pos, each) for each in body.meetings])


def _add(db: apsw.Connection, met: Meeting, session: str, pos: int, at: int, item: str = "") -> None:
    if met.signature == ERASED:  # as when its session was forgotten
        return
    worked = "" if ERASED in met.worked else met.worked
    needle, verb = (_word(program(job)), jobs.verb(job)) if (job := job_of(met.job)) else (met.tool, "")
    row = Met(
        met.id, pos, at, met.project, session, met.signature, met.tool, met.call, met.job, met.missing, met.runner,
        met.ordinary, worked, met.first, needle, verb,
    )  # fmt: skip
    more = _word(met.missing), item, met.when or at, pos if worked else None, None, None
    db.execute(f"REPLACE INTO meetings VALUES ({', '.join('?' * (len(row) + len(more)))})", (*row, *more))


def _word(name: str) -> str:
    return next(iter(re.findall(r"[\w+-]+", name)), "")


def known(
    db: apsw.Connection, project: str | None, since: int, pos: int, signature: str | None = None, limit: int = -1
) -> list[KnownCause]:
    """The causes that stood at a position and had been met since a time, those most likely to come again first.

    `limit` is how many of the latest meetings are read.
    """
    fields = (
        ", ".join(Met._fields).replace(" at,", " happened,").replace("worked", f"iif(fixed <= {pos:d}, worked, '')")
    )
    wanted = "? IS NULL" if signature is None else "signature = ?"
    query = f"""
        SELECT {fields}, at FROM meetings WHERE {projects.within(project)} AND {wanted} AND pos <= {pos:d}
        AND coalesce(ended > {pos:d}, 1) AND {UNDISMISSED.format(pos=pos)} ORDER BY happened DESC, pos DESC LIMIT ?
    """
    groups: dict[tuple[str, str], list[Met]] = {}
    ages: dict[str, dict[str, int]] = {}
    fresh, main_key = set(), cache(partial(projects.main_key, db))
    for *row, at in db.execute(query, (project, signature, limit)).fetchall():
        met = Met(*row)
        main = main_key(met.project)
        groups.setdefault((main, met.signature), []).append(met)
        ages.setdefault(main, {}).setdefault(met.session, len(ages[main]))
        if cast(int, at) > since:
            fresh.add((main, met.signature))
    causes = [_cause(key[0], meetings, ages[key[0]]) for key, meetings in groups.items() if key in fresh]
    return sorted(causes, key=_urgency, reverse=True)


def _urgency(cause: KnownCause) -> float:
    """Most errors come only once, so the first session counts for half. What is missing will be stopped for anyway."""
    return cause.weight * (1 - 0.5 / cause.sessions) * (0.6 if cause.missing else 1)


def _cause(project: str, meetings: list[Met], ages: dict[str, int]) -> KnownCause:
    last, fix, sessions = meetings[0], best_fix(meetings), tuple(dict.fromkeys(met.session for met in meetings))
    return KnownCause(
        id=f"{hashed(f'{project} {last.signature}') % 16**12:012x}",
        project=project,
        signature=last.signature,
        sessions=len(sessions),
        failures=len(meetings),
        worked=fix.worked if fix else "",
        worked_first=bool(fix and fix.first),
        missing=last.missing,
        tool=last.tool,
        call=last.call,
        last=moment(last.at),
        session_ids=sessions,
        ordinary=all(met.ordinary for met in meetings),
        weight=sum(0.5 ** (ages[session] / _HALF_LIFE) for session in sessions),
        meeting=last.id,
    )


def last_meeting(db: apsw.Connection, project: str | None, since: int, signature: str) -> str:
    """The id of a standing cause's latest meeting since a time, or ""."""
    query = f"""
        SELECT id FROM meetings WHERE signature = ? AND {projects.within(project)} AND at > ? AND {STANDING}
        ORDER BY happened DESC, pos DESC LIMIT 1
    """
    return db.execute(query, (signature, project, since)).get or ""


def of_meeting(db: apsw.Connection, meeting: str, pos: int) -> list[KnownCause]:
    """A meeting's cause as it stood at a position; none if the meeting is gone."""
    found = db.execute("SELECT project, signature FROM meetings WHERE id = ?", (meeting,)).get
    return known(db, found[0], 0, pos, found[1]) if found else []


def best_fix(latest_first: Iterable[Met]) -> Met | None:
    """The latest of the kind of fix that most sessions came to."""
    fixes = [(met.worked.partition(" ")[0], met) for met in latest_first if met.worked]
    votes = Counter(kind for kind, _ in {(kind, met.session) for kind, met in fixes})
    return max(fixes, key=lambda fix: votes[fix[0]])[1] if fixes else None


def signature_of(db: apsw.Connection, meeting: str) -> str:
    """Of a meeting that a `call.warned` names; "" if it is gone."""
    return db.execute("SELECT signature FROM meetings WHERE id = ?", (meeting,)).get or ""


def untold(db: apsw.Connection, session: str) -> dict[str, str]:
    """The signatures of the session's latest failures, by meeting, that it has neither mended nor been told about."""
    query = """
        SELECT id, signature FROM meetings WHERE session = ?1 AND item = '' AND coalesce(told, fixed, ended) IS NULL
        AND pos > (SELECT coalesce(max(pos), 0) FROM session_steps WHERE session = ?1) ORDER BY pos DESC LIMIT 3
    """
    return dict(db.execute(query, (session,)))


def meetings(db: apsw.Connection) -> dict[tuple[str, str], list[Meeting]]:
    """Those that stand, by project and signature, as a learned cause holds them."""
    groups: dict[tuple[str, str], list[Meeting]] = {}
    for row in db.execute(f"SELECT {', '.join(Met._fields)} FROM meetings WHERE ended IS NULL ORDER BY pos"):
        fields = Met(*row)._asdict()
        fields |= {"met_by": fields.pop("session"), "when": fields.pop("at")}
        fields |= {name: bool(fields[name]) for name in ("ordinary", "first")}
        del fields["pos"], fields["needle"], fields["verb"]
        groups.setdefault((fields["project"], fields["signature"]), []).append(Meeting(**fields))
    return groups


def is_known(db: apsw.Connection) -> Callable[[Meeting], bool]:
    """A test for a meeting from a transcript: was its session watched, was it learned before, or is it dismissed?"""
    watched = {session for (session,) in db.execute("SELECT DISTINCT session FROM meetings WHERE item = ''")}
    learned = set(db.execute("SELECT session, signature FROM meetings WHERE item != ''"))
    rows = db.execute("SELECT project, signature FROM dismissed_causes").fetchall()
    dismissed = {(projects.main_key(db, str(project)), signature) for project, signature in rows}
    return lambda met: (
        met.met_by in watched or (met.met_by, met.signature) in learned or (met.project, met.signature) in dismissed
    )
