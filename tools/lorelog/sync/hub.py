"""A PostgreSQL database as the meeting place of stores. It holds copies of their shared chains and decides nothing."""

import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import attrs
from msgspec import structs

from lorelog.core.extras import missing_extra
from lorelog.sync.chains import Tips
from lorelog_eventlog import jsonl
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error
from lorelog_projections.versions import hashed

if TYPE_CHECKING:
    import psycopg

_URL_HINT = (
    "Write it as postgresql://USER@HOST:PORT/DATABASE. "
    "Put a password in PGPASSWORD or ~/.pgpass, or percent-encode it in the URL."
)
_CONNECTION: dict[str, Any] = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "60000"}
_PATIENCE = 300  # seconds for which a machine that has gone quiet keeps its turn

_SCHEMA = """
CREATE TABLE IF NOT EXISTS lorelog_events (
    memory text, origin text, n bigint, id text NOT NULL, pos bigint GENERATED ALWAYS AS IDENTITY, line bytea NOT NULL,
    PRIMARY KEY (memory, origin, n)
)
"""
# Steps from one origin's last event to the next origin's, so the cost does not grow with the chains.
_TIPS = """
WITH RECURSIVE tips AS (
    (SELECT origin, n, id FROM lorelog_events WHERE memory = %(memory)s ORDER BY origin DESC, n DESC LIMIT 1)
    UNION ALL
    SELECT step.* FROM tips, LATERAL (
        SELECT origin, n, id FROM lorelog_events WHERE memory = %(memory)s AND origin < tips.origin
        ORDER BY origin DESC, n DESC LIMIT 1
    ) step
) SELECT * FROM tips
"""
_BEYOND = """
SELECT line FROM unnest(%s::text[], %s::bigint[]) AS known (origin, n), LATERAL (
    SELECT pos, line FROM lorelog_events e WHERE memory = %s AND e.origin = known.origin AND e.n > known.n OFFSET 0
) newer ORDER BY pos
"""


@attrs.frozen
class Hub:
    """One memory on a hub, during this store's turn with it."""

    _db: "psycopg.Connection[Any]"
    address: str  # without user or password
    memory: str

    def __str__(self) -> str:
        return f"memory {self.memory!r} at {self.address}"

    def tips(self) -> Tips:
        return {origin: (n, event_id) for origin, n, event_id in self._db.execute(_TIPS, {"memory": self.memory})}

    def beyond(self, counters: dict[str, int]) -> list[Event]:
        """The events of these origins past these counters, in the order in which they were sent."""
        return self._events(_BEYOND, list(counters), list(counters.values()), self.memory) if counters else []

    def with_ids(self, ids: Collection[str]) -> list[Event]:
        query = "SELECT line FROM lorelog_events WHERE memory = %s AND id = ANY(%s) ORDER BY pos"
        return self._events(query, self.memory, list(ids)) if ids else []

    def add(self, events: list[Event]) -> None:
        if events:
            with self._db.cursor().copy("COPY lorelog_events (memory, origin, n, id, line) FROM STDIN") as copy:
                for event in events:
                    copy.write_row((self.memory, event.origin, event.n, event.id, _line(event)))

    def overwrite(self, events: list[Event]) -> None:
        """Replace the texts of events that an erasure has rewritten."""
        if events:
            query = "UPDATE lorelog_events SET line = %s WHERE memory = %s AND origin = %s AND n = %s"
            self._db.cursor().executemany(query, [(_line(e), self.memory, e.origin, e.n) for e in events])

    def _events(self, query: str, *values: object) -> list[Event]:
        lines = b"".join(line for (line,) in self._db.execute(query.encode(), values, binary=True))
        return list(jsonl.read(io.BytesIO(lines), str(self)))


def _line(event: Event) -> bytes:
    return jsonl.encode([structs.replace(event, pos=0, received=0)])


@contextmanager
def turn(url: str, memory: str) -> Iterator[Hub]:
    """Sole use of one memory, in one transaction: the hub gets all that is sent, or none of it."""
    try:
        import psycopg
    except ImportError:
        raise missing_extra("postgres", "Syncing") from None
    options = _parse(url)
    address = _address(options)
    try:
        # A prepared statement would outlive the transaction, on a connection that a pooler then lends to others.
        with psycopg.connect(**(_CONNECTION | options), prepare_threshold=None) as db:
            db.isolation_level = psycopg.IsolationLevel.READ_COMMITTED  # to see what the previous turn committed
            db.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{_PATIENCE}s'".encode())
            if db.execute("SELECT to_regclass('lorelog_events')").fetchone() == (None,):
                _lock(db, "")
                db.execute(_SCHEMA)
            _lock(db, memory)
            yield Hub(db, address, memory)
    except psycopg.Error as failure:
        cause = str(failure).strip().partition("\n")[0]
        if password := options.get("password"):
            cause = cause.replace(password, "***")
        hint = "Nothing was lost, and this store works without it. Check the server and the URL, then sync again."
        raise Error("hub", f"Cannot sync with {address}: {cause}", hint) from None


def _lock(db: "psycopg.Connection[Any]", name: str) -> None:
    db.execute("SELECT pg_advisory_xact_lock(%s)", (hashed(f"lorelog {name}"),))


def _parse(url: str) -> dict[str, Any]:
    """Nothing of a URL that fails here is quoted, since there is no telling which part is the password."""
    from psycopg import ProgrammingError, conninfo

    try:
        options = conninfo.conninfo_to_dict(url) if url.startswith(("postgresql://", "postgres://")) else None
    except (ProgrammingError, UnicodeError):
        options = None
    # An unescaped / or @ in a password spills the rest of it into the host, port or database.
    if options is None or any("@" in str(options.get(part, "")) for part in ("host", "port", "dbname")):
        raise Error("bad-argument", "That is not a PostgreSQL URL.", _URL_HINT)
    return options


def _address(options: dict[str, Any]) -> str:
    port = f":{options['port']}" if options.get("port") else ""
    return f"postgresql://{options.get('host', '')}{port}/{options.get('dbname', '')}"
