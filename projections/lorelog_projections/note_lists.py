"""The live notes a page at a time, from the recall index."""

from collections.abc import Collection

import apsw

from lorelog_projections.versions import hashed

SUBSETS = {
    "": "WHERE 1",
    "pinned": "INDEXED BY recall_pinned WHERE pinned",
    "expiring": "INDEXED BY recall_expiring WHERE expires IS NOT NULL",
}


def newest(db: apsw.Connection, projects: Collection[str] | None, subset: str, offset: int, limit: int) -> list[str]:
    """Their ids, the last written first. `projects` are keys, or None for all."""
    places = ["1"] if projects is None else [f"project = {hashed(key):d}" for key in projects]
    select = f"SELECT pos, item FROM recall_items {SUBSETS[subset]} AND noun = 'note'"
    # A union, since SQLite merges its parts in order and would sort all that an IN finds.
    query = " UNION ALL ".join(f"{select} AND {place}" for place in places)
    return [item for _, item in db.execute(f"{query} ORDER BY pos DESC LIMIT ? OFFSET ?", (limit, offset))]
