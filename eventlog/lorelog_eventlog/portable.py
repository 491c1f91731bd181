"""The calls that differ between Linux, macOS and Windows, or between file systems."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath

MACHINE_ID_FILES = ("/etc/machine-id", "/var/lib/dbus/machine-id")
_IN_USE = (5, 32)  # Windows's ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_AT_FDCWD, _RENAME_NOREPLACE, _RENAME_EXCHANGE = -100, 1, 2  # Linux's


def sqlite_uri(path: PurePath) -> str:
    """SQLite allows no host in a URI, so the server of a UNC path goes in the URI's path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def sync(descriptor: int) -> None:
    """Put a file or folder on the disk itself. macOS's fsync stops at the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # not every file system has it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def replace(source: Path, target: Path) -> None:
    """`os.replace`, which Windows refuses for as long as an editor, indexer or virus scanner has either file open."""
    for pause in _PAUSES:
        try:
            return os.replace(source, target)
        except PermissionError as failure:
            if getattr(failure, "winerror", None) not in _IN_USE:
                raise
        time.sleep(pause)
    return os.replace(source, target)


def exchange(source: Path, target: Path) -> None:
    """Like `replace`, but on Linux the file that is displaced takes the source's name, so that it can be looked at."""
    rename, paths = _renameat2(), (_AT_FDCWD, os.fsencode(source), _AT_FDCWD, os.fsencode(target))
    if not (rename and any(rename(*paths, flag) == 0 for flag in (_RENAME_NOREPLACE, _RENAME_EXCHANGE))):
        replace(source, target)  # not every file system has it


@cache
def _renameat2() -> Callable[..., int] | None:
    with suppress(ImportError, AttributeError, OSError):
        import ctypes

        return ctypes.CDLL(None).renameat2 if sys.platform == "linux" else None
    return None


def place_unless_present(draft: Path, target: Path) -> None:
    """Give a finished file its name, unless another process was first. The caller deletes what is left of the draft."""
    with suppress(FileExistsError):
        if sys.platform == "win32":
            os.rename(draft, target)  # never replaces a file there
            return
        try:
            os.link(draft, target)
        except OSError:  # exFAT and some shared folders have no hard links
            import fcntl

            folder = os.open(target.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                if not os.path.lexists(target):
                    os.rename(draft, target)
            finally:
                os.close(folder)


@cache
def machine_id() -> str:
    """What the system calls this machine, or "". Unlike the host name, it stays the same from network to network."""
    with suppress(OSError):
        if sys.platform == "win32":
            import winreg

            access = winreg.KEY_READ | winreg.KEY_WOW64_64KEY
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, r"SOFTWARE\Microsoft\Cryptography", 0, access) as key:
                return str(winreg.QueryValueEx(key, "MachineGuid")[0])
        if sys.platform == "darwin":
            import ctypes

            uuid, timeout = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(5, 0)
            return uuid.raw.hex() if ctypes.CDLL(None).gethostuuid(uuid, timeout) == 0 else ""
    for path in MACHINE_ID_FILES:
        with suppress(OSError):
            if len(found := Path(path).read_bytes().strip()) == 32:  # an image leaves it empty or "uninitialized"
                return found.hex()
    return ""


def places(file: Path) -> list[str]:
    """Hashes that name this very file on this machine. Store the first; earlier releases stored the last."""
    import platform
    from hashlib import sha256

    where = f"{file.resolve()}\0{file.stat().st_ino}"
    machines = filter(None, (machine_id(), platform.node()))
    return [sha256(os.fsencode(f"{machine}\0{where}")).hexdigest() for machine in machines]
