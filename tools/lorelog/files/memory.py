"""Comparing each copy of MEMORY.md and USER.md with the log."""

from functools import lru_cache, partial
from pathlib import Path

from lorelog.decide import memory_edits
from lorelog.files.bases import Base
from lorelog.files.survey import Outside, Sighting, Survey, Write, digest
from lorelog.textfile import decode, read_bytes
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import Target
from lorelog_projections import memory_file
from lorelog_projections.state import State

MAX_BYTES = 5_000_000
MAX_ENTRIES = 50_000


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
    found = Sighting(path, target, digest(data))
    if data is not None and (base is None or base.digest != found.digest):
        known = [entry.text for entry in State(state.db, base.pos).entries(target)] if base else []
        decide = partial(memory_edits.record, target=target, base=known, disk=parse(data, path))
        survey.outside.append(Outside([found], f"{path} was edited", decide))
    elif render or data is None:
        wanted = memory_file.render(state.entries(target)).encode()
        if data != wanted and (data is not None or state.pos):
            survey.writes.append(Write(found, target, wanted))
