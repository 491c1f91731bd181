"""The format of a log's file: how an older one is brought up to date, and when a newer one must be left alone."""

import re
from collections.abc import Callable
from typing import NamedTuple

import apsw

from lorelog_eventlog.database import RESCUE
from lorelog_eventlog.error import Error

RELEASE = "0.2.0"  # of this code; a store names the oldest releases that may read and write it
DISPUTED = "has a damaged record of whether it came from another store"


class Step(NamedTuple):
    """`sql` also shapes new files. `carry` runs after it, and only on a file that an earlier format wrote."""

    log: str  # "learning", "transcripts", or "" for both
    sql: str = ""
    carry: Callable[[apsw.Connection], object] | None = None


# In format 1, the derived table of changes is the only other record of which events were written here.
_FORMAT_1_ARRIVALS = """
SELECT pos FROM events e WHERE received
AND NOT EXISTS (SELECT 1 FROM changes c WHERE c.id = e.change AND e.pos BETWEEN c.first AND c.last)
"""


def arrivals(db: apsw.Connection) -> str:
    """A query for the positions of the events that came from other stores, by a record apart from their own flags."""
    if format_of(db) > 1:
        return "SELECT pos FROM arrivals"
    return _FORMAT_1_ARRIVALS if db.table_exists(None, "changes") else "SELECT pos FROM events WHERE received"


def require_undisputed(db: apsw.Connection) -> None:
    """`received` is not hashed, and a replay that trusted a damaged one would drop an item."""
    if pos := db.execute(f"SELECT min(pos) FROM events WHERE received IS NOT (pos IN ({arrivals(db)}))").get:
        raise Error("damaged", f"{db.filename} is damaged: event {pos} {DISPUTED}.", RESCUE)


# By the format that they lead to. Derived tables need no step: they are made again whenever they differ.
MIGRATIONS: dict[int, list[Step]] = {
    2: [
        Step("", "REPLACE INTO meta VALUES ('oldest_reader', '0.2.0'), ('oldest_writer', '0.2.0');"),
        Step("", "CREATE TABLE arrivals (pos INTEGER PRIMARY KEY);"),
        Step("learning", carry=lambda db: db.execute(f"INSERT INTO arrivals {arrivals(db)}")),
    ],
}
FORMAT = max(MIGRATIONS)


def format_of(db: apsw.Connection) -> int:
    return int(db.execute("PRAGMA user_version").get)


def additions(log: str) -> str:
    """The SQL that makes an empty file of format 1 into one of the present format."""
    steps = [step for number in sorted(MIGRATIONS) for step in _steps(number, log)]
    return "".join(step.sql for step in steps) + f"PRAGMA user_version = {FORMAT};"


def migrate(db: apsw.Connection, log: str) -> None:
    """Make the file fit to write to, or refuse. It joins the caller's transaction, so it is all done or not at all."""
    found = format_of(db)
    if refusal := _too_new(db, found):
        raise refusal
    for number in range(max(found, 1) + 1, FORMAT + 1):
        for step in _steps(number, log):
            try:
                db.execute(step.sql)
            except apsw.SQLError as failure:
                raise Error("damaged", f"{db.filename} is not in the format it names: {failure}.", RESCUE) from None
            if step.carry:
                step.carry(db)
        db.execute(f"PRAGMA user_version = {number}")


def _steps(number: int, log: str) -> list[Step]:
    return [step for step in MIGRATIONS[number] if step.log in ("", log)]


def too_new(db: apsw.Connection) -> Error | None:
    """Why this release may not write to the file."""
    return _too_new(db, format_of(db))


def _too_new(db: apsw.Connection, found: int) -> Error | None:
    if needed := _later_release(db, "oldest_writer"):
        return newer_error(f"a layout that lorelog {RELEASE} cannot write to", needed)
    return newer_error(f"format {found}, and this one knows format {FORMAT}") if found > FORMAT else None


def require_readable(db: apsw.Connection) -> None:
    if needed := _later_release(db, "oldest_reader"):
        message = f"A newer lorelog wrote this store, in a layout that lorelog {RELEASE} cannot read."
        raise Error("newer-format", message, f"Nothing is wrong with it. Upgrade lorelog to {needed} or later.")


def newer_error(what: str, needed: str = "") -> Error:
    message = f"This store is read-only: a newer lorelog wrote it, with {what}."
    return Error(
        "newer-format", message, f"Upgrade lorelog {f'to {needed} or later ' if needed else ''}to write to it."
    )


def _later_release(db: apsw.Connection, role: str) -> str:
    """The release that the file asks for, if this one is older."""
    needed = str(db.execute("SELECT value FROM meta WHERE name = ?", (role,)).get or RELEASE)
    return needed if needed != RELEASE and _numbers(needed) > _numbers(RELEASE) else ""


def _numbers(release: str) -> list[int]:
    return [int(part) for part in re.findall(r"[0-9]{1,9}", release)]
