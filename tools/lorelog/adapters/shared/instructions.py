"""Reading the files of instructions that a harness loads by itself."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lorelog.core.repository import find_top
from lorelog.core.textfile import read_text
from lorelog_eventlog.error import Error

_MAX_BYTES = 1_000_000


def text_of(path: Path) -> str:
    """Nothing, if it cannot be read."""
    with suppress(Error, ValueError):
        return read_text(path, _MAX_BYTES)
    return ""


def first_of(folders: Iterable[Path], *names: str) -> str:
    """The text of the first such file that has any."""
    return next(filter(str.strip, (text_of(folder / name) for folder in folders for name in names)), "")


def down_to(cwd: Path) -> list[Path]:
    """The folders from the top of the checkout to this one. Outside any, just this one."""
    top = find_top(cwd) or cwd
    return [folder for folder in (*reversed(cwd.parents), cwd) if folder.is_relative_to(top)]
