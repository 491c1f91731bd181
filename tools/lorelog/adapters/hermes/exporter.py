"""Writing memories and skills into a Hermes home, without destroying anything there that the log has not seen."""

from contextlib import ExitStack
from pathlib import Path

import attrs

from lorelog.core.textfile import read_bytes
from lorelog.decide.imports import has_seen
from lorelog.files import memory, skill_folders
from lorelog.files.disk import delete, hermes_lock, make_folder, prune, replace_file
from lorelog.files.working_copy import EVERYTHING
from lorelog.importers.report import Report
from lorelog.text.checks import brief
from lorelog.writer import Writer
from lorelog_eventlog.database import disk_error
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import Target
from lorelog_eventlog.events.skills import SKILL_FILE, File, Skill
from lorelog_projections import memory_file
from lorelog_projections.state import State


def export_home(writer: Writer, home: Path) -> Report:
    """All of it or, if anything unseen is in the way, none of it. `store` may be a view of the past."""
    if writer.past is None:
        writer.refresh(EVERYTHING)  # before taking Hermes's lock, which this may need too
    paths = {target: home / "memories" / name for target, name in memory_file.NAMES.items()}
    try:
        make_folder(home / "memories")
        with ExitStack() as locks:
            for path in paths.values():
                locks.enter_context(hermes_lock(path))
            with writer.read() as state:
                plan = _Plan(state)
                for target, path in paths.items():
                    plan.add_memory(target, path)
                plan.add_skills(home / "skills")
            if plan.unseen:
                raise Error(
                    "unseen-content",
                    "Nothing was exported, because this would be lost:\n" + "\n".join(f"  {u}" for u in plan.unseen),
                    f"Record it first with `lorelog import hermes {home}`, or export to another folder.",
                    unseen=plan.unseen,
                )
            for path, file in plan.files.items():
                _write(path, file, home / "skills")
    except OSError as failure:
        raise disk_error(Path(failure.filename or home), failure) from failure
    return plan.report


@attrs.define
class _Plan:
    state: State
    files: dict[Path, File | None] = attrs.Factory(dict)  # None deletes
    unseen: list[str] = attrs.Factory(list)
    report: Report = attrs.Factory(Report)

    def add_memory(self, target: Target, path: Path) -> None:
        data = read_bytes(path, memory.MAX_BYTES)
        present = memory.parse(data or b"", path)
        self.unseen += [f"{path}: {brief(text)}" for text in present if not has_seen(self.state, target, text)]
        entries = []
        for entry in self.state.entries(target):
            if entry.held and entry.text not in present:
                self.report.skipped.append(f"entry {entry.id[:8]}: held by the scanner ({entry.flag})")
            else:
                entries.append(entry)
        self.report.counts["entries"] += len(entries)
        if (text := memory_file.render(entries)).encode() != data:
            self.files[path] = File(text=text)

    def add_skills(self, top: Path) -> None:
        folders = {folder.name.casefold(): folder for folder in skill_folders.find_folders(top, nested=True)}
        for skill in self.state.all(Skill):
            folder = folders.pop(skill.key, skill_folders.folder_of(skill, top, nested=True))
            if skill.held:
                self.report.skipped.append(f"skill {skill.name}: held by the scanner ({skill.flag})")
            elif skill.project:
                self.report.skipped.append(f"skill {skill.name}: it belongs to the project {skill.project}")
            else:
                self._add_skill(skill, folder)
        for key, folder in folders.items():
            versions = self.state.ever(Skill, key)
            if versions and _contents(skill_folders.read_files(folder)) in [_contents(old.files) for old in versions]:
                names = [SKILL_FILE] if folder.is_symlink() else skill_folders.read_files(folder)
                self.files |= dict.fromkeys(folder / name for name in names)

    def _add_skill(self, skill: Skill, folder: Path) -> None:
        self.report.counts["skills"] += 1
        present, wanted = _contents(skill_folders.read_files(folder)), _contents(skill.files)
        differing = [name for name in present | wanted if present.get(name) != wanted.get(name)]
        versions = [_contents(old.files) for old in self.state.ever(Skill, skill.key)] if differing else []
        for name in differing:
            if name not in present or any(old.get(name) == present[name] for old in versions):
                skill_folders.check_inside(folder, name)
                self.files[folder / name] = skill.files.get(name)
            elif name in wanted:
                self.unseen.append(f"{folder / name}: an edit that is not in the log")


def _contents(files: dict[str, File]) -> dict[str, bytes]:
    return {name: file.data for name, file in files.items()}


def _write(path: Path, file: File | None, skills: Path) -> None:
    if file is None:
        delete(path)
        prune(path.parent, skills)
    else:
        replace_file(path, file.data, file.executable)
