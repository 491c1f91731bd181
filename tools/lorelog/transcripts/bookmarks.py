"""How far a repeated job on transcripts has got. Losing a bookmark costs only time."""

import json
import os
from hashlib import sha256

from lorelog_eventlog.log import Log


def get(log: Log, job: str) -> list[int] | None:
    with log.connected() as db:
        place = db.execute("SELECT place FROM bookmarks WHERE job = ?", (_key(job),)).get
    return json.loads(place) if place else None


def put(log: Log, job: str, place: list[int]) -> None:
    with log.writing() as db:
        db.execute("REPLACE INTO bookmarks VALUES (?, ?)", (_key(job), json.dumps(place)))


def clear(log: Log) -> None:
    if log.exists:
        with log.writing() as db:
            db.execute("DELETE FROM bookmarks")


def _key(job: str) -> bytes:
    """Jobs are named by paths, which should not outlive a forgotten session."""
    return sha256(os.fsencode(job)).digest()[:12]
