"""Which keys stand for one project, and where its checkouts were seen.

A key is a repository's remote, such as github.com/acme/shop, or else its folder. A project
gains keys by merges, so match what is stored with `keys`, `visible` or `KEYS`, never with ==. The hook uses this
module, so it imports next to nothing.
"""

import re
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import apsw

if TYPE_CHECKING:
    from lorelog_eventlog.envelope import Event

FOLDS = ("",)
TABLES = {
    "checkouts": """
        CREATE TABLE checkouts (
            project TEXT, folder TEXT, location TEXT, remote TEXT, born TEXT, inode TEXT, pos INTEGER PRIMARY KEY
        );
        CREATE INDEX checkouts_by_folder ON checkouts (folder);
    """,
    # Every key that an item or an error has had. It is not `local` if only a sync has brought it.
    "project_keys": "CREATE TABLE project_keys (key TEXT PRIMARY KEY, local INTEGER NOT NULL) WITHOUT ROWID;",
    "project_merges": "CREATE TABLE project_merges (id TEXT PRIMARY KEY, source TEXT NOT NULL, target TEXT NOT NULL);",
    # Only merged keys have a row. The main key is the one that the others were merged into.
    "main_keys": "CREATE TABLE main_keys (key TEXT PRIMARY KEY, main TEXT NOT NULL) WITHOUT ROWID;",
}

# For `project IN {KEYS}`. Its one parameter is any key of the project.
KEYS = """(
    WITH given (key) AS (VALUES (?)) SELECT key FROM given
    UNION ALL SELECT other.key FROM given JOIN main_keys USING (key) JOIN main_keys other USING (main)
)"""


class Seen(NamedTuple):
    """A row of `checkouts`."""

    project: str
    folder: str
    location: str
    remote: str
    born: str
    inode: str


def evolve(db: apsw.Connection, event: "Event") -> None:
    if event.kind == "checkout.seen":
        body = cast("Any", event.body())
        row = *(getattr(body, field) for field in Seen._fields), event.pos
        db.execute("INSERT INTO checkouts VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    elif event.kind in ("project.merged", "project.removed", "project.kept"):
        db.execute("DELETE FROM project_merges WHERE id = ?", (event.subject,))
        body = cast("Any", event.body())
        if body:
            db.execute("INSERT INTO project_merges VALUES (?, ?, ?)", (event.subject, body.source, body.into))
        _regroup(db)
    elif '"project":"' in event.text and (event.subject or event.kind == "error.occurred"):
        from lorelog_eventlog.events.base import ERASED

        body = cast("Any", event.body())
        for item in [edit.item for edit in getattr(body, "edits", ())] or [body]:
            if (key := getattr(item, "project", "")) not in ("", ERASED):  # as when an error's session was forgotten
                query = "INSERT INTO project_keys VALUES (?1, ?2) ON CONFLICT DO UPDATE SET local = 1 WHERE ?2 > local"
                db.execute(query, (key, event.actor != "sync"))


def _regroup(db: apsw.Connection) -> None:
    main: dict[str, str] = {}
    for source, target in db.execute("SELECT source, target FROM project_merges ORDER BY rowid"):
        old, new = main.setdefault(source, source), main.setdefault(target, target)
        main.update({key: new for key, value in main.items() if value == old})
    db.execute("DELETE FROM main_keys")
    db.executemany("INSERT INTO main_keys VALUES (?, ?)", main.items())


def within(key: str | None) -> str:
    """The condition for being in a project, or in any if it is None. Its one parameter is that key."""
    return "? IS NULL" if key is None else f"project IN {KEYS}"


def keys(db: apsw.Connection, key: str) -> frozenset[str]:
    """All the keys of the project that has this one."""
    return frozenset(each for (each,) in db.execute(f"SELECT key FROM {KEYS}", (key,)))


def visible(db: apsw.Connection, key: str) -> frozenset[str]:
    """The keys of what is offered in a project: its own, and "" for everywhere."""
    return keys(db, key) | {""}


def main_key(db: apsw.Connection, key: str) -> str:
    return db.execute("SELECT main FROM main_keys WHERE key = ?", (key,)).get or key


def all_keys(db: apsw.Connection) -> set[str]:
    query = "SELECT key FROM project_keys UNION SELECT project FROM checkouts UNION SELECT key FROM main_keys"
    return {key for (key,) in db.execute(query)}


def local_keys(db: apsw.Connection) -> set[str]:
    """The keys under which something was stored on this machine."""
    return {key for (key,) in db.execute("SELECT key FROM project_keys WHERE local")}


def history(db: apsw.Connection) -> list[Seen]:
    """Every time that a checkout was recorded, the latest first."""
    return _seen(db, "1 ORDER BY pos DESC")


def last_seen(db: apsw.Connection, folder: str) -> Seen | None:
    return next(iter(_seen(db, "folder = ? ORDER BY pos DESC LIMIT 1", folder)), None)


def checkouts(db: apsw.Connection, key: str) -> list[Seen]:
    """The folders that held the project when they were last seen, the latest first. They may be gone."""
    latest = "pos IN (SELECT max(pos) FROM checkouts WHERE folder != '' GROUP BY folder)"
    return _seen(db, f"{latest} AND project IN {KEYS} ORDER BY pos DESC", key)


def _seen(db: apsw.Connection, where: str, *values: str) -> list[Seen]:
    return [Seen(*row) for row in db.execute(f"SELECT {', '.join(Seen._fields)} FROM checkouts WHERE {where}", values)]


def name(db: apsw.Connection, key: str) -> str:
    """What people and models call the project; "" for none."""
    return key and names(db, {key})[main_key(db, key)]


def names(db: apsw.Connection, more: set[str]) -> dict[str, str]:
    """Each project's name by its main key: as much of the end of its address as tells it from the others."""
    main = dict(db.execute("SELECT key, main FROM main_keys"))
    endings = {key: _endings(key) for key in {main.get(key, key) for key in all_keys(db) | more} - {""}}
    uses: dict[str, int] = {}
    for ending in (ending for found in endings.values() for ending in found):
        uses[ending.casefold()] = uses.get(ending.casefold(), 0) + 1
    return {key: next((e for e in found if uses[e.casefold()] == 1), key) for key, found in endings.items()}


def _endings(address: str) -> list[str]:
    parts = re.findall(r"[^/\\]+", re.sub(r"[/\\]?\.(git|bare)$", "", address))
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]
