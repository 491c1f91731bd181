"""Has Linux say whether anything has happened in some folders, which takes no longer for thousands than for one."""

import ctypes
import os
import select
import sys
import weakref

_CHANGES = 0x0FCE  # inotify's MODIFY, ATTRIB, CLOSE_WRITE, MOVE, CREATE, DELETE, DELETE_SELF and MOVE_SELF
# ext, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. On a shared disk, another machine's writes would go unreported.
_LOCAL_DISKS = {0xEF53, 0x58465342, 0x9123683E, 0x2FC12FC1, 0xF2F52010, 0x01021994, 0x794C7630}
_MOST_PATHS = 7000  # editors and build tools draw on the same allowance


class Watch:
    """Good for one change. Its queue is never read, so threads and forked children can all ask it."""

    def __init__(self) -> None:
        self._descriptor = -1
        self._paths = 0
        self._devices: set[int] = set()
        if sys.platform == "linux":
            self._libc = ctypes.CDLL(None)
            self._descriptor = self._libc.inotify_init1(os.O_CLOEXEC)
        self._is_whole = self._descriptor >= 0
        if self._is_whole:
            weakref.finalize(self, os.close, self._descriptor)

    def add(self, path: str, device: int) -> None:
        """Watch a file, or a folder with the files directly in it."""
        self._paths += 1
        self._is_whole = (
            self._is_whole
            and self._paths <= _MOST_PATHS
            and (device in self._devices or self._is_local(path))
            and self._libc.inotify_add_watch(self._descriptor, os.fsencode(path), _CHANGES) >= 0
        )
        self._devices.add(device)

    def is_quiet(self) -> bool:
        """False as well if some path could not be watched."""
        if not self._is_whole:
            return False
        poll = select.poll()
        poll.register(self._descriptor, select.POLLIN)
        return not poll.poll(0)

    def _is_local(self, path: str) -> bool:
        status = (ctypes.c_ulong * 32)()  # a struct statfs, which begins with the type
        return self._libc.statfs(os.fsencode(path), status) == 0 and status[0] & 0xFFFFFFFF in _LOCAL_DISKS
