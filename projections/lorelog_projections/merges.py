"""The heads of each item: those of its versions, from any origin, that no later write has replaced.

It also sees received events. Stores that hold the same events have the same heads.
"""

from itertools import groupby
from typing import NamedTuple, cast

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events import KINDS
from lorelog_eventlog.events.base import SHARED, Item
from lorelog_eventlog.events.merges import Followed, Merged
from lorelog_eventlog.events.proposals import Edit, Learned
from lorelog_eventlog.log import select
from lorelog_projections.changes import latest
from lorelog_projections.contents import filled
from lorelog_projections.folder_keys import as_known_here
from lorelog_projections.versions import hashed

# Moving an entry and clearing a flag are each machine's own affair.
VERSION_KINDS = frozenset(
    kind for kind, body in KINDS.items() if issubclass(body, Learned) and not kind.endswith((".moved", ".cleared"))
)
WAITING = ""
_WRITE = "REPLACE INTO heads VALUES (?, ?, ?, ?, ?, 0)"
_SHOWN_AS = "SELECT item FROM heads WHERE shown = ? AND shown != item"
_STILL_WAITING = f"""
UPDATE heads SET shown = '{WAITING}' WHERE item = ? AND (SELECT change FROM events WHERE pos = heads.pos) = ?
"""

FOLDS = (*VERSION_KINDS, "merge.")
TABLES = {
    "heads": """
        CREATE TABLE heads (
            item TEXT, origin TEXT, n INTEGER NOT NULL, pos INTEGER NOT NULL, shown TEXT NOT NULL,
            settled INTEGER NOT NULL, PRIMARY KEY (item, origin)
        ) WITHOUT ROWID;
        CREATE INDEX heads_shown_otherwise ON heads (shown) WHERE shown != item;
    """,
    "unread": """
        CREATE TABLE unread (subject TEXT, change TEXT, novelty TEXT NOT NULL, PRIMARY KEY (subject, change))
        WITHOUT ROWID;
    """,
    "sources": """
        CREATE TABLE sources (item TEXT, change TEXT, pos INTEGER NOT NULL, PRIMARY KEY (item, change)) WITHOUT ROWID;
    """,
}


class Head(NamedTuple):
    event: Event
    value: Learned | None  # None if the event removed the item
    shown: str  # the item that stands for it here: its own, a twin that says the same, or WAITING
    settled: bool  # a person wrote it by choosing between versions


def evolve(db: apsw.Connection, events: list[Event]) -> None:
    for is_plain, run in groupby(events, _is_plain_write):
        if is_plain:
            last = {(e.subject, e.origin): e for e in run}
            db.executemany(_WRITE, map(_as_head, last.values()))
        else:
            for event in run:
                _take(db, event)


def _is_plain_write(event: Event) -> bool:
    """Whether all that it does is to become its origin's head of an item."""
    return event.stream == SHARED and event.kind in VERSION_KINDS and not _by_person(event)


def _as_head(event: Event) -> tuple[str, str, int, int, str]:
    return event.subject, event.origin, event.n, event.pos, WAITING if event.received else event.subject


def _take(db: apsw.Connection, event: Event) -> None:
    if event.kind in VERSION_KINDS and event.stream == SHARED:
        _write_by_person(db, event)
    elif event.kind in VERSION_KINDS and event.actor == "sync":
        # A copy made here, which is in doubt until a merge says what it stands for.
        db.execute("UPDATE heads SET shown = ? WHERE item = ?", (WAITING, event.subject))
    elif event.kind == "merge.followed":
        _follow(db, event, cast(Followed, event.body()))
    elif event.kind == "merge.made" and not event.received:
        merged = cast(Merged, event.body())
        rows = [(shown, item, origin) for item, heads in merged.shown.items() for origin, shown in heads.items()]
        db.executemany("UPDATE heads SET shown = ? WHERE item = ? AND origin = ?", rows)
        db.executemany(_STILL_WAITING, [(item, change) for change in merged.unread for item in merged.shown])
        db.executemany(
            "REPLACE INTO sources SELECT item, ?, pos FROM heads WHERE item = ? AND origin = ?",
            [(event.change, *source) for source in merged.sources.items()],
        )


def note_unread(db: apsw.Connection, change: list[Event], novelty: str) -> None:
    db.executemany("INSERT OR IGNORE INTO unread VALUES (?, ?, ?)", [(e.subject, e.change, novelty) for e in change])


def unread_changes(db: apsw.Connection, item: str) -> list[str]:
    """The received changes to an item that this release cannot read."""
    return [change for (change,) in db.execute("SELECT change FROM unread WHERE subject = ?", (item,))]


def unread_novelties(db: apsw.Connection) -> list[str]:
    return [novelty for (novelty,) in db.execute("SELECT DISTINCT novelty FROM unread ORDER BY 1 LIMIT 10")]


def heads_of(db: apsw.Connection, item: str) -> list[Head]:
    """The latest to arrive comes first."""
    rows = db.execute("SELECT pos, shown, settled FROM heads WHERE item = ? ORDER BY pos DESC", (item,)).fetchall()
    return [Head(*_version(db, cast(int, pos)), str(shown), bool(settled)) for pos, shown, settled in rows]


def unmerged(db: apsw.Connection) -> list[str]:
    """The items with a head that waits, oldest first, and then the twins that those stand for."""
    waiting = [item for (item,) in db.execute(f"{_SHOWN_AS} ORDER BY pos", (WAITING,))]
    twins = [twin for item in waiting for twin in twins_of(db, item)]
    if latest(db, "text.erased") > latest(db, "merge.made"):  # any twins may differ now
        twins = [twin for (twin,) in db.execute("SELECT item FROM heads WHERE shown != item")]
    return list(dict.fromkeys([*waiting, *twins]))


def twins_of(db: apsw.Connection, item: str) -> list[str]:
    """The items that are absent here only because this one says the same."""
    return [twin for (twin,) in db.execute(_SHOWN_AS, (item,))]


def taken(db: apsw.Connection, item: str) -> dict[str, int]:
    """The counter, by origin, of each head that this store's value of an item already accounts for."""
    return dict(db.execute("SELECT origin, n FROM heads WHERE item = ? AND shown != ?", (item, WAITING)))


def source_of(db: apsw.Connection, item: Item) -> Event | None:
    """The event in which another machine wrote this version, if a merge brought it."""
    found = select(db, "pos = (SELECT pos FROM sources WHERE item = ? AND change = ?)", item.id, item.change)
    return found[0] if found else None


def _version(db: apsw.Connection, pos: int) -> tuple[Event, Learned | None]:
    event = select(db, "pos = ?", pos)[0]
    body = filled(db, event.body(), pos)
    if not isinstance(body, Learned):
        return event, None
    item = body.with_fields(id=event.subject)
    return event, as_known_here(db, item, event.origin) if event.received else item


def _write_by_person(db: apsw.Connection, event: Event) -> None:
    item = event.subject
    earlier = dict(db.execute("SELECT origin, pos FROM heads WHERE item = ?", (item,)))
    db.execute(_WRITE, _as_head(event))
    if event.origin in earlier:
        _refuse(db, event, item, earlier[event.origin])
    _allow(db, event, item, knowingly=bool(earlier))


def _follow(db: apsw.Connection, event: Event, followed: Followed) -> None:
    for item, replaced in followed.versions.items():
        for origin, n in replaced.items():
            query = "DELETE FROM heads WHERE item = ? AND origin = ? AND n = ? RETURNING pos"
            if (pos := db.execute(query, (item, origin, n)).get) and _by_person(event):
                _refuse(db, event, item, pos)
        if followed.settled:
            db.execute("UPDATE heads SET settled = 1 WHERE item = ? AND origin = ?", (item, event.origin))
    if _by_person(event):
        for item, replaced in followed.versions.items():
            _allow(db, event, item, knowingly=bool(replaced))


def _by_person(event: Event) -> bool:
    """Whether a person did it on another machine. What one does here is the refusals projection's to note."""
    return bool(event.received) and event.actor in ("user", "external")


def _written(db: apsw.Connection, event: Event, item: str) -> Learned | None:
    pos = db.execute("SELECT pos FROM heads WHERE item = ? AND origin = ?", (item, event.origin)).get
    return _version(db, pos)[1] if pos else None


def _refuse(db: apsw.Connection, event: Event, item: str, replaced: int) -> None:
    """What a person removed, undid or decided against there is not to be relearned here."""
    if (event.cause or not _written(db, event, item)) and (old := _version(db, replaced)[1]):
        db.execute("INSERT OR IGNORE INTO refusals VALUES (?, ?)", (hashed(Edit(after=old).dedupe_key), event.change))


def _allow(db: apsw.Connection, event: Event, item: str, knowingly: bool) -> None:
    """A person may bring a text back, but merely adding it elsewhere does not overrule a refusal made here."""
    if new := _written(db, event, item):
        query = "DELETE FROM refusals WHERE outcome = ? AND (? OR change NOT IN (SELECT id FROM change_spans))"
        db.execute(query, (hashed(Edit(after=new).dedupe_key), knowingly))
