"""The tables of sessions and review jobs."""

from typing import cast

import apsw
import attrs

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.reviews import Called, Finished, Job
from lorelog_eventlog.log import select

FOLDS = ("advice.", "call.", "review.", "session.")
TABLES = {
    "session_marks": """
        CREATE TABLE session_marks (pos INTEGER PRIMARY KEY, session TEXT NOT NULL, kind TEXT NOT NULL);
        CREATE INDEX marks_of_session ON session_marks (session, kind);
    """,
    "review_jobs": """
        CREATE TABLE review_jobs (job TEXT PRIMARY KEY, pos INTEGER NOT NULL, failures INTEGER NOT NULL) WITHOUT ROWID;
    """,
    "review_spans": """
        CREATE TABLE review_spans (
            session TEXT, first INTEGER, last INTEGER, PRIMARY KEY (session, first, last)
        ) WITHOUT ROWID;
    """,
    "review_calls": """
        CREATE TABLE review_calls (
            at INTEGER, pos INTEGER, tokens INTEGER NOT NULL, estimated INTEGER NOT NULL, PRIMARY KEY (at, pos)
        ) WITHOUT ROWID;
    """,
}

# The events by which a session is given items.
_SHOWING = ("session.shown", "session.reshown", "session.listed", "advice.offered")
_GIVING = (*_SHOWING, "call.warned", "call.denied")
_MARKS = frozenset((*_GIVING, "session.told", "session.checked", "advice.lapsed"))


@attrs.frozen
class Queued:
    job: Job
    session: str
    at: int
    change: str
    failures: int


def evolve(db: apsw.Connection, event: Event) -> None:
    match event.kind:
        case kind if kind in _MARKS:
            db.execute("INSERT INTO session_marks VALUES (?, ?, ?)", (event.pos, event.session, event.kind))
        case "review.queued":
            db.execute("REPLACE INTO review_jobs VALUES (?, ?, 0)", (event.subject, event.pos))
        case "review.failed":
            db.execute("UPDATE review_jobs SET failures = failures + 1 WHERE job = ?", (event.subject,))
        case "review.finished" | "review.expired":
            db.execute("DELETE FROM review_jobs WHERE job = ?", (event.subject,))
            if isinstance(body := event.body(), Finished) and body.seqs:
                span = event.session, min(body.seqs), max(body.seqs)
                db.execute("REPLACE INTO review_spans VALUES (?, ?, ?)", span)
        case "review.called":
            called = cast(Called, event.body())
            row = event.at, event.pos, called.tokens, called.estimated
            db.execute("INSERT INTO review_calls VALUES (?, ?, ?, ?)", row)


def spent(db: apsw.Connection, since: int) -> tuple[int, int, bool]:
    """The calls and tokens since a time, and whether any of those were estimated."""
    query = "SELECT count(*), total(tokens), total(estimated) FROM review_calls WHERE at > ?"
    calls, tokens, estimated = db.execute(query, (since,)).get
    return calls, int(tokens), bool(estimated)


def covered(db: apsw.Connection, session: str) -> list[tuple[int, int]]:
    """The spans of a session's seqs that were reviewed or are queued, each with both its ends."""
    read = db.execute("SELECT first, last FROM review_spans WHERE session = ?", (session,))
    return [*read, *((queued.job.first, queued.job.last) for queued in queue(db, session))]


def unchecked(db: apsw.Connection, session: str, since: int) -> list[str]:
    """The changes that a session's agent has made since a time, and since its last `session.checked`."""
    query = """
        SELECT id FROM change_spans INDEXED BY changes_by_session
        WHERE session = ?1 AND session != '' AND NOT routine AND actor = 'agent' AND at > ?2
          AND first > (SELECT coalesce(max(pos), 0) FROM session_marks WHERE session = ?1 AND kind = 'session.checked')
        ORDER BY first
    """
    return [change for (change,) in db.execute(query, (session, since))]


def cited(db: apsw.Connection) -> list[str]:
    """What a session was shown before it learned something, which is how a bad entry is traced. No repeats."""
    query = f"""
        SELECT shown.id FROM change_kinds k CROSS JOIN change_spans shown USING (first)
        CROSS JOIN events e ON e.pos = k.first WHERE k.kind IN {_SHOWING}
        AND NOT (e.facts ->> 'items' IS '[]' AND e.facts ->> 'notes' IS NULL) AND EXISTS (
            SELECT 1 FROM change_spans c WHERE c.session = shown.session AND c.session != '' AND NOT c.routine
            AND c.first > shown.first AND +c.actor IN ('agent', 'review')
        )
    """
    return [change for (change,) in db.execute(query)]


def last_mark(db: apsw.Connection, session: str, kind: str) -> Event | None:
    """A session's latest event of a kind that `session_marks` holds."""
    where = "pos = (SELECT max(pos) FROM session_marks WHERE session = ? AND kind = ?)"
    return next(iter(select(db, where, session, kind)), None)


def marks(db: apsw.Connection, session: str, kind: str = "") -> list[Event]:
    """A session's marks, of one kind or of all, oldest first."""
    where = "pos IN (SELECT pos FROM session_marks WHERE session = ?1 AND ?2 IN ('', kind)) ORDER BY pos"
    return select(db, where, session, kind)


def renderings(db: apsw.Connection, shown: Event) -> list[Event]:
    """A `session.shown`, and each `session.reshown` of the same prompt."""
    where = "pos IN (SELECT first FROM change_spans WHERE cause = ? AND cause != '') AND +kind = 'session.reshown'"
    return [shown, *select(db, f"{where} ORDER BY pos", shown.change)]


def showings(db: apsw.Connection, item: str, change: str = "") -> list[Event]:
    """The events by which sessions may have got an item; with `change`, only as that change wrote it.

    An entry or skill may be in the prompt of each session that starts while it is live, and a cause in any event.
    All else is given by id.
    """
    where = f"""pos IN (
        SELECT e.pos FROM item_versions v CROSS JOIN events a ON a.pos = v.author
        CROSS JOIN change_kinds k CROSS JOIN change_spans c ON c.first = k.first CROSS JOIN events e
        WHERE v.item = ?1 AND ?2 IN ('', a.change) AND k.first BETWEEN v.pos AND coalesce(v.until, 1 << 62)
          AND k.kind IN {_GIVING} AND k.kind != 'session.reshown'
          AND e.pos BETWEEN c.first AND c.last AND +e.kind = k.kind
          AND (instr(e.facts, ?1) OR v.noun = 'cause' OR v.noun IN ('memory', 'skill') AND k.kind = 'session.shown')
    ) ORDER BY pos"""
    return select(db, where, item, change)


def queue(db: apsw.Connection, session: str | None = None) -> list[Queued]:
    """The jobs that wait, of one session or of all, oldest first."""
    failures = dict(db.execute("SELECT job, failures FROM review_jobs"))
    where = "pos IN (SELECT pos FROM review_jobs) AND (? OR +session = ?) ORDER BY pos"
    events = select(db, where, session is None, session or "")
    return [Queued(cast(Job, e.body()), e.session, e.at, e.change, failures[e.subject]) for e in events]
