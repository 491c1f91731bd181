"""Where a store keeps things, inside its folder and outside."""

import os
from collections.abc import Iterator
from pathlib import Path

from lorelog.core.home import ERASING, INDEX_DB, LEARNING_DB, TRANSCRIPTS_DB
from lorelog.core.settings import Settings
from lorelog.files import memory
from lorelog.files.skill_folders import top_folder
from lorelog.writer import Writer
from lorelog_eventlog.events.memory import TARGETS

DATABASES = (LEARNING_DB, TRANSCRIPTS_DB, INDEX_DB)
RULES_FILE = "RULES.md"
PROJECTED = ("memories", "skills", RULES_FILE)


def is_machinery(name: str) -> bool:
    """Whether a file in the store's folder is not to be searched. Closing a database drops this process's locks."""
    return name.lstrip(".").startswith((*DATABASES, ERASING)) or name.endswith(("lock", ".stamp"))


def set_aside(writer: Writer) -> list[Path]:
    """The stores that a restore replaced."""
    return [top for top in sorted(writer.home.glob("replaced-*")) if any((top / name).exists() for name in DATABASES)]


def memory_files(writer: Writer) -> list[Path]:
    folders = _attached(writer).memory.folders
    return [path for target in TARGETS for path in memory.copies(writer.home, folders, target)]


def skill_roots(writer: Writer) -> list[Path]:
    """The hosts' folders for global skills."""
    return [top for root in _attached(writer).skills.roots if (top := top_folder(root, writer.home, ""))]


def skill_folders(writer: Writer) -> list[Path]:
    """Each folder that holds a copy of a live skill, as against a host's own skill of the same name."""
    with writer.read() as state:
        return writer.files.skill_folders(state, writer.settings)


def _attached(writer: Writer) -> Settings:
    with writer.events.reading() as db:
        return writer.files.settings(db, writer.settings)


def walk(top: Path) -> Iterator[Path]:
    """The files under a folder. Links are not followed: they could lead anywhere."""
    for folder, _, names in os.walk(top):
        yield from (path for name in sorted(names) if not (path := Path(folder, name)).is_symlink())
