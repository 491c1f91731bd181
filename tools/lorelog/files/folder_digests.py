"""A digest for each folder of skills, made from its files' sizes and times, as git's index is.

A process that keeps asking about many folders has the system watch them, and looks only where something happened.
"""

import os
import time
from hashlib import blake2b
from typing import TYPE_CHECKING

from lorelog.decide.skills import NOT_PART_OF_A_SKILL

if TYPE_CHECKING:
    from lorelog.files.watch import Watch

UNSETTLED = "?"  # begins a digest that stands for one look alone
_SETTLED = 2 * 10**9  # nanoseconds; a file any newer could change again within one tick of its file system's clock
_MOST_ENTRIES = 100_000  # so that a link to a huge tree, or a loop of links, costs little
_WORTH_WATCHING = 30  # files and folders
_MOST_TOUCHED = 100  # paths; for more, a whole walk is quicker


class FolderDigests:
    """Only folders that hold files have one. It is filed under a hash of the path, so no name outlasts an erasure."""

    def __init__(self) -> None:
        self._tops: dict[str, int] = {}
        self._digests: dict[str, str] = {}
        self._keys: dict[str, str] = {}  # by path, for every folder
        self._entries = 0  # met in the last look
        self._watch: Watch | None = None
        self._is_watchable = True

    def look(self, tops: dict[str, int]) -> dict[str, str] | None:
        """The digests as they are now, or None if some folder cannot be read. Each top comes with its inode."""
        watch, self._watch = self._watch, None  # a look that is cut off has used up its news
        touched = watch.touched() if watch and tops == self._tops else None
        try:
            if touched is None or len(touched) > _MOST_TOUCHED:
                watch = self._walk(tops)
            else:
                self._follow(touched, watch)
        except OSError:
            return None
        self._watch = watch
        return self._digests.copy()

    def paths(self, keys: set[str]) -> list[str]:
        return [path for path, key in self._keys.items() if key in keys]

    def _walk(self, tops: dict[str, int]) -> "Watch | None":
        watch = None
        if self._is_watchable and len(self._keys) + self._entries > _WORTH_WATCHING:
            from lorelog.files.watch import Watch  # the hook looks only once, and has no time for ctypes

            watch = Watch()
        self._tops, self._digests, self._keys, self._entries = tops, {}, {}, 0
        for top in tops:
            self._descend(top, watch)
        if watch and not watch.is_whole:
            self._is_watchable = False
        return watch

    def _follow(self, touched: set[str], watch: "Watch | None") -> None:
        touched = {path for path in touched if path in self._keys or _matters(os.path.basename(path))}
        self._entries = 0
        for path in touched:
            if path in self._keys:
                inside = f"{path}{os.sep}"
                for folder in [path, *(folder for folder in self._keys if folder.startswith(inside))]:
                    self._digests.pop(self._keys.pop(folder), None)
            if os.path.isdir(path):
                self._descend(path, watch)
        for folder in self._keys.keys() & set(map(os.path.dirname, touched)):
            self._list(folder, watch)

    def _descend(self, folder: str, watch: "Watch | None") -> None:
        """A folder is watched before it is read, so that no change falls between the two."""
        if watch:
            watch.add(folder)
        for inner in self._list(folder, watch):
            self._descend(inner, watch)

    def _list(self, folder: str, watch: "Watch | None") -> list[str]:
        """Note the folder's own files, and return the folders in it."""
        files, inner, settled = [], [], time.time_ns() - _SETTLED
        is_settled = True
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if _matters(entry.name)]
        self._entries += len(entries)
        if self._entries > _MOST_ENTRIES:
            raise OSError("There are too many files.")
        for entry in entries:
            if entry.is_dir():
                inner.append(entry.path)
                continue
            status = entry.stat()
            if watch and (entry.is_symlink() or status.st_nlink > 1):  # it can be edited from another folder
                watch.add(entry.path)
                status = os.stat(entry.path)
            files.append(f"{entry.name}/{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
            is_settled = is_settled and status.st_mtime_ns <= settled and status.st_ctime_ns <= settled
        key = self._keys[folder] = _hashed(folder)
        if files:
            self._digests[key] = _hashed("/".join(files)) if is_settled else UNSETTLED + os.urandom(8).hex()
        else:
            self._digests.pop(key, None)
        return inner


def _matters(name: str) -> bool:
    return name == ".bundled_manifest" or not NOT_PART_OF_A_SKILL.fullmatch(name)


def _hashed(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()
