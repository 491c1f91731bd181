"""The streams of bookkeeping, one for each week, and deleting those that have expired."""

from collections.abc import Container

import apsw
from msgspec import structs

from lorelog_eventlog.envelope import text_digest
from lorelog_eventlog.events.base import EXPIRING
from lorelog_eventlog.events.expiries import EXPIRIES
from lorelog_eventlog.log import Log, head, select, tip

WEEK = 7 * 86_400_000

_KEPT = f"{EXPIRING}kept "  # sorts after every week's name


def stream_at(at: int) -> str:
    return f"{EXPIRING}{at // WEEK:06}"


def horizon(db: apsw.Connection) -> int:
    """The position up to which bookkeeping has expired."""
    return int(db.execute("SELECT max(facts ->> 'until') FROM events WHERE stream = ?", (EXPIRIES,)).get or 0)


def any_before(db: apsw.Connection, at: int) -> bool:
    """Whether there is bookkeeping from an earlier week."""
    query = "SELECT 1 FROM events WHERE stream > ? AND stream < ? LIMIT 1"
    return bool(db.execute(query, (EXPIRING, stream_at(at))).get)


def next_horizon(db: apsw.Connection, since: int, now: int) -> int:
    """Just before the first event from the week of `since` on. One dated far ahead is a clock's mistake."""
    query = "SELECT min(pos) FROM events WHERE pos > ? AND NOT received AND at BETWEEN ? AND ?"
    return int(db.execute(query, (horizon(db), since // WEEK * WEEK, now + WEEK)).get or head(db) + 1) - 1


def expired_streams(db: apsw.Connection) -> list[str]:
    query = "SELECT stream FROM events WHERE stream > ? AND stream < ? GROUP BY stream HAVING max(pos) <= ?"
    return [stream for (stream,) in db.execute(query, (EXPIRING, _KEPT, horizon(db)))]


def delete(log: Log, stream: str, cited: Container[str]) -> list[int]:
    """Delete an expired stream, and return the positions that are gone.

    A chain cannot have gaps, so the events of cited changes are sealed again, where they stand, on one that stays.
    """
    with log.writing() as db:
        found = list(db.execute("SELECT pos, change FROM events WHERE stream = ? ORDER BY pos", (stream,)))
        kept = [select(db, "pos = ?", pos)[0] for pos, change in found if change in cited]
        guard = db.execute("SELECT sql FROM sqlite_schema WHERE name = 'events_last'").get
        db.execute("DROP TRIGGER events_last")
        db.execute("DELETE FROM texts WHERE pos IN (SELECT pos FROM events WHERE stream = ?)", (stream,))
        db.execute("DELETE FROM events WHERE stream = ?", (stream,))
        db.execute(guard)
        lasting = stream.replace(EXPIRING, _KEPT)
        for old in kept:
            n, prev = tip(db, old.origin, lasting)
            digest = text_digest(old.salt, old.reason, old.text)
            new = structs.replace(old, stream=lasting, n=n + 1, prev=prev, text_digest=digest)
            log.insert([structs.replace(new, id=new.hash())])
    return [pos for pos, change in found if change not in cited]
