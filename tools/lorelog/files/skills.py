"""Comparing each root's skill folders with the log. A skill that the log does not own is never overwritten."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache, partial
from pathlib import Path

import attrs

from lorelog.core.settings.files import SkillRoot
from lorelog.core.textfile import read_bytes
from lorelog.decide import skill_edits
from lorelog.decide.context import Context
from lorelog.decide.skills import MAX_BYTES, named, rival
from lorelog.files import git, marks, skill_copies, skill_folders
from lorelog.files.bases import Base, Bases
from lorelog.files.skill_compare import Comparison, Reach, digests
from lorelog.files.skill_copies import OWN_ROOT, Copy
from lorelog.files.survey import ABSENT, FileState, Outside, Scope, Survey, Write, digest
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import TARGETS
from lorelog_eventlog.events.skills import SKILL_FILE, Skill
from lorelog_eventlog.reasons import because
from lorelog_projections import projects
from lorelog_projections.state import State


def is_new_checkout(state: State, context: Context) -> bool:
    if not (context.checkout and context.project and any(root.project_path for root in context.settings.skills.roots)):
        return False
    name, birth = _mark_of(context.checkout)
    return marks.get(state.db, name) != birth and state.pos > 0


def for_new_checkout(state: State, context: Context, scope: Scope) -> Scope:
    """The first look of any kind from a new checkout also brings it its project's skills."""
    if scope.skills is None or not is_new_checkout(state, context):
        return scope
    keys = projects.keys(state.db, context.project)
    return attrs.evolve(scope, skills={*scope.skills, *(s.key for s in state.all(Skill) if s.project in keys)})


class SkillSurveyor:
    def __init__(self, survey: Survey, state: State, context: Context, scope: Scope, bases: Bases, home: Path) -> None:
        self.survey, self.state, self.context, self.scope = survey, state, context, scope
        self.bases, self.home = bases, home
        self.roots = context.settings.skills.roots
        self._here = skill_copies.own_checkout(state, context)
        self._index = cache(git.index)
        self._checkouts = cache(self._find_checkouts)
        self._bundled = cache(skill_folders.bundled)
        self._taken: set[Path] = set()

    def look(self) -> None:
        names, db = self.scope.skills, self.state.db
        if names is None:
            live = self.state.all(Skill)
            removed: Collection[str] = self.bases.owners(db) - {skill.id for skill in live} - {*TARGETS, "rules"}
        else:
            live = [skill for name in {name.casefold() for name in names} for skill in named(self.state, name)]
            removed = self.scope.removed
        orphans = {path: base for owner in removed for path, base in self.bases.of(db, owner).items()}
        namesakes = Counter(skill.key for skill in live)
        if is_new_checkout(self.state, self.context):
            self._checkouts(self.context.project)  # which marks it, even if the project has no skill
        for skill in sorted(live, key=lambda skill: (skill.key, skill.id)):
            try:
                self._compare(skill, orphans, alone=namesakes[skill.key] == 1)
            except Error as problem:
                self.survey.problems[skill.key] = problem
        self._retract(orphans)
        if self.scope.adopt:
            self._adopt(live)

    def _find_checkouts(self, project: str) -> list[str]:
        if not (project and any(root.project_path for root in self.roots)):
            return []
        return [*filter(self._is_known, skill_copies.checkouts_of(self.state, self.context, project))]

    def _is_known(self, checkout: str) -> bool:
        """Mark a checkout. One that was made anew must wait until the files of the old one have been forgotten."""
        name, birth = _mark_of(checkout)
        known, old = marks.get(self.state.db, name), []
        if known not in (None, birth):
            tops = [Path(checkout, root.project_path) for root in self.roots if root.project_path]
            old = [FileState(path, "", ABSENT) for top in tops for path in self.bases.under(self.state.db, top)]
        if known != birth:
            self.survey.outside.append(Outside(old, marks={name: birth}))
        return known in (None, birth)

    def _compare(self, skill: Skill, orphans: dict[str, Base], alone: bool) -> None:
        bases, checkouts = self.bases.of(self.state.db, skill.id), self._checkouts(skill.project)
        reach = self._reach(skill.id, checkouts, is_new=not any(base.root for base in bases.values()))
        logged = digests(skill.files)
        for copy in skill_copies.copies(skill, self.home, self.roots, checkouts, alone):
            folder = copy.folder
            own, inherited = _take(bases, folder), _take(orphans, folder)
            if inherited:  # from a removed skill of the same name
                files = [FileState(folder / name, skill.id, base, copy.root.path) for name, base in inherited.items()]
                self.survey.outside.append(Outside(files))
            elif own or folder not in self._taken:  # two projects that were merged may have a name twice
                self._taken.add(folder)
                Comparison(self.survey, self.state, self.scope, self._index, skill, logged, reach, copy, own).run()
        self._retract(bases)

    def _reach(self, skill_id: str, checkouts: list[str], is_new: bool) -> Reach | None:
        if not (checkouts and self._is_changed_here(skill_id)):
            return None
        author = self.scope.changed[skill_id] or self._here
        return Reach(author if author in checkouts else checkouts[-1], author not in checkouts, is_new)

    def _is_changed_here(self, skill_id: str) -> bool:
        """What a sync brings may also be on its way by git, so it alters no tracked file."""
        return skill_id in self.scope.changed and self.context.actor != "sync"

    def _retract(self, bases: dict[str, Base]) -> None:
        """Delete files that no longer belong, unless they were edited or are no longer ours to delete."""
        roots = {root.path: root for root in (OWN_ROOT, *self.roots)}
        paths = {Path(name): base for name, base in bases.items() if base.root in roots}
        folders = {path.parent: base for path, base in paths.items() if path.name == SKILL_FILE}
        # A linked folder loses only its link, which goes with its SKILL.md.
        links = [folder for folder in folders if folder.is_symlink()]
        kept = {folder for folder, base in folders.items() if self._is_kept(folder, base, roots[base.root])}
        for path, base in paths.items():
            behind_link = any(link in path.parents and path != link / SKILL_FILE for link in links)
            if behind_link or not kept.isdisjoint(path.parents) or not _holds(path, base.digest):
                self.survey.outside.append(Outside([FileState(path, base.owner, ABSENT)]))
            else:
                self.survey.writes.append(Write(FileState(path, base.owner, base.digest, base.root), base.owner, None))

    def _is_kept(self, folder: Path, base: Base, root: SkillRoot) -> bool:
        """Whether Hermes ships the folder, or git tracks it in a checkout where the skill was not removed."""
        top = skill_folders.top_folder(root, self.home, "")
        if top and top in folder.parents:
            return not self.context.is_model and skill_folders.is_bundled(folder, self._bundled(top))
        if folder / SKILL_FILE not in self._index(folder.parent):
            return False
        is_here = not self._here or folder.is_relative_to(Path(self._here, root.project_path))
        return not (is_here and self._is_changed_here(base.owner) and _holds(folder / SKILL_FILE, base.digest))

    def _adopt(self, live: list[Skill]) -> None:
        """Record skills that the log has not seen: those that a command names, or else all in roots that allow it."""
        known, wanted = {skill.key for skill in live}, None
        if (names := self.scope.skills) is not None:
            known, wanted = set(), {n.casefold() for n in names if not rival(self.state, n, self.context.project)}
        leaving = {write.file.path for write in self.survey.writes}
        for copy in self._folders(wanted) if wanted != set() else ():
            folder, key = copy.folder, copy.folder.name.casefold()
            if key in known or folder / SKILL_FILE in leaving:
                continue
            project = self.context.project if copy.checkout else ""
            if folder in self._taken or rival(self.state, key, project):
                continue
            try:
                if wanted is None and skill_folders.is_bundled(folder, self._bundled(copy.top)):
                    continue
                known.add(key)
                skill = skill_folders.read_skill(copy.top, folder).with_fields(
                    id=self.context.new_id(), project=project
                )
            except Error as problem:
                self.survey.problems[key] = problem
                continue
            files = [FileState(folder / name, skill.id, d, copy.root.path) for name, d in digests(skill.files).items()]
            self.survey.outside.append(
                Outside(files, because("found", path=folder), partial(skill_edits.adopt, found=skill))
            )

    def _folders(self, wanted: set[str] | None) -> Iterator[Copy]:
        named = wanted is not None
        for root in (OWN_ROOT, *self.roots):
            checkouts = dict.fromkeys([self._here, ""]) if named and root.path else [""]
            for checkout in checkouts if named or root.adopt else ():
                if top := skill_folders.top_folder(root, self.home, checkout):
                    try:
                        folders = list(skill_folders.find_folders(top, root.has_categories, wanted))
                    except Error as problem:
                        self.survey.problems[str(top)] = problem
                        continue
                    yield from (Copy(root, top, folder, checkout) for folder in folders)


def _mark_of(checkout: str) -> tuple[str, str]:
    return f"checkout {checkout}", git.birth(checkout)


def _take(bases: dict[str, Base], folder: Path) -> dict[str, str]:
    """Remove the bases inside a folder, and return their digests by their paths relative to it."""
    prefix = f"{folder}{os.sep}"
    return {p[len(prefix) :].replace(os.sep, "/"): bases.pop(p).digest for p in list(bases) if p.startswith(prefix)}


def _holds(path: Path, expected: str) -> bool:
    try:
        return digest(read_bytes(path, MAX_BYTES)) == expected
    except Error:
        return False
