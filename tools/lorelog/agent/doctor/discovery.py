"""Find every file under a root that is meant as a skill, whether or not a host would find it."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import attrs

from lorelog_eventlog.error import Error
from lorelog_eventlog.events.skills import SKILL_FILE

MAX_FOLDERS = 20_000

_NEVER_SKILLS = {"node_modules", "venv", "site-packages", "__pycache__"}
_SUPPORT_FOLDERS = {"references", "templates", "assets", "scripts"}
_ABOUT_THE_ROOT = {"readme", "changelog", "license", "contributing", "description", "agents", "claude"}


@attrs.frozen
class SkillFile:
    path: Path
    relative: PurePosixPath
    within_skill: bool = False


def discover(root: Path) -> list[SkillFile]:
    """The skill files under a root, shallowest first. A skill's own folder or file stands for that one skill."""
    if not root.is_dir():
        is_flat = root.name.lower() != SKILL_FILE.lower()
        return [SkillFile(root, PurePosixPath(*root.parts[-1 if is_flat else -2 :]))]
    found = list(_walk(root))
    if os.path.isfile(root / SKILL_FILE) and not any(len(file.relative.parts) == 2 for file in found):
        return discover(root / SKILL_FILE)
    return found


def _walk(root: Path) -> Iterator[SkillFile]:
    queue = deque([(PurePosixPath(), False)])
    seen: set[str] = set()
    while queue:
        relative, within_skill = queue.popleft()
        folder = root / relative
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        if len(seen) > MAX_FOLDERS:
            message = f"{root} holds more than {MAX_FOLDERS} folders."
            raise Error("too-many-folders", message, "Name the folder that holds the skills themselves.")
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing if not entry.name.startswith(".")}
        except OSError:
            if not within_skill:  # reading it will fail too, and name the cause
                yield SkillFile(folder / SKILL_FILE, relative / SKILL_FILE)
            continue
        names = sorted(entries.keys() - _NEVER_SKILLS)
        if relative.parts:
            files = [name for name in names if name.lower() == SKILL_FILE.lower()][:1]  # upper case sorts first
        else:
            files = [name for name in names if name.endswith(".md") and name[:-3].lower() not in _ABOUT_THE_ROOT]
            files = [name for name in files if not os.path.isdir(entries[name])]
        yield from (SkillFile(folder / name, relative / name, within_skill) for name in files)
        is_skill = bool(relative.parts and files)
        for name in names:
            entry = entries[name]
            is_folder = not os.path.exists(entry) or os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            if is_folder and name not in files and not (is_skill and name in _SUPPORT_FOLDERS):
                queue.append((relative / name, within_skill or is_skill))
