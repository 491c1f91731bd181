"""Rewrites the texts of events without breaking their chains, and clears what SQLite kept of the old ones."""

import time
from collections.abc import Callable, Sequence
from functools import cache
from hashlib import sha256
from typing import Any, TypeVar

import apsw
import msgspec
from msgspec import inspect, structs

from lorelog_eventlog.database import Database
from lorelog_eventlog.envelope import Event, text_digest
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import split
from lorelog_eventlog.events.base import ERASED, PROVENANCE, SHARED, Body, Item, NewEvent
from lorelog_eventlog.events.erasures import Erasure
from lorelog_eventlog.events.skills import File

T = TypeVar("T")

_MOST_DIGESTS = 1000  # in one event


def reworded(value: T, reword: Callable[[str], str]) -> T:
    """A body with each piece of free text passed through `reword`. Facts, ids, enums and keys stay as they are."""
    result: Any = value
    if isinstance(value, str):
        result = reword(value)
    elif isinstance(value, bytes) and value:
        file = File.of(value)
        result = structs.replace(file, text=reword(file.text)).data
    elif isinstance(value, Body):
        result = structs.replace(value, **{name: reworded(getattr(value, name), reword) for name in _free(type(value))})
    elif isinstance(value, dict):
        result = {key: reworded(part, reword) for key, part in value.items()}
    elif isinstance(value, tuple | list):
        result = type(value)(reworded(part, reword) for part in value)
    return result  # type: ignore[no-any-return]


@cache
def _free(kind: type[Body]) -> list[str]:
    fixed = {*kind.FACTS, *(PROVENANCE if issubclass(kind, Item) else ())}
    shape = inspect.type_info(kind)
    assert isinstance(shape, inspect.StructType)
    return [field.name for field in shape.fields if field.name not in fixed and not _is_enum(field.type)]


def _is_enum(shape: inspect.Type) -> bool:
    if isinstance(shape, inspect.UnionType):
        return any(map(_is_enum, shape.types))
    return isinstance(shape, inspect.LiteralType)


def revised(event: Event, reason: str, body: Body | dict[str, Any] | None) -> Event:
    """The event with another reason and body (None keeps it). The new salt does not give the old one away.

    It is derived rather than drawn, so that two machines which erase the same text arrive at the same digest.
    """
    if isinstance(body, Body):
        text = split(NewEvent(event.kind, body))[1]
    else:
        text = event.text if body is None else msgspec.json.encode(body).decode()
    return structs.replace(
        event, salt=sha256(f"erased\0{event.salt}".encode()).hexdigest()[:32], reason=reason, text=text
    )


def blanked(event: Event) -> Event:
    """The event with all of its free text erased."""
    return revised(event, event.reason and ERASED, reworded(event.body(), lambda text: text and ERASED))


def rewrite(db: apsw.Connection, events: Sequence[Event]) -> list[NewEvent]:
    """Store revised texts, each at its `pos`. Append the result in the same transaction, or the log will not verify."""
    db.executemany(
        "UPDATE texts SET salt = unhex(?), reason = ?, text = ? WHERE pos = ?",
        [(event.salt, event.reason, event.text, event.pos) for event in events],
    )
    erasures = []
    for shared in (True, False):
        digests = [(e.id, text_digest(e.salt, e.reason, e.text)) for e in events if (e.stream == SHARED) == shared]
        for start in range(0, len(digests), _MOST_DIGESTS):
            erasure = Erasure(digests=dict(digests[start : start + _MOST_DIGESTS]), shared=shared)
            erasures.append(NewEvent("text.erased", erasure))
    return erasures


def scrub(database: Database, timeout: float) -> None:
    """Empty the WAL. Every connection overwrites what it deletes, so no old byte is then left.

    SQLite would keep writers out for as long as it waits for a reader, so the waiting is done here.
    """
    deadline = time.monotonic() + timeout
    while database.exists and not _emptied_wal(database):
        if time.monotonic() > deadline:
            message = f"The erasure is incomplete: another process is still reading the old {database.path.name}."
            raise Error("erase-incomplete", message, "Close that process. The next lorelog command finishes the job.")
        time.sleep(0.02)


def _emptied_wal(database: Database) -> bool:
    with database.connected() as db:
        patience = db.pragma("busy_timeout")
        db.pragma("wal_checkpoint", "PASSIVE")
        db.set_busy_timeout(100)
        try:
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
        finally:
            db.set_busy_timeout(patience)
