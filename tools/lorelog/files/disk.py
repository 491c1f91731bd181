"""Private folders, durable writes and locks."""

import os
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from lorelog_eventlog import fork, portable
from lorelog_eventlog.database import busy_error, disk_error
from lorelog_eventlog.events.skills import SKILL_FILE

TEMPORARY = ".lorelog-tmp"  # ends the name of a file that is not yet in place

_HERMES_TIMEOUT = 10
_holders: set[tuple[Path, int, int]] = set()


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
            with suppress(PermissionError):  # exFAT has no modes
                os.chmod(path, mode | stat.S_IXUSR if executable else mode)
            portable.sync(file.fileno())
    except OSError:
        path.unlink(missing_ok=True)
        raise
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            portable.sync(folder)
        finally:
            os.close(folder)


def replace_file(path: Path, data: bytes, executable: bool = False) -> None:
    """Atomically, keeping the file's mode and any link to it."""
    target = real(path)
    draft = target.with_name(f".{target.name}.new{TEMPORARY}")
    try:
        write_durably(draft, data, target, executable)
        portable.replace(draft, target)
    except OSError as failure:
        raise disk_error(path, failure) from failure


@contextmanager
def locked(path: Path, timeout: float) -> Iterator[None]:
    """An OS lock, which dies with its process. A thread may take it again while it holds it."""
    holder = path, os.getpid(), threading.get_ident()
    if holder in _holders:
        yield
        return
    with fork.lock(), _os_lock(path, timeout):  # a forked child would share the lock, and keep it if this process died
        _holders.add(holder)
        try:
            yield
        finally:
            _holders.discard(holder)


@contextmanager
def _os_lock(path: Path, timeout: float) -> Iterator[None]:
    from filelock import lock_descriptor, unlock_descriptor  # FileLock would add a fifth to the time of a write

    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as failure:
        raise disk_error(path, failure) from failure
    try:
        deadline = time.monotonic() + timeout
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() >= deadline:
                raise busy_error(path, timeout)
            time.sleep(0.002)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)


def hermes_lock(memory_file: Path) -> AbstractContextManager[None]:
    """The lock that Hermes holds while it rewrites a memory file."""
    return locked(memory_file.with_name(f"{memory_file.name}.lock"), _HERMES_TIMEOUT)
