"""Tells that no skill has changed, on disk or in the log, without reading any: by sizes and times, as git does."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lorelog.core.settings.files import SkillRoot
from lorelog.decide.skills import NOT_PART_OF_A_SKILL
from lorelog.files.skill_folders import top_folder
from lorelog.files.skills import OWN_ROOT
from lorelog.files.survey import digest
from lorelog_eventlog.events.skills import Skill
from lorelog_projections.changes import latest
from lorelog_projections.state import State

FILE = "skills.stamp"
_SETTLED = 2 * 10**9  # nanoseconds; a file any newer could change again within one tick of its file system's clock
_MOST_FILES = 100_000  # so that a link to a huge tree, or a loop of links, costs little


def take(state: State, home: Path, roots: tuple[SkillRoot, ...]) -> str:
    """The stamp of things as they are, or "" if it cannot be trusted to change when they do."""
    if not (last_skill := latest(state.db, "skill")):
        return ""
    last = max(last_skill, latest(state.db, "proposal"), latest(state.db, "text.erased"))
    projects = {skill.project for skill in state.all(Skill)} if any(root.project_path for root in roots) else set()
    tops = {top_folder(root, home, project) for root in (OWN_ROOT, *roots) for project in {"", *projects}}
    seen: list[object] = [roots, state.db.execute("SELECT id FROM events WHERE pos = ?", (last,)).get]
    settled = time.time_ns() - _SETTLED
    try:
        for top in sorted(filter(None, tops)):
            seen += top, top.exists()
            for path, status in _walk(str(top)) if top.exists() else ():
                if max(status.st_mtime_ns, status.st_ctime_ns) > settled or len(seen) > _MOST_FILES:
                    return ""
                seen.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except OSError:
        return ""
    return digest(ascii(seen).encode())


def saved(home: Path) -> str | None:
    with suppress(OSError, ValueError):
        return (home / FILE).read_text("ascii")
    return None


def save(home: Path, stamp: str) -> None:
    """Note that the skills agreed with the log when they had this stamp. Losing that only costs time."""
    with suppress(OSError), open(home / FILE, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(stamp)


def _walk(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(folder) as listing:
        entries = [e for e in listing if e.name == ".bundled_manifest" or not NOT_PART_OF_A_SKILL.fullmatch(e.name)]
    for entry in entries:
        yield entry.path, entry.stat()
        if entry.is_dir():
            yield from _walk(entry.path)
