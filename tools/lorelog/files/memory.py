"""Comparing each copy of MEMORY.md and USER.md with the log."""

import json
from functools import lru_cache, partial
from pathlib import Path

import apsw

from lorelog.core.textfile import decode, read_bytes
from lorelog.decide import memory_edits
from lorelog.files.bases import Base
from lorelog.files.survey import FileState, Outside, Survey, Write, digest
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import Target
from lorelog_eventlog.reasons import because
from lorelog_projections import memory_file
from lorelog_projections.state import State

MAX_BYTES = 5_000_000
MAX_ENTRIES = 50_000

Versions = dict[str, tuple[str, int]]  # by text: the id of its entry, and a position at which the entry had it


@lru_cache(maxsize=64)
def copies(home: Path, folders: tuple[str, ...], target: Target) -> list[Path]:
    """The store's own file, then those in the further folders."""
    return [home / Path(folder).expanduser() / memory_file.NAMES[target] for folder in ("memories", *folders)]


def parse(data: bytes, path: Path, encoding: str = "utf-8") -> list[str]:
    texts = memory_file.parse(decode(data, path, encoding).replace("\ufeff", ""))
    if len(texts) > MAX_ENTRIES:
        raise Error("too-large", f"{path} is over the limit of {MAX_ENTRIES:,} entries.", "Shorten it.")
    return texts


def look(survey: Survey, state: State, target: Target, path: Path, base: Base | None, render: bool) -> None:
    data = read_bytes(path, MAX_BYTES)
    found = FileState(path, target, digest(data))
    if data is not None and (base is None or base.digest != found.digest):
        known, disk = _known(state.db, target, base) if base else {}, parse(data, path)
        decide = partial(memory_edits.record, target=target, base=list(known), disk=disk)
        survey.outside.append(
            Outside([found], because("edited", path=path), decide, partial(_entries, target, known, disk))
        )
    elif render or data is None:
        wanted = memory_file.render(state.entries(target)).encode()
        if data != wanted and (data is not None or state.pos):
            survey.writes.append(Write(found, target, wanted))


def _versions(state: State, target: Target) -> Versions:
    pos = state.pos  # a query, for the present state
    return {entry.text: (entry.id, pos) for entry in state.entries(target)}


def _known(db: apsw.Connection, target: Target, base: Base) -> Versions:
    """What the file held, in order."""
    if base.entries is None:
        return _versions(State(db, base.pos), target)
    versions = [(entry, pos) for entry, pos in json.loads(base.entries)]
    states = [State(db, pos) for pos in {pos for _, pos in versions}]
    texts = {version: text for state in states for text, version in _versions(state, target).items()}
    return {texts[version]: version for version in versions if version in texts}


def _entries(target: Target, known: Versions, disk: list[str], state: State) -> str:
    """The log may be ahead of the file. It is told by ids and positions, as texts here would escape an erasure."""
    versions = known | _versions(state, target)
    return json.dumps([versions[text] for text in disk])
