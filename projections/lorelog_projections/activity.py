"""When changes were made, at a cost that does not grow with their number. Bookkeeping is left out."""

from typing import cast

import apsw


def span(db: apsw.Connection) -> tuple[int, int] | None:
    """The times of the earliest change and the latest."""
    of_changes = "FROM change_spans WHERE NOT routine"
    first, last = db.execute(f"SELECT (SELECT min(at) {of_changes}), (SELECT max(at) {of_changes})").get
    return None if first is None else (first, last)


def count(db: apsw.Connection, after: int, until: int, most: int) -> int:
    """The changes made in a stretch of time, counted up to `most`."""
    query = "SELECT count(*) FROM (SELECT 1 FROM change_spans WHERE NOT routine AND at > ? AND at <= ? LIMIT ?)"
    return int(db.execute(query, (after, until, most)).get)


def following(db: apsw.Connection, pos: int) -> str | None:
    """The first change that begins past a position."""
    query = "SELECT id FROM change_spans WHERE NOT routine AND first > ? ORDER BY first LIMIT 1"
    return cast(str | None, db.execute(query, (pos,)).get)


def by_actor(db: apsw.Connection, actor: str, pos: int, most: int) -> list[tuple[int, str]]:
    """Where each of an actor's first changes past a position begins, and its id."""
    query = "SELECT first, id FROM change_spans WHERE NOT routine AND actor = ? AND first > ? ORDER BY first LIMIT ?"
    return list(db.execute(query, (actor, pos, most)))
