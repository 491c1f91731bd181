"""What a store notes about folders on this machine. Like the bases, marks are neither events nor derived from any."""

import os
from collections.abc import Mapping
from hashlib import sha256

import apsw


def get(db: apsw.Connection, name: str) -> str | None:
    value = db.execute("SELECT value FROM meta WHERE name = ?", (_key(name),)).get
    return None if value is None else os.fsdecode(value)


def put(db: apsw.Connection, marks: Mapping[str, str]) -> None:
    for name, value in marks.items():
        db.execute("REPLACE INTO meta VALUES (?, ?)", (_key(name), os.fsencode(value)))


def _key(name: str) -> str:
    """Hashed, as the name of a folder would otherwise outlast an erasure."""
    return f"mark {sha256(os.fsencode(name)).hexdigest()[:32]}"
