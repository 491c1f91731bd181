"""Finding and reading skill folders, and where a skill belongs in a root."""

import os
import stat
from collections.abc import Container, Iterator
from pathlib import Path

from lorelog.core.settings.files import SkillRoot
from lorelog.core.textfile import decode, read_bytes, read_text
from lorelog.decide.skills import MAX_BYTES, MAX_FILES, NOT_PART_OF_A_SKILL, check_shape, too_large
from lorelog.text import skill_text
from lorelog_eventlog.database import disk_error
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.skills import SKILL_FILE, File, Skill

_MAX_DEPTH = 6  # of Hermes's categories


def find_folders(top: Path, nested: bool, keys: Container[str] | None = None, depth: int = 1) -> Iterator[Path]:
    """The skill folders in a root, or those with some case-folded names. Only Hermes looks more than one level deep."""
    for entry in _entries(top) if top.is_dir() else ():
        is_wanted = keys is None or entry.name.casefold() in keys
        if (is_wanted or nested) and entry.is_dir():
            if not os.path.isfile(f"{entry.path}/{SKILL_FILE}"):
                if nested and depth < _MAX_DEPTH:
                    yield from find_folders(Path(entry.path), nested, keys, depth + 1)
            elif is_wanted:
                yield Path(entry.path)


def read_files(folder: Path, encoding: str = "utf-8") -> dict[str, File]:
    """Links other than SKILL.md are not followed: they could lead to files that are none of the skill's."""
    files: dict[str, File] = {}
    size = 0
    for name, entry in _walk(folder, "") if folder.is_dir() else ():
        data = read_bytes(Path(entry.path), MAX_BYTES)
        if data is None:
            continue
        if (size := size + len(data)) > MAX_BYTES or len(files) == MAX_FILES:
            raise too_large(folder.name)
        if name == SKILL_FILE and (File.of(data).binary or 0 in data):
            data = decode(data, Path(entry.path), encoding).encode()
        files[name] = File.of(data, name != SKILL_FILE and _is_executable(entry))
    return dict(sorted(files.items()))


def read_skill(top: Path, folder: Path, encoding: str = "utf-8") -> Skill:
    """The skill in a folder, without an id."""
    category = "/".join(folder.relative_to(top).parts[:-1])
    skill = Skill(name=folder.name, files=read_files(folder, encoding), category=category)
    check_shape(skill)
    return skill


def top_folder(root: SkillRoot, home: Path, project: str) -> Path | None:
    """Where a root keeps the skills of a project, or the global ones for ""; None if it has no such place."""
    if not root.path:
        return home / "skills"
    if not project:
        return home / Path(root.path).expanduser()
    return Path(project, root.project_path) if root.project_path and os.path.isdir(project) else None


def folder_of(skill: Skill, top: Path, nested: bool) -> Path:
    return top / skill.category / skill.name if nested else top / skill.name


def check_inside(folder: Path, name: str) -> None:
    if name != SKILL_FILE and (folder / name).resolve() != folder.resolve() / name:
        raise Error("bad-path", f"{folder / name} is reached through a link.", "Remove the link, or edit its target.")


def bundled(top: Path) -> set[str]:
    """The names of the skills that Hermes itself ships and keeps up to date."""
    manifest = top / ".bundled_manifest"
    lines = read_text(manifest, MAX_BYTES).splitlines() if manifest.exists() else []
    return {line.partition(":")[0].strip() for line in lines}


def is_bundled(folder: Path, shipped: set[str]) -> bool:
    """Hermes's manifest goes by the name in the frontmatter, which need not be the folder's."""
    if not shipped or folder.name in shipped:
        return bool(shipped)
    return skill_text.own_name((read_bytes(folder / SKILL_FILE, MAX_BYTES) or b"").decode(errors="replace")) in shipped


def _is_executable(entry: os.DirEntry[str]) -> bool:
    try:
        return bool(entry.stat().st_mode & stat.S_IXUSR)
    except FileNotFoundError:  # a look that takes no lock can meet another process's removal
        return False


def _walk(folder: Path, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    for entry in _entries(folder):
        name = prefix + entry.name
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(Path(entry.path), f"{name}/")
        elif entry.is_file(follow_symlinks=name == SKILL_FILE):
            yield name, entry


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((e for e in entries if not NOT_PART_OF_A_SKILL.fullmatch(e.name)), key=lambda e: e.name)
    except FileNotFoundError:
        return []
    except OSError as failure:
        raise disk_error(folder, failure) from failure
