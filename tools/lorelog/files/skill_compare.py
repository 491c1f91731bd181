"""Comparing one copy of a skill with the log and with what we last knew the copy to hold.

In a checkout, git has the last word. A copy that it took away stays away, and one that it changed is neither an edit
nor written over. Only the first copy of a new skill is left for the user to commit. The others ignore themselves, so
that git may replace them when that commit arrives, and may remove their worktree.
"""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path

import attrs

from lorelog.core.textfile import read_bytes
from lorelog.decide import skill_edits
from lorelog.decide.skills import MAX_BYTES, check_shape
from lorelog.files import git, skill_folders
from lorelog.files.skill_copies import Copy
from lorelog.files.survey import ABSENT, FileState, Outside, Scope, Survey, Write, digest
from lorelog_eventlog.events.skills import SKILL_FILE, File, Skill
from lorelog_eventlog.reasons import because
from lorelog_projections.state import State

IGNORE_FILE = ".gitignore"
IGNORE_ALL = b"# lorelog keeps this copy of a skill up to date. To commit it, delete this file.\n*\n"


def digests(files: Mapping[str, File]) -> dict[str, str]:
    return {name: digest(file.data) for name, file in files.items()}


@attrs.frozen
class Reach:
    """Where a change that is being made to a skill may alter files that git tracks."""

    checkout: str
    everywhere: bool  # its author is in no checkout, so uncommitted files of ours follow in all of them
    is_new: bool  # no checkout has had the skill yet

    def covers(self, checkout: str, committed: bool) -> bool:
        return checkout == self.checkout or (self.everywhere and not committed)


@attrs.define(slots=False)
class Comparison:
    survey: Survey
    state: State
    scope: Scope
    index: Callable[[Path], dict[Path, str]]
    skill: Skill
    logged: dict[str, str]  # the digests of the skill's files
    reach: Reach | None
    copy: Copy
    bases: dict[str, str]  # digests by name

    def __attrs_post_init__(self) -> None:
        self._ignores_itself = self.bases.pop(IGNORE_FILE, None) is not None
        self._disk = skill_folders.read_files(self.copy.folder)
        self._found = digests(self._disk)

    def run(self) -> None:
        if self._found == self.bases == self.logged or (SKILL_FILE not in self._disk and self._git_took_it()):
            return
        if not self.bases and SKILL_FILE in self._disk and self.copy.root.path:
            self._recognise()
        elif self._found != self.bases:
            self._record_edit()
        elif not self.skill.held and self._may_write():
            self._update()

    @cached_property
    def _tracked(self) -> dict[str, str]:
        folder = self.copy.folder
        index = self.index(self.copy.top) if self.copy.in_git else {}
        return {path.relative_to(folder).as_posix(): blob for path, blob in index.items() if folder in path.parents}

    @cached_property
    def _versions(self) -> list[Skill]:
        return [old for old in self.state.ever(Skill, self.skill.key) if old.id == self.skill.id]

    @property
    def _restores(self) -> bool:
        return self.scope.restore or not self.copy.top.exists()

    def _git_took_it(self) -> bool:
        """What `git clean` removed leaves no trace, so in a checkout only a rebuild asks git's history."""
        copy = self.copy
        if self._tracked:  # unless it was we who deleted it, and that is being undone
            return bool(self.bases) or not self._may_write()
        if self.bases and copy.in_git and not self.scope.restore:
            return True
        return bool(self.bases and copy.root.path) and git.in_working_tree(copy.folder) and git.remembers(copy.folder)

    def _recognise(self) -> None:
        """A folder that we have no record of is ours if it holds a version of the skill. Else it is the host's own."""
        text = self._disk[SKILL_FILE].text
        if text == self.skill.text or (not self._tracked and any(text == old.text for old in self._versions)):
            known = {pair for old in self._versions for pair in digests(old.files).items()}
            files = [self._seen(name) for name, found in self._found.items() if (name, found) in known]
            if self._holds_ignore_file():
                files.append(self._seen(IGNORE_FILE, digest(IGNORE_ALL)))
            self.survey.outside.append(Outside(files))

    def _record_edit(self) -> None:
        edited = {name: file for name, file in self._disk.items() if self._found[name] != self.bases.get(name)}
        gone = [name for name in self.bases if name not in self._disk]
        if self._found != self.logged and self._tracked and (gone or not self._is_edited_by_hand(edited)):
            return
        missing = [] if self._restores else [name for name in gone if name in self.skill.files]
        check_shape(skill_edits.with_edits(self.skill, edited))
        began_from = self.bases or self.logged

        def is_rival(now: Skill) -> bool:
            """Whether the log has a change to one of these files that the editor never saw."""
            held = digests({name: now.files[name] for name in edited if name in now.files})
            return any(held.get(name) not in (began_from.get(name), self._found[name]) for name in edited)

        decide = partial(skill_edits.record, skill_id=self.skill.id, edited=edited, missing=missing, is_rival=is_rival)
        files = [*map(self._seen, [*edited, *gone])]
        self.survey.outside.append(
            Outside(files, because("edited", path=self.copy.folder), decide, checkout=self.copy.checkout)
        )

    def _is_edited_by_hand(self, edited: dict[str, File]) -> bool:
        """Only an uncommitted edit to the log's version counts. One to another branch's version stays there."""
        if self.bases != self.logged:
            return False
        folder = self.copy.folder
        unstaged = git.staged_by_hand(folder)
        blobs = {
            name: blob for name in edited if (blob := unstaged.get(folder / name, self._tracked.get(name))) is not None
        }
        return all(
            not git.is_blob(blob, edited[name].data)
            and any(name in old.files and git.is_blob(blob, old.files[name].data) for old in self._versions)
            for name, blob in blobs.items()
        )

    def _may_write(self) -> bool:
        """Rewriting a tracked file would stop the next checkout or merge there."""
        if not self._tracked:
            return True
        committed = self._tracked.keys() == self._disk.keys() and all(
            git.is_blob(blob, self._disk[name].data) for name, blob in self._tracked.items()
        )
        return self.reach is not None and self.reach.covers(self.copy.checkout, committed)

    def _update(self) -> None:
        folder, files = self.copy.folder, self.skill.files
        names = sorted(name for name in self._found | self.logged if self._found.get(name) != self.logged.get(name))
        if (
            files.keys() - self._disk.keys()
            and not self._restores
            and skill_edits.awaits_removal(self.state, self.skill)
        ):
            names = [name for name in names if name in self._disk]
        leaving = [name.casefold() for name in names if name not in files]
        for name in names:
            skill_folders.check_inside(folder, name)
        for name in names:
            if (file := files.get(name)) is None:
                self._write(self._seen(name), None)
            else:
                blocked = any(_share_a_place(name.casefold(), other) for other in leaving)
                self.survey.writes.append(Write(self._seen(name), self.skill.key, file.data, file.executable, blocked))
        if names and self.copy.in_git:
            self._update_ignore_file()

    def _update_ignore_file(self) -> None:
        folder, reach = self.copy.folder, self.reach
        if self._tracked:
            if self._ignores_itself and self._holds_ignore_file():  # it would hide new support files from git
                self._write(self._seen(IGNORE_FILE, digest(IGNORE_ALL)), None)
        elif not (self._disk or (folder / IGNORE_FILE).exists()):
            is_first = reach and reach.is_new and reach.checkout == self.copy.checkout
            if not is_first or git.remembers(folder):
                self._write(self._seen(IGNORE_FILE), IGNORE_ALL)

    def _holds_ignore_file(self) -> bool:
        return read_bytes(self.copy.folder / IGNORE_FILE, MAX_BYTES) == IGNORE_ALL

    def _write(self, file: FileState, data: bytes | None) -> None:
        self.survey.writes.append(Write(file, self.skill.key, data))

    def _seen(self, name: str, otherwise: str = ABSENT) -> FileState:
        return FileState(self.copy.folder / name, self.skill.id, self._found.get(name, otherwise), self.copy.root.path)


def _share_a_place(one: str, other: str) -> bool:
    """Whether one is a folder of the other, or they are one file where letter case makes no difference."""
    return f"{one}/".startswith(f"{other}/") or other.startswith(f"{one}/")
