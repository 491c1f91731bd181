"""Every version of every item, with the span of log positions in which it was live.

Reading the past costs the same as reading the present because the spans form an interval tree: each is filed under
its `node`, the roundest binary number inside it, and only one node of each roundness can hold a given position.
"""

from hashlib import sha256
from typing import cast

import apsw
import msgspec
from msgspec.structs import replace

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events import ADJUSTMENTS, ENDINGS, ITEM_KINDS, join
from lorelog_eventlog.events.base import Item
from lorelog_projections.contents import filled

LIVE = 0  # the node of a span that has not ended

FOLDS = tuple(ITEM_KINDS)
TABLES = {
    "item_versions": """
        CREATE TABLE item_versions (
            pos INTEGER PRIMARY KEY, item TEXT NOT NULL, noun TEXT NOT NULL, key INTEGER NOT NULL,
            author INTEGER NOT NULL, until INTEGER, node INTEGER NOT NULL, held INTEGER NOT NULL
        );
        CREATE INDEX versions_of_item ON item_versions (item);
        CREATE INDEX versions_by_key ON item_versions (key, node);
        CREATE INDEX versions_by_node ON item_versions (node, noun);
        CREATE INDEX versions_held ON item_versions (pos) WHERE held;
    """
}

_SELECT = """
SELECT v.pos, e.kind, e.v, e.facts, t.text, v.item, a.change, a.actor, a.session, a.at
FROM item_versions v CROSS JOIN events e ON e.pos = v.pos CROSS JOIN events a ON a.pos = v.author
LEFT JOIN texts t ON t.pos = v.pos
"""
_AUTHOR, _UNTIL, _NODE = 4, 5, 6  # columns
_LIVE_OF = """
SELECT v.* FROM json_each(?) CROSS JOIN item_versions v
WHERE v.pos = (SELECT max(pos) FROM item_versions WHERE item = value) AND until IS NULL
"""


def evolve(db: apsw.Connection, events: list[Event]) -> None:
    """A version that begins and ends among these events is written once."""
    subjects = msgspec.json.encode({event.subject for event in events}).decode()
    live = {row[1]: list(row) for row in db.execute(_LIVE_OF, (subjects,))}
    earlier, rows = list(live.values()), []
    for event in events:
        author = pos = event.pos
        if last := live.pop(event.subject, None):
            last[_UNTIL], last[_NODE] = pos, _node(last[0], pos - 1)
            if event.kind in ADJUSTMENTS:
                author = last[_AUTHOR]
        if item := cast("Item | None", filled(db, event.body(), pos)):
            row = [pos, event.subject, item.NOUN, hashed(f"{item.NOUN} {item.key}"), author, None, LIVE, item.held]
            live[event.subject] = row
            rows.append(row)
    ended = [(row[_UNTIL], row[_NODE], row[0]) for row in earlier]
    db.executemany("UPDATE item_versions SET until = ?, node = ? WHERE pos = ?", ended)
    db.executemany("INSERT INTO item_versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def _node(first: int, last: int) -> int:
    level = ((first - 1) ^ last).bit_length() - 1
    return last >> level << level


def live_at(pos: int | None) -> str:
    """The condition on `v` for being live at a position, or now."""
    if pos is None:
        return f"v.node = {LIVE}"
    nodes = ",".join(str((pos >> level | 1) << level) for level in range(40))
    return f"v.node IN ({LIVE},{nodes}) AND v.pos <= {pos:d} AND coalesce(v.until > {pos:d}, 1)"


def select(db: apsw.Connection, where: str, *values: str | int) -> list[Item]:
    found = []
    for pos, kind, v, facts, text, item_id, change, actor, session, at in db.execute(
        f"{_SELECT} WHERE {where}", values
    ):
        if not isinstance(item := join(kind, v, facts, text), Item):
            raise apsw.CorruptError(f"an item's version leads to an event of kind {kind}")
        found.append(replace(filled(db, item, pos), id=item_id, change=change, actor=actor, session=session, at=at))
    return found


def at(db: apsw.Connection, item: str, pos: int) -> Item | None:
    """The version that was live at a position."""
    where = "v.pos = (SELECT max(pos) FROM item_versions WHERE item = ?1 AND pos <= ?2) AND coalesce(v.until > ?2, 1)"
    return next(iter(select(db, where, item, pos)), None)


def ended_by(db: apsw.Connection, event: Event) -> Item | None:
    """The version that an event replaced or removed."""
    return at(db, event.subject, event.pos - 1)


def hashed(key: str) -> int:
    """A short stand-in for a key. Only derived tables may hold one, since an erasure rebuilds those."""
    return int.from_bytes(sha256(key.encode(errors="replace")).digest()[:8], signed=True)


def agree_with_log(db: apsw.Connection) -> bool:
    """Whether the live versions are each item's last event, unless that ended it."""
    query = f"""
        WITH logged AS (
            SELECT subject, pos FROM (
                SELECT subject, max(pos) AS pos, kind FROM events
                WHERE kind IN {tuple(ITEM_KINDS)} AND NOT received GROUP BY subject
            ) WHERE kind NOT IN {tuple(ENDINGS)}
        ), live AS (SELECT item, pos FROM item_versions WHERE node = {LIVE})
        SELECT NOT EXISTS (SELECT * FROM logged EXCEPT SELECT * FROM live)
           AND NOT EXISTS (SELECT * FROM live EXCEPT SELECT * FROM logged)
    """
    return bool(db.execute(query).get)
