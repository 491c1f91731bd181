"""Replaying learning.db beside it, so that the write lock is needed only to copy the rows that differ."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from lorelog_eventlog import progress
from lorelog_eventlog.expire import horizon
from lorelog_eventlog.log import head, select
from lorelog_projections import changes, tables

_PAGE = 500


class Replay:
    """Its tables hide those of the attached log, so each projection reads and writes them under the usual names."""

    def __init__(self, db: apsw.Connection, expired: int) -> None:
        self._db = db
        self._expired = expired
        self._pos = 0
        self._catch_up()
        with db:
            self._catch_up()
            # These grow with every event and read no other table, so if they agree now they will go on agreeing.
            self._settled = {name for name in changes.TABLES if self._differences(name) == ([], [])}
        self._catch_up()

    def copy_to(self, live: apsw.Connection) -> None:
        """Call it in a write transaction that has written nothing yet, with tables that hold every event."""
        self._catch_up()
        differences = {name: self._differences(name) for name in tables.TABLES if name not in self._settled}
        for name, (extra, missing) in differences.items():
            columns = [column for (column,) in live.execute("SELECT name FROM pragma_table_info(?)", (name,))]
            same = " AND ".join(f'"{column}" IS ?' for column in columns)
            live.executemany(f"DELETE FROM {name} WHERE {same}", extra)
            live.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", missing)

    def _catch_up(self) -> None:
        while self._fold_page():
            pass

    def _fold_page(self) -> bool:
        """Returns whether there may be more."""
        with self._db as db:
            if page := select(db, "pos > ? ORDER BY pos LIMIT ?", self._pos, _PAGE):
                tables.evolve(db, page, self._expired)
                self._pos = page[-1].pos
                progress.report(self._pos, head(db), "Replaying events")
        return len(page) == _PAGE

    def _differences(self, name: str) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]:
        """The rows that the log's table should not have, and those that it lacks."""
        query = f"SELECT * FROM {{}}.{name} EXCEPT SELECT * FROM {{}}.{name}"
        extra, missing = (self._db.execute(query.format(*pair)) for pair in (("log", "main"), ("main", "log")))
        return list(extra), list(missing)


@contextmanager
def replay(path: Path, timeout: float, expired: int = 0) -> Iterator[Replay]:
    """SQLite keeps it in a private file without a name. `expired` is a horizon that the log is about to get."""
    with closing(apsw.Connection("")) as db:
        db.set_busy_timeout(int(timeout * 1000))
        db.execute("CREATE TABLE meta (name TEXT PRIMARY KEY, value);" + "".join(tables.TABLES.values()))
        db.execute("ATTACH ? AS log", (str(path),))
        yield Replay(db, expired or horizon(db))
