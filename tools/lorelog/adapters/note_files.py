"""Which files `import notes` takes from a path, and the project of each."""

import os
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from lorelog.adapters.claude_code import instructions as claude_code
from lorelog.core.harnesses import HARNESSES, part
from lorelog.core.repository import find_top
from lorelog.importers.notes import Source, import_files
from lorelog.importers.report import Report
from lorelog.projects import ProjectLike, key_of, key_of_transcript
from lorelog.writer import Writer
from lorelog_eventlog.error import Error

MAX_FILES = 2000
_NAMES = {name.casefold() for harness in HARNESSES for name in part(harness, "instructions").NAMES}
_FOREIGN = ("node_modules", "vendor", "site-packages")


def import_notes(writer: Writer, path: Path, project: ProjectLike | None, encoding: str) -> Report:
    if not os.path.exists(path):
        raise Error("not-found", f"{path} does not exist.", "Name a Markdown file, or a folder of them.")
    top, report = path.resolve() if path.is_dir() else path.parent.resolve() / path.name, Report()
    given, owned = key_of(writer, project, write=True, strict=True), cache(partial(_memory_project, writer))
    sources = []
    for file in _files(top):
        try:
            owner = claude_code.memory_owner(file)
            if (key := given) is None:
                # What a personal file includes is personal too, wherever it lies.
                checkout = _checkout(top if top.is_file() or top in _homes() else file)
                key = owned(owner) if owner else key_of(writer, checkout, write=True)
            if writer.ignores(project=key):
                raise Error("ignored", f"{file} belongs to a project that is ignored.", "See `lorelog project watch`.")
            sources.append(Source(file, key, _subfolder(file)))
        except Error as problem:
            report.skipped = list(dict.fromkeys([*report.skipped, f"{problem.message} {problem.hint}"]))
    if not (sources or report.skipped):
        hint = "Of a repository, only files such as CLAUDE.md and AGENTS.md are taken. Name any other file or folder."
        raise Error("not-found", f"{top} holds no notes to import.", hint)
    import_files(writer, top, sources, encoding, report)
    return report


def _files(top: Path) -> list[Path]:
    """A repository may be a stranger's, so a link or an @path that leads out of it is not followed."""
    found = (claude_code.files_of_home(top, top == _home("claude-code")) or list(_walk(top))) if top.is_dir() else [top]
    if len(found) > MAX_FILES:
        raise Error("too-large", f"{top} holds over {MAX_FILES:,} Markdown files.", "Import a smaller part of it.")
    bounds = find_top(top) or (top if top.is_dir() else top.parent)
    found += claude_code.with_included(file for file in found if file.name in claude_code.NAMES)
    by_target = {Path(os.path.realpath(file)): file for file in reversed(found)}
    is_own = top in _homes()  # a person's own links, often to a repository of dot files
    return sorted(file for target, file in by_target.items() if target.is_relative_to(bounds) or is_own or file == top)


def _walk(top: Path) -> Iterator[Path]:
    """Of a whole repository, or of a harness's home, only the instructions. Of any other folder, all Markdown."""
    is_home = top in _homes()
    named_within = find_top(top.parent) == find_top(top) and not is_home
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(n for n in subfolders if n == ".claude" or not (n[0] == "." or n in _FOREIGN))
        if is_home:
            subfolders.clear()
        takes_all = (named_within and find_top(folder) == find_top(top)) or claude_code.RULES in Path(folder).as_posix()
        for name in sorted(names):
            if name.casefold() in _NAMES or (takes_all and name.casefold().endswith((".md", ".markdown"))):
                yield Path(folder, name)


def _homes() -> list[Path]:
    return [_home(harness) for harness in HARNESSES]


def _home(harness: str) -> Path:
    return Path(part(harness, "skill_rules").HOST.home(os.environ)).resolve()


def _checkout(file: Path) -> str:
    """What lies in a harness's home holds everywhere, even if that is kept in a repository of dot files."""
    top = find_top(file.parent)
    is_personal = any(file.is_relative_to(home) and home.is_relative_to(top) for home in _homes())
    return "" if not top or is_personal else top


def _subfolder(file: Path) -> str:
    """Instructions in a subfolder speak only of that."""
    if file.name.casefold() not in _NAMES or not (top := _checkout(file)):
        return ""
    return "/".join(name for name in file.parent.relative_to(top).parts if name != ".claude")


def _memory_project(writer: Writer, owner: Path) -> str:
    folders = claude_code.working_folders(owner)
    keys = {key_of_transcript(writer, folder) for folder in folders}
    if len(keys) == 1 and (keys != {""} or folders == [str(Path.home().resolve())]):
        return keys.pop()
    cause = f"it could belong to {' or '.join(folders)}" if len(keys) > 1 else "its repository was not found"
    hint = 'Import it with --project FOLDER, or with --project "" for every project.'
    raise Error("not-found", f"{owner / 'memory'}: {cause}.", hint)
