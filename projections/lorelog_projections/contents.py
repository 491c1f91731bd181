"""Support files, each stored once. An event names a file's content, and whoever reads an item gets it back whole."""

from collections.abc import Callable
from hashlib import sha256
from typing import TypeVar, cast
from weakref import WeakValueDictionary

import apsw
from msgspec import structs

from lorelog_eventlog.envelope import Event, new_id
from lorelog_eventlog.events import ENDINGS
from lorelog_eventlog.events.base import SHARED, Body, NewEvent
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.skills import SKILL_FILE, STORED, Content, File, Skill
from lorelog_eventlog.log import select

B = TypeVar("B", bound=Body | None)

FOLDS = (STORED,)
TABLES = {
    "contents": """
        CREATE TABLE contents (
            id TEXT PRIMARY KEY, pos INTEGER NOT NULL, digest BLOB NOT NULL, shared INTEGER NOT NULL
        ) WITHOUT ROWID;
        CREATE INDEX contents_by_digest ON contents (digest);
    """
}

# Versions that are in memory together share one copy of a file. An erasure changes the salt, and so the key.
_loaded: WeakValueDictionary[tuple[apsw.Connection, int, bytes, bool], File] = WeakValueDictionary()


def evolve(db: apsw.Connection, events: list[Event]) -> None:
    """It sees received events too. The first to use an id keeps it, so no later one can alter a version."""
    for event in events:
        digest = sha256(cast(Content, event.body()).file().data).digest()
        row = event.subject, event.pos, digest, event.stream == SHARED
        db.execute("INSERT OR IGNORE INTO contents VALUES (?, ?, ?, ?)", row)


def set_aside(db: apsw.Connection, new_events: list[NewEvent], stream_of: Callable[[NewEvent], str]) -> list[NewEvent]:
    """The events with references for their support files, after one event for each content that the log lacks.

    What only a proposal holds stays on this machine, so it is stored once more if it is approved.
    """
    added: dict[tuple[bytes, bool], Content] = {}

    def referring(new: NewEvent) -> NewEvent:
        def reference(file: File) -> File:
            digest, shared = sha256(data := file.data).digest(), stream_of(new) == SHARED
            stored = db.execute("SELECT min(id) FROM contents WHERE digest = ? AND shared >= ?", (digest, shared)).get
            stored = stored or added.setdefault((digest, shared), Content.of(new_id(), data, shared)).id
            return File(stored=stored, executable=file.executable)

        return new if new.kind in ENDINGS else new._replace(body=_with_files(new.body, reference))

    referring_events = [*map(referring, new_events)]
    return [*(NewEvent(STORED, content) for content in added.values()), *referring_events]


def filled(db: apsw.Connection, body: B, pos: int) -> B:
    """The body of the event at a position, with its files. One that a salvage could not save is left out."""
    if not isinstance(body, (Skill, Proposal)):
        return body
    return _with_files(body, lambda file: _load(db, file, pos) if file.stored else file)


def _load(db: apsw.Connection, reference: File, before: int) -> File | None:
    query = "SELECT pos, salt FROM contents JOIN texts USING (pos) WHERE id = ? AND pos < ?"
    pos, salt = db.execute(query, (reference.stored, before)).get or (0, b"")
    key = db, pos, salt, reference.executable
    if (file := _loaded.get(key)) is None and pos:
        content = cast(Content, select(db, "pos = ?", pos)[0].body())
        file = _loaded[key] = content.file(reference.executable)
    return file


def _with_files(body: B, change: Callable[[File], File | None]) -> B:
    """The body with each support file passed through `change`."""
    if isinstance(body, Skill):
        files = {path: change(file) if path != SKILL_FILE and (file.text or file.stored) else file
                 for path, file in body.files.items()}  # fmt: skip
        return cast(B, body.with_fields(files={path: file for path, file in files.items() if file}))
    if isinstance(body, Proposal):
        edits = [
            structs.replace(edit, before=_with_files(edit.before, change), after=_with_files(edit.after, change))
            for edit in body.edits
        ]
        return cast(B, body.with_fields(edits=tuple(edits)))
    return body
