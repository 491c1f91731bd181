"""Which repository a folder stands for as a key, since two machines may have different ones at the same path.

The first to be heard of keeps the plain key. A later one is known here by its folder and the time when it was made.
"""

import re
import time
from typing import TypeVar, cast

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.base import SHARED, Item
from lorelog_eventlog.events.projects import CheckoutSeen, ProjectMerge

T = TypeVar("T", bound=Item)

FOLDS = ("checkout.seen",)
TABLES = {
    # `full` is the same on every machine, and `here` is what this store calls it.
    "folder_keys": """
        CREATE TABLE folder_keys (
            key TEXT, origin TEXT, born TEXT NOT NULL, full TEXT NOT NULL, here TEXT NOT NULL, UNIQUE (key, origin)
        );
    """
}


def evolve(db: apsw.Connection, events: list[Event]) -> None:
    for event in (event for event in events if event.stream == SHARED):
        seen = cast(CheckoutSeen, event.body())
        made = int(next(iter(re.findall(r"\d{1,19}", seen.born)), 0)) // 1_000_000
        full = f"{seen.project} (from {time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime(made // 1000))}.{made % 1000:03})"
        here = full if seen.project in held_by_others(db, seen.born) else seen.project
        row = seen.project, event.origin, seen.born, full, here
        db.execute("INSERT OR IGNORE INTO folder_keys VALUES (?, ?, ?, ?, ?)", row)


def held_by_others(db: apsw.Connection, born: str) -> set[str]:
    """The keys that stand for repositories other than the one with these birthmarks."""
    holders = db.execute("SELECT key, born FROM folder_keys WHERE here = key")
    return {key for key, other in holders if set(other.split()).isdisjoint(born.split())}


def as_known_here(db: apsw.Connection, item: T, origin: str) -> T:
    """An item from another machine, with this store's keys for the projects that it names."""
    query = "SELECT here FROM folder_keys WHERE (key = ?1 AND origin = ?2) OR full = ?1 LIMIT 1"
    for field in ("source", "into") if isinstance(item, ProjectMerge) else ("project",):
        if (key := getattr(item, field, "")) and (here := db.execute(query, (key, origin)).get):
            item = item.with_fields(**{field: here})
    return item
