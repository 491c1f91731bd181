"""Every version of every item, with the span of log positions in which it was live.

Reading the past costs the same as reading the present because the spans form an interval tree: each is filed under
its `node`, the roundest binary number inside it, and only one node of each roundness can hold a given position.
"""

from hashlib import sha256

import apsw

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events import ADJUSTMENTS, ENDINGS, ITEM_KINDS, join
from lorelog_eventlog.events.base import Item
from lorelog_projections.contents import filled

LIVE = 0  # the node of a span that has not ended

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


def evolve(db: apsw.Connection, event: Event) -> None:
    if event.kind not in ITEM_KINDS:
        return
    author = event.pos
    last = db.execute(
        "SELECT pos, author, until FROM item_versions WHERE item = ? ORDER BY pos DESC LIMIT 1", (event.subject,)
    ).get
    if last and last[2] is None:
        node = _node(last[0], event.pos - 1)
        db.execute("UPDATE item_versions SET until = ?, node = ? WHERE pos = ?", (event.pos, node, last[0]))
        if event.kind in ADJUSTMENTS:
            author = last[1]
    if isinstance(item := filled(db, event.body(), event.pos), Item):
        row = event.pos, event.subject, item.NOUN, hashed(f"{item.NOUN} {item.key}"), author, LIVE, item.held
        db.execute("INSERT INTO item_versions VALUES (?, ?, ?, ?, ?, NULL, ?, ?)", row)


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
    return [
        _item(db, *stored).with_fields(id=item, change=change, actor=actor, session=session, at=at)
        for *stored, item, change, actor, session, at in db.execute(f"{_SELECT} WHERE {where}", values)
    ]


def _item(db: apsw.Connection, pos: int, kind: str, v: int, facts: str, text: str) -> Item:
    if not isinstance(item := join(kind, v, facts, text), Item):
        raise apsw.CorruptError(f"an item's version leads to an event of kind {kind}")
    return filled(db, item, pos)


def ended_by(db: apsw.Connection, event: Event) -> Item | None:
    """The version that an event replaced or removed."""
    where = "v.pos = (SELECT max(pos) FROM item_versions WHERE item = ?1 AND pos < ?2) AND v.until = ?2"
    return next(iter(select(db, where, event.subject, event.pos)), None)


def hashed(key: str) -> int:
    """A short stand-in for a key. Only derived tables may hold one, since an erasure rebuilds those."""
    return int.from_bytes(sha256(key.encode(errors="replace")).digest()[:8], signed=True)


def replay(db: apsw.Connection) -> dict[str, Item]:
    """The live items by id, straight from the events and without provenance: what the table must agree with."""
    query = "SELECT subject, pos, kind, v, facts, text FROM events LEFT JOIN texts USING (pos) WHERE NOT received"
    latest = {row[0]: row[1:] for row in db.execute(query) if row[2] in ITEM_KINDS}
    return {item: _item(db, *stored) for item, stored in latest.items() if stored[1] not in ENDINGS}
