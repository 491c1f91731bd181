"""The shared chains that a log holds: its own, and those that it received."""

import json
from collections.abc import Collection, Iterable
from typing import cast

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import SHARED
from lorelog_eventlog.events.erasures import Erasure
from lorelog_eventlog.log import select, tip
from lorelog_eventlog.verify import Auditor

Tips = dict[str, tuple[int, str]]  # the counter and id of the last event, by origin


def tips(db: apsw.Connection) -> Tips:
    """One index lookup for each origin, however long its chain is."""
    found, origin = {}, ""
    query = "SELECT min(origin) FROM events WHERE stream = ? AND origin > ?"
    while origin := db.execute(query, (SHARED, origin)).get:
        found[origin] = tip(db, origin, SHARED)
    return found


def auditor(known: Tips) -> Auditor:
    """Checks events that continue these chains."""
    return Auditor({(origin, SHARED): last for origin, last in known.items()})


def held(db: apsw.Connection, origin: str, n: int, event_id: str) -> Event | None:
    """This log's copy of an event, if its chain reaches that far."""
    found = select(db, "stream = ? AND origin = ? AND n = ?", SHARED, origin, n)
    if found and found[0].id != event_id:
        raise Error(
            "fork",
            f"Machine {origin[:8]} has two different histories from event {n} or before, so nothing was merged.",
            "Its store was rolled back or cloned in place and then written to. On that machine, sync a new store, "
            "and move what it lacks across with `lorelog export hermes` and `lorelog import hermes`.",
            origin=origin,
        )
    return found[0] if found else None


def beyond(db: apsw.Connection, theirs: Tips) -> list[Event]:
    """The events that another side lacks, in log order, which puts each after those that it replaces."""
    where = "stream = ? AND origin = ? AND n > ?"
    events = [e for origin in tips(db) for e in select(db, where, SHARED, origin, theirs.get(origin, (0,))[0])]
    return sorted(events, key=lambda event: event.pos)


def with_ids(db: apsw.Connection, ids: Collection[str]) -> list[Event]:
    where = "stream = ? AND lower(hex(id)) IN (SELECT value FROM json_each(?))"
    return select(db, where, SHARED, json.dumps(list(ids))) if ids else []


def erased(events: Iterable[Event]) -> set[tuple[str, str]]:
    """The id and new digest of each event whose text the erasures among these events rewrote."""
    erasures = (cast(Erasure, event.body()) for event in events if event.kind == "text.erased")
    return {pair for erasure in erasures for pair in erasure.digests.items()}
