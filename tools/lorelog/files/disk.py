"""Private folders, durable writes and locks."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from lorelog_eventlog.database import busy_error, disk_error
from lorelog_eventlog.events.skills import SKILL_FILE

if TYPE_CHECKING:
    from filelock import BaseFileLock

_HERMES_TIMEOUT = 10


def real(path: Path) -> Path:
    """Where a write must land for a link to stay a link."""
    return path.resolve() if path.is_symlink() else path


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def delete(path: Path) -> None:
    """Delete a skill's file. Of a link, or a SKILL.md in a linked folder, only the link goes."""
    (path.parent if path.name == SKILL_FILE and path.parent.is_symlink() else path).unlink(missing_ok=True)


def prune(folder: Path, root: Path) -> None:
    """Remove the folders that a deletion has left empty, short of the root or a project's own."""
    with suppress(OSError):
        while folder != root and folder.name != "skills":
            folder.rmdir()
            folder = folder.parent


def write_durably(path: Path, data: bytes, like: Path, executable: bool = False) -> None:
    """Write a new file with the mode of `like`, or else a private one, and sync it and its name to disk."""
    try:
        mode = stat.S_IMODE(like.stat().st_mode)
    except FileNotFoundError:
        mode = 0o600
        make_folder(path.parent)
    path.unlink(missing_ok=True)
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.chmod(path, mode | stat.S_IXUSR * executable)
            os.fsync(file.fileno())
    except OSError:
        path.unlink(missing_ok=True)
        raise
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def locked(path: Path, timeout: float) -> Iterator[None]:
    """An OS lock, which dies with its process. A thread may take it again while it holds it."""
    lock = _file_lock(path)
    try:
        lock.acquire(timeout, poll_interval=0.002)
    except TimeoutError:
        raise busy_error(path, timeout) from None
    except OSError as failure:
        raise disk_error(path, failure) from failure
    try:
        yield
    finally:
        lock.release()


@contextmanager
def hermes_lock(memory_file: Path) -> Iterator[None]:
    """The lock that Hermes holds while it rewrites a memory file."""
    with locked(memory_file.with_name(f"{memory_file.name}.lock"), _HERMES_TIMEOUT):
        yield


@lru_cache(maxsize=256)
def _file_lock(path: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(path, mode=0o600)
