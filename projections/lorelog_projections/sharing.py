"""What each checkout's shared files held at the last export or import."""

from typing import cast

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.sharing import FileSeen
from lorelog_eventlog.log import select

FOLDS = ("share.seen",)
TABLES = {
    "shared_files": """
        CREATE TABLE shared_files (
            checkout TEXT, name TEXT, pos INTEGER NOT NULL, PRIMARY KEY (checkout, name)
        ) WITHOUT ROWID;
    """
}


def evolve(db: apsw.Connection, event: Event) -> None:
    seen = cast(FileSeen, event.body())
    db.execute("REPLACE INTO shared_files VALUES (?, ?, ?)", (seen.checkout, seen.name, event.pos))


def seen_in(db: apsw.Connection, checkouts: set[str]) -> list[FileSeen]:
    """Oldest first."""
    within = f"SELECT pos FROM shared_files WHERE checkout IN ({', '.join('?' * len(checkouts))})"
    return [cast(FileSeen, event.body()) for event in select(db, f"pos IN ({within}) ORDER BY pos", *checkouts)]
