"""Which of the folders that the settings name are this store's to write.

A store marks each folder with its own path and inode. A copy has the original's marks, and so leaves those folders
alone. It is the same store if it is at the same path, as after a restore, or has the same inode and left no store
behind, as after a rename.
"""

import os
from collections.abc import Iterable
from pathlib import Path

import apsw
import attrs

from lorelog.core.home import LEARNING_DB
from lorelog.core.settings import Settings
from lorelog.files import marks
from lorelog_eventlog.error import Error
from lorelog_eventlog.log import Log


@attrs.frozen
class Attachment:
    settings: Settings  # without the folders of another store
    foreign: dict[str, str]  # those folders, each with the path of the store that it belongs to
    unmarked: dict[str, str]  # the marks that are missing or out of date


def examine(db: apsw.Connection, home: Path, settings: Settings) -> Attachment:
    foreign, unmarked = {}, {}
    folders = _shared_folders(settings)
    ours = _mark(home) if folders and home.exists() else ""
    for name in folders:
        if (mark := marks.get(db, _key(name))) == ours:
            continue
        if mark is None or _is_same_store(mark, home):
            unmarked[_key(name)] = ours
        else:
            foreign[name] = mark.partition(" ")[2]
    if foreign:
        memory = attrs.evolve(settings.memory, folders=tuple(f for f in settings.memory.folders if f not in foreign))
        skills = attrs.evolve(settings.skills, roots=tuple(r for r in settings.skills.roots if r.path not in foreign))
        settings = attrs.evolve(settings, memory=memory, skills=skills)
    return Attachment(settings, foreign, unmarked)


def take_over(log: Log, settings: Settings, only: Iterable[str] | None = None) -> None:
    """Make the folders of another store this one's: those named, or else all."""
    home, wanted = log.path.parent, None if only is None else set(map(_resolved, only))
    with log.reading() as db:
        folders = [f for f in examine(db, home, settings).foreign if wanted is None or _resolved(f) in wanted]
    if folders:
        with log.writing() as db:
            marks.put(db, dict.fromkeys(map(_key, folders), _mark(home)))


def detached_folders(db: apsw.Connection, home: Path, settings: Settings) -> list[Error]:
    hint = "If this store has replaced that one, run `lorelog rebuild --attach`."
    return [
        Error("detached", f"This store is a copy of {store}, so it leaves {folder} alone.", hint)
        for folder, store in examine(db, home, settings).foreign.items()
    ]


def _resolved(folder: str) -> Path:
    return Path(folder).expanduser().resolve()


def _shared_folders(settings: Settings) -> list[str]:
    """One that lies inside the store is copied along with it."""
    roots = settings.skills.roots
    outside = filter(_leads_outside, (*settings.memory.folders, *(root.path for root in roots)))
    return [*outside, *(root.path for root in roots if root.project_path)]


def _leads_outside(folder: str) -> bool:
    return os.path.isabs(folder) or folder.startswith("~") or ".." in folder


def _key(folder: str) -> str:
    return f"attached {os.path.normpath(os.path.expanduser(folder))}"


def _mark(home: Path) -> str:
    return f"{home.stat().st_ino} {home.resolve()}"


def _is_same_store(mark: str, home: Path) -> bool:
    inode, _, path = mark.partition(" ")
    if os.path.exists(os.path.join(path, LEARNING_DB)):
        return os.path.samefile(path, home)
    return int(inode) == home.stat().st_ino
