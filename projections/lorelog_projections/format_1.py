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

VIEWS = {
    "later_events": f"SELECT pos FROM events WHERE NOT received AND (v > 1 OR kind NOT IN ({_KINDS}))",
    "versions": "SELECT * FROM item_versions v WHERE NOT EXISTS (SELECT 1 FROM later_events e WHERE e.pos = v.pos)",
    "changes": """
        SELECT * FROM change_spans c WHERE NOT EXISTS (SELECT 1 FROM later_events WHERE pos BETWEEN c.first AND c.last)
    """,
    "setbacks": "SELECT * FROM session_failures",  # only renamed
}
SCHEMA = "".join(f"CREATE VIEW {name} AS {query};" for name, query in VIEWS.items())


def drop(db: apsw.Connection) -> None:
    """The views, or the tables that had their names."""
    for kind, name in db.execute("SELECT type, name FROM pragma_table_list").fetchall():
        if name in VIEWS:
            db.execute(f"DROP {kind!s} {name}")
