"""vectors.db: a vector for each note, lesson and recipe that may be shown. It can always be made again."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import apsw

from lorelog.writer import Writer
from lorelog_eventlog import erase
from lorelog_eventlog.database import Database
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.knowledge import Knowledge
from lorelog_projections import versions

FILE = "vectors.db"
_HINT = "`lorelog embed` mends it, or names the cause."

# `pos`, `noun` and `project` are those of the item's row in `recall_items`.
_SCHEMA = """
CREATE TABLE vectors (
    item TEXT PRIMARY KEY, pos INTEGER NOT NULL, noun TEXT NOT NULL, project INTEGER NOT NULL,
    digest INTEGER NOT NULL, vector BLOB NOT NULL
);
CREATE INDEX vectors_by_place ON vectors (noun, project, pos);
CREATE TABLE marks (name TEXT PRIMARY KEY, value);
"""


class Wanted(NamedTuple):
    item: str
    pos: int
    noun: str
    project: int
    digest: int
    text: str


def database(writer: Writer) -> Database:
    return writer.resource(_open)


def _open(writer: Writer) -> Database:
    return Database(writer.home / FILE, _SCHEMA, durable=False, timeout=writer.timeout)


def marks(writer: Writer) -> dict[str, Any]:
    with database(writer).reading() as db:
        return dict(db.execute("SELECT name, value FROM marks"))


def mark(db: apsw.Connection, **values: str | float) -> None:
    db.executemany("REPLACE INTO marks VALUES (?, ?)", values.items())


def wanted(writer: Writer, only: range = range(2**62)) -> dict[str, Wanted]:
    """By id, what should have a vector, among some positions of the log."""
    with writer.read() as state:
        offered = "FROM recall_items WHERE offered AND pos >= ?1 AND pos < ?2"
        items = versions.select(state.db, f"v.pos IN (SELECT pos {offered})", only.start, only.stop)
        texts = {item.id: "\n".join(filter(None, item.passages)) for item in items if isinstance(item, Knowledge)}
        rows = state.db.execute(f"SELECT item, pos, noun, project {offered} ORDER BY pos DESC", (only.start, only.stop))
        return {
            item: Wanted(item, pos, noun, project, versions.hashed(texts[item]), texts[item])
            for item, pos, noun, project in rows
        }


def prune(writer: Writer) -> list[Wanted]:
    """Drop each vector whose text is gone. Returns what lacks one, newest first."""
    missing = wanted(writer)
    with database(writer).writing() as db:
        for item, pos, digest in db.execute("SELECT item, pos, digest FROM vectors").fetchall():
            if item not in missing or missing[item].digest != digest:
                db.execute("DELETE FROM vectors WHERE item = ?; DELETE FROM marks WHERE name = 'reached'", (item,))
            elif (now := missing.pop(item)).pos != pos:
                db.execute("UPDATE vectors SET pos = ?, project = ? WHERE item = ?", (now.pos, now.project, item))
    return list(missing.values())


def scrub(writer: Writer) -> None:
    """After an erasure, since a text can be guessed from its vector. This holds even if the setting is off now."""
    if database(writer).exists:
        try:
            with writer.exclusive():
                prune(writer)
        except Error as error:
            if error.code != "damaged":
                raise
            discard(writer)
        else:
            erase.scrub(database(writer), writer.timeout)


def discard(writer: Writer) -> None:
    """Other processes may have a sound file open, so that is emptied rather than deleted."""
    if not (file := database(writer)).exists:
        return
    if is_sound(writer):
        with file.writing() as db:
            db.execute("DELETE FROM vectors; DELETE FROM marks")
        return
    file.close()
    for suffix in ("", "-wal", "-shm"):
        Path(f"{file.path}{suffix}").unlink(missing_ok=True)


def is_sound(writer: Writer) -> bool:
    """Whether it can be read, and no vector stands for another text than that of its version in the log."""
    try:
        with database(writer).reading() as db:
            if db.execute("PRAGMA quick_check").get != "ok":
                return False
            rows = db.execute("SELECT item, pos, digest, length(vector) FROM vectors").fetchall()
    except (Error, apsw.Error):
        return False
    live = wanted(writer) if rows else {}
    agree = (live[item].digest == digest for item, pos, digest, _ in rows if item in live and live[item].pos == pos)
    return all(agree) and len({size for *_, size in rows}) <= 1


def model_of(writer: Writer) -> int:
    return versions.hashed(f"{writer.settings.meaning.base_url} {writer.settings.meaning.model}")


def latest(writer: Writer) -> int:
    """It changes whenever something may lack a vector."""
    with writer.read() as state:
        return int(state.db.execute("SELECT coalesce(max(pos), 0) FROM recall_items").get)


def note_failure(writer: Writer, failure: Error) -> None:
    """Turns leave the model alone for a while, and `lorelog status` says why."""
    with database(writer).writing() as db:
        mark(db, failed=time.time(), code=failure.code)


def problems(writer: Writer) -> list[Error]:
    with suppress(Error):
        if not (writer.settings.meaning.model and (found := marks(writer)).get("failed")):
            return []
        return [Error(found["code"], f"Search by meaning failed ({found['code']}), so words serve alone.", _HINT)]
    return [Error("damaged", f"{FILE} cannot be read, so words serve alone.", _HINT)]
