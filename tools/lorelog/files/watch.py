"""Has Linux say where something has happened in some folders, which takes no longer for thousands than for one."""

import ctypes
import os
import struct
import sys
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

_CHANGES = 0x0FCE  # inotify's MODIFY, ATTRIB, CLOSE_WRITE, MOVE, CREATE, DELETE, DELETE_SELF and MOVE_SELF
_LOST = 0x6000  # UNMOUNT and Q_OVERFLOW
_UNWATCHED = 0x8000  # IGNORED
_EVENT = struct.Struct("iIII")  # the watch, the mask, a cookie, and the length of the name that follows
# ext, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. On a shared disk, another machine's writes would go unreported.
_LOCAL_DISKS = {0xEF53, 0x58465342, 0x9123683E, 0x2FC12FC1, 0xF2F52010, 0x01021994, 0x794C7630}
_MOST_PATHS = 7000  # editors and build tools draw on the same allowance


class Watch:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._descriptor = -1
        self._owner = os.getpid()
        self._paths: dict[int, set[str]] = defaultdict(set)  # links can give one watch several
        self._devices: set[int] = set()
        if sys.platform == "linux":
            self._libc = ctypes.CDLL(None)
            self._descriptor = self._libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)
        self.is_whole = self._descriptor >= 0  # until some path cannot be watched
        if self.is_whole:
            weakref.finalize(self, os.close, self._descriptor)

    def add(self, path: str) -> None:
        """Watch a file, or a folder with the files directly in it."""
        if not self.is_whole:
            return
        device, watch = os.stat(path).st_dev, -1
        if len(self._paths) < _MOST_PATHS and (device in self._devices or self._is_local(path)):
            watch = self._libc.inotify_add_watch(self._descriptor, os.fsencode(path), _CHANGES)
        self._devices.add(device)
        self._paths[watch].add(path)
        self.is_whole = watch >= 0

    def touched(self) -> set[str] | None:
        """The paths that changed since it was last asked, or None if it cannot tell."""
        if not self.is_whole or os.getpid() != self._owner:  # a forked child would take its parent's news
            return None
        found: set[str] = set()
        for watch, mask, name in self._events():
            if mask & _LOST:
                return None
            found.update(os.path.join(path, name) if name else path for path in self._paths.get(watch, ()))
            if mask & _UNWATCHED:
                self._paths.pop(watch, None)
        return found

    def _events(self) -> Iterator[tuple[int, int, str]]:
        with suppress(BlockingIOError):
            while data := os.read(self._descriptor, 1 << 16):
                end = 0
                while end < len(data):
                    watch, mask, _, length = _EVENT.unpack_from(data, end)
                    end += _EVENT.size + length
                    yield watch, mask, os.fsdecode(data[end - length : end].rstrip(b"\0"))

    def _is_local(self, path: str) -> bool:
        status = (ctypes.c_ulong * 32)()  # a struct statfs, which begins with the type
        return self._libc.statfs(os.fsencode(path), status) == 0 and status[0] & 0xFFFFFFFF in _LOCAL_DISKS
