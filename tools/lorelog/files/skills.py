"""Comparing each root's skill folders with the log. A skill that the log does not own is never overwritten."""

import os
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import attrs

from lorelog.core.settings.files import SkillRoot
from lorelog.core.textfile import read_bytes
from lorelog.decide import skill_edits
from lorelog.decide.context import Context
from lorelog.decide.skills import MAX_BYTES, check_shape, find
from lorelog.files import skill_folders
from lorelog.files.bases import Base, Bases
from lorelog.files.survey import ABSENT, FileState, Outside, Scope, Survey, Write, digest
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import TARGETS
from lorelog_eventlog.events.skills import SKILL_FILE, Skill
from lorelog_projections.state import State

OWN_ROOT = SkillRoot("", adopt=True)


@attrs.frozen
class SkillSurveyor:
    survey: Survey
    state: State
    context: Context
    scope: Scope
    bases: Bases
    home: Path

    @property
    def roots(self) -> tuple[SkillRoot, ...]:
        return OWN_ROOT, *self.context.settings.skills.roots

    def look(self) -> None:
        names, db = self.scope.skills, self.state.db
        live = self.state.all(Skill) if names is None else [s for name in names if (s := find(self.state, name))]
        removed = self.scope.removed
        if names is None:
            removed = self.bases.owners(db) - {skill.id for skill in live} - {*TARGETS, "rules"}
        orphans = {path: base for owner in removed for path, base in self.bases.of(db, owner).items()}
        for skill in live:
            try:
                self._compare(skill, orphans)
            except Error as problem:
                self.survey.problems[skill.key] = problem
        self._retract(orphans)
        known = {skill.key for skill in live}
        wanted = None if names is None else {name.casefold() for name in names} - known
        if self.scope.adopt and wanted != set():
            self._adopt(known, wanted)

    def _compare(self, skill: Skill, orphans: dict[str, Base]) -> None:
        bases = self.bases.of(self.state.db, skill.id)
        for root in self.roots:
            if top := skill_folders.top_folder(root, self.home, skill.project):
                folder = skill_folders.folder_of(skill, top, root.host == "hermes")
                own, inherited = _take(bases, folder), _take(orphans, folder)
                if inherited:  # from a removed skill of the same name
                    files = [FileState(folder / name, skill.id, b.digest, b.root) for name, b in inherited.items()]
                    self.survey.outside.append(Outside(files))
                else:
                    self._compare_copy(skill, root, folder, own, restore=self.scope.restore or not top.exists())
        self._retract(bases)

    def _compare_copy(self, skill: Skill, root: SkillRoot, folder: Path, bases: dict[str, Base], restore: bool) -> None:
        disk = skill_folders.read_files(folder)
        digests = {name: digest(file.data) for name, file in disk.items()}

        def seen(name: str) -> FileState:
            return FileState(folder / name, skill.id, digests.get(name, ABSENT), root.path)

        if not bases and root.path and SKILL_FILE in disk and disk[SKILL_FILE].text != skill.text:
            return  # the host has a skill of its own by this name
        edited = {name: disk[name] for name in disk if name not in bases or bases[name].digest != digests[name]}
        gone = [name for name in bases if name not in disk]
        missing = [name for name in gone if name in skill.files and not restore]
        if edited or gone:
            check_shape(skill_edits.with_edits(skill, edited))
            decide = partial(skill_edits.record, name=skill.name, edited=edited, missing=missing)
            self.survey.outside.append(Outside([*map(seen, [*edited, *gone])], f"{folder} was edited", decide))
        elif not skill.held:
            for name in sorted(disk.keys() | skill.files.keys()):
                file = skill.files.get(name)
                if name in disk and file and file.data == disk[name].data:
                    continue
                if name not in disk and not restore and skill_edits.awaits_removal(self.state, skill):
                    continue
                skill_folders.check_inside(folder, name)
                data, executable = (file.data, file.executable) if file else (None, False)
                self.survey.writes.append(Write(seen(name), skill.key, data, executable))

    def _retract(self, bases: dict[str, Base]) -> None:
        """Delete files that no longer belong, unless they were edited or their root is no longer ours."""
        attached = {root.path for root in self.roots}
        paths = {Path(name): base for name, base in bases.items() if base.root in attached}
        # A linked folder loses only its link, which goes with its SKILL.md.
        links = [path.parent for path in paths if path.name == SKILL_FILE and path.parent.is_symlink()]
        for path, base in paths.items():
            behind_link = any(link in path.parents and path != link / SKILL_FILE for link in links)
            if not behind_link and _holds(path, base.digest):
                self.survey.writes.append(Write(FileState(path, base.owner, base.digest, base.root), base.owner, None))
            else:
                self.survey.outside.append(Outside([FileState(path, base.owner, ABSENT)]))

    def _adopt(self, known: set[str], wanted: Collection[str] | None) -> None:
        """Record skills that the log has not seen: those that a command names, or else all in roots that allow it."""
        leaving = {write.file.path for write in self.survey.writes}
        for root, top, project, folder in self._folders(named=wanted is not None):
            key = folder.name.casefold()
            if key in known or (wanted is not None and key not in wanted) or folder / SKILL_FILE in leaving:
                continue
            known.add(key)
            try:
                skill = skill_folders.read_skill(top, folder).with_fields(id=self.context.new_id(), project=project)
            except Error as problem:
                self.survey.problems[key] = problem
                continue
            files = [FileState(folder / name, skill.id, digest(f.data), root.path) for name, f in skill.files.items()]
            self.survey.outside.append(Outside(files, f"{folder} was found", partial(skill_edits.adopt, found=skill)))

    def _folders(self, named: bool) -> Iterator[tuple[SkillRoot, Path, str, Path]]:
        for root in self.roots:
            projects = dict.fromkeys([self.context.project, ""]) if named and root.path else [""]
            for project in projects if named or root.adopt else ():
                if top := skill_folders.top_folder(root, self.home, project):
                    try:
                        left_alone = set() if named else skill_folders.bundled(top)
                        folders = list(skill_folders.find_folders(top, root.host == "hermes"))
                    except Error as problem:
                        self.survey.problems[str(top)] = problem
                        continue
                    yield from ((root, top, project, folder) for folder in folders if folder.name not in left_alone)


def _take(bases: dict[str, Base], folder: Path) -> dict[str, Base]:
    """Remove and return the bases inside a folder, by their paths relative to it."""
    prefix = f"{folder}{os.sep}"
    return {p[len(prefix) :].replace(os.sep, "/"): bases.pop(p) for p in list(bases) if p.startswith(prefix)}


def _holds(path: Path, expected: str) -> bool:
    try:
        return digest(read_bytes(path, MAX_BYTES)) == expected
    except Error:
        return False
