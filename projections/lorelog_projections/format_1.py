"""What lorelog 0.1 sees of a later store.

It reads the tables `versions` and `changes` whatever the format, and calls a store damaged if they lead it to an event
that it cannot decode. So those names are views of only what it can.
"""

import apsw

_VERBS = {
    "advice": "lapsed nominated offered used",
    "call": "denied warned",
    "change": "undone",
    "error": "ceased occurred",
    "lesson": "added cleared disabled edited enabled kept removed",
    "memory": "added cleared kept moved removed replaced",
    "merge": "followed made",
    "proposal": "approved queued rejected withdrawn",
    "recipe": "added cleared disabled edited enabled kept removed",
    "review": "expired failed finished queued refused",
    "rule": "added disabled edited enabled evicted expired removed retired",
    "session": "shown told",
    "skill": "appended cleared created kept removed replaced",
    "text": "barred erased",
    "work": "progressed",
}
_KINDS = ", ".join(f"'{noun}.{verb}'" for noun, verbs in _VERBS.items() for verb in verbs.split())

VIEWS = f"""
CREATE VIEW IF NOT EXISTS later_events AS SELECT pos FROM events
    WHERE NOT received AND (v > 1 OR kind NOT IN ({_KINDS}));
CREATE VIEW IF NOT EXISTS versions AS SELECT * FROM item_versions v
    WHERE NOT EXISTS (SELECT 1 FROM later_events e WHERE e.pos = v.pos);
CREATE VIEW IF NOT EXISTS changes AS SELECT * FROM change_spans c
    WHERE NOT EXISTS (SELECT 1 FROM later_events e WHERE e.pos BETWEEN c.first AND c.last);
"""


def drop_tables(db: apsw.Connection) -> None:
    """Those that the views replace."""
    query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name IN ('versions', 'changes')"
    for (name,) in db.execute(query).fetchall():
        db.execute(f"DROP TABLE {name!s}")
