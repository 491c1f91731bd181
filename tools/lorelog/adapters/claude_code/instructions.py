"""The files that Claude Code loads into every session, and the folders in which it keeps its own memory."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from lorelog.adapters.shared.instructions import text_of
from lorelog.core.repository import find_checkout

NAMES = ("CLAUDE.md", "CLAUDE.local.md")
RULES = ".claude/rules"

_INDEX_LINES = 200  # of a memory folder, it loads only so much of MEMORY.md
_LONGEST_NAME = 200  # a longer name is cut, and ends in a hash
_HOPS = 4
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_INCLUDE = re.compile(r"(?<!\S)@(\S+\.md)\b", re.IGNORECASE)


def loaded(home: Path, cwd: Path) -> list[str]:
    folders = [cwd, *cwd.parents]
    own = [folder / name for folder in folders for name in (*NAMES, ".claude/CLAUDE.md")]
    if not any(path.is_file() and path.parent != home for path in own):
        own = [folder / "AGENTS.md" for folder in folders]
    rules = [path for top in (home / "rules", *(f / RULES for f in folders)) for path in top.rglob("*.md")]
    always = [path for path in rules if not re.match(r"---\s(?:(?!---).*\n)*?paths:", text_of(path))]
    checkout = find_checkout(cwd)
    index = text_of(home / "projects" / _encoded(checkout.location if checkout else str(cwd)) / "memory/MEMORY.md")
    files = with_included([home / "CLAUDE.md", *own, *always])
    return [*map(text_of, files), "\n".join(index.split("\n")[:_INDEX_LINES])]


def with_included(files: Iterable[Path]) -> list[Path]:
    """The files, and those that they name as @path."""
    found = latest = dict.fromkeys(files)
    for _ in range(_HOPS):
        named = ((path, name) for path in latest for name in _INCLUDE.findall(_CODE.sub("", text_of(path))))
        paths = (Path(os.path.realpath(path.parent / os.path.expanduser(name))) for path, name in named)
        latest = dict.fromkeys(path for path in paths if path not in found and os.path.isfile(path))
        found = found | latest
    return list(found)


def files_of_home(folder: Path, is_home: bool) -> list[Path]:
    """What is worth importing from its home, its `projects` folder or one project's. Nothing, from any other."""
    memories = [p for up in ("projects/*/", "*/", "") for p in folder.glob(f"{up}memory/**/*.md") if memory_owner(p)]
    is_home = bool(memories) or is_home or folder.name == ".claude"
    return sorted([*folder.glob("CLAUDE.md"), *folder.glob("rules/**/*.md"), *memories]) if is_home else []


def memory_owner(path: Path) -> Path | None:
    """The project's folder, if this is a file of its memory."""
    for folder in path.parents:
        if folder.name == "memory" and re.fullmatch(r"(?:[A-Za-z]-)?-[A-Za-z0-9-]*", folder.parent.name):
            return folder.parent
    return None


def working_folders(owner: Path) -> list[str]:
    """Which folders a project's name may stand for. It has "-" for every character but a letter or a digit."""
    name = owner.name[:_LONGEST_NAME]
    for cwd in _recorded_folders(owner):
        for folder in map(str, (cwd, *cwd.parents)):
            if _encoded(folder) == name:
                return [folder]
    return list(_on_disk(f"{name[0]}:\\" if name[0].isalpha() else "/", name))


def _encoded(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", lambda other: "--" if ord(other[0]) > 0xFFFF else "-", path)[:_LONGEST_NAME]


def _recorded_folders(owner: Path) -> Iterator[Path]:
    for transcript in sorted(owner.glob("*.jsonl")):
        with suppress(OSError, ValueError), transcript.open("rb") as lines:
            for line in islice(lines, 20):
                match msgspec.json.decode(line):
                    case {"cwd": str(cwd)}:
                        yield Path(cwd)


def _on_disk(folder: str, name: str) -> Iterator[str]:
    if _encoded(folder) == name:
        yield folder
        return
    with suppress(OSError):
        for path in sorted(os.path.join(folder, child) for child in os.listdir(folder)):
            if f"{name}-".startswith(f"{_encoded(path)}-") and os.path.isdir(path) and not os.path.islink(path):
                yield from _on_disk(path, name)
