"""Tells that no skill has changed, on disk or in the log, without reading any.

Any process can tell by the files' sizes and times, as git does. One that keeps asking about many skills has the system
watch their folders instead.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from lorelog.core.settings.files import SkillRoot
from lorelog.decide.skills import NOT_PART_OF_A_SKILL
from lorelog.files import git, skill_copies
from lorelog.files.skill_folders import top_folder
from lorelog.files.survey import digest
from lorelog_projections.changes import latest
from lorelog_projections.state import State

if TYPE_CHECKING:
    from lorelog.files.watch import Watch

FILE = "skills.stamp"
_SETTLED = 2 * 10**9  # nanoseconds; a file any newer could change again within one tick of its file system's clock
_MOST_FILES = 100_000  # so that a link to a huge tree, or a loop of links, costs little
_WORTH_WATCHING = 30  # files and folders


@attrs.frozen
class Stamp:
    setting: object  # all that bears on the skills apart from their files
    files: str = ""  # a digest, or "" if it cannot be trusted to change when they do
    watch: "Watch | None" = None


class Stamps:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._in_order: Stamp | None = None
        self._size = 0  # of the last walk

    def take(self, state: State, roots: tuple[SkillRoot, ...]) -> Stamp | None:
        """The stamp of things as they are, or None if they are as when they were last in order."""
        if not (last_skill := latest(state.db, "skill")):
            return Stamp(None)
        last = max(last_skill, *(latest(state.db, kind) for kind in ("proposal", "text.erased", "checkout", "project")))
        checkouts = skill_copies.all_checkouts(state) if any(root.project_path for root in roots) else []
        places = ((root, checkout) for root in (skill_copies.OWN_ROOT, *roots) for checkout in ("", *checkouts))
        found = {str(top) for root, checkout in places if (top := top_folder(root, self._home, checkout))}
        tops = {top: _inode(top) for top in sorted(found)}
        last_id = state.db.execute("SELECT id FROM events WHERE pos = ?", (last,)).get
        setting = roots, last_id, tops, [*map(git.birth, checkouts)]
        if (old := self._in_order) and old.watch and old.setting == setting and old.watch.is_quiet():
            return None
        stamp = self._look(setting, [top for top, inode in tops.items() if inode is not None])
        if stamp.files and stamp.files == saved(self._home):
            self._in_order = stamp
            return None
        return stamp

    def keep(self, stamp: Stamp) -> None:
        """Note that the skills agreed with the log when they had this stamp. Losing that only costs time."""
        self._in_order = stamp
        if stamp.files:
            with suppress(OSError), open(self._home / FILE, "w", opener=lambda n, f: os.open(n, f, 0o600)) as file:
                file.write(stamp.files)

    def _look(self, setting: object, tops: list[str]) -> Stamp:
        self._in_order = watch = None
        if self._size > _WORTH_WATCHING:
            from lorelog.files.watch import Watch  # the hook looks only once, and has no time for ctypes

            watch = Watch()
        seen: list[object] = [setting]
        newest, settled = 0, time.time_ns() - _SETTLED
        try:
            for path, status in (pair for top in tops for pair in _walk(top, os.stat(top), watch)):
                if len(seen) > _MOST_FILES:
                    return Stamp(setting)
                newest = max(newest, status.st_mtime_ns, status.st_ctime_ns)
                seen.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError:
            return Stamp(setting)
        self._size = len(seen)
        return Stamp(setting, digest(ascii(seen).encode()) if newest <= settled else "", watch)


def saved(home: Path) -> str | None:
    with suppress(OSError, ValueError):
        return (home / FILE).read_text("ascii")
    return None


def _inode(path: str) -> int | None:
    with suppress(OSError):
        return os.stat(path).st_ino
    return None


def _walk(folder: str, status: os.stat_result, watch: "Watch | None") -> Iterator[tuple[str, os.stat_result]]:
    """A folder is watched before it is read, so that no change falls between the two."""
    if watch:
        watch.add(folder, status.st_dev)
    with os.scandir(folder) as listing:
        entries = [e for e in listing if e.name == ".bundled_manifest" or not NOT_PART_OF_A_SKILL.fullmatch(e.name)]
    for entry in entries:
        status = entry.stat()
        if entry.is_dir():
            yield from _walk(entry.path, status, watch)
        elif watch and (entry.is_symlink() or status.st_nlink > 1):  # it can be edited from another folder
            watch.add(entry.path, status.st_dev)
            status = os.stat(entry.path)
        yield entry.path, status
