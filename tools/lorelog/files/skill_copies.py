"""Where the copies of a skill belong: in the store, in each host's root, and in each checkout of its project."""

import os
from pathlib import Path

import attrs

from lorelog.core import repository
from lorelog.core.settings.files import SkillRoot
from lorelog.decide.context import Context
from lorelog.files.skill_folders import folder_of, top_folder
from lorelog_eventlog.events.skills import Skill
from lorelog_projections import projects
from lorelog_projections.state import State

OWN_ROOT = SkillRoot("", adopt=True)


@attrs.frozen
class Copy:
    root: SkillRoot
    top: Path
    folder: Path
    checkout: str = ""  # the folder of the project that it lies in

    @property
    def in_git(self) -> bool:
        return bool(self.checkout) and os.path.exists(os.path.join(self.checkout, ".git"))


def checkouts_of(state: State, context: Context, project: str) -> list[str]:
    """The oldest comes last."""
    found = repository.folders(state.db, project)
    is_new = context.checkout and context.checkout not in found and project in projects.keys(state.db, context.project)
    return [context.checkout, *found] if is_new else found


def own_checkout(state: State, context: Context) -> str:
    """The folder that the writer works in, or "". A project without a remote is named by its first folder."""
    project = context.project
    if context.checkout or not os.path.isabs(project):
        return project and context.checkout
    return project if project in repository.folders(state.db, project) else ""


def all_checkouts(state: State) -> list[str]:
    """Every folder that may be one, without asking which repository it now holds."""
    known = {seen.folder for seen in projects.history(state.db)} | projects.all_keys(state.db)
    return sorted(folder for folder in known if os.path.isabs(folder) and os.path.isdir(folder))


def copies(skill: Skill, home: Path, roots: tuple[SkillRoot, ...], checkouts: list[str], alone: bool) -> list[Copy]:
    """The store's own comes first. Unless the skill is `alone` in having its name, that one is filed under its id."""
    own = home / "skills"
    found = [Copy(OWN_ROOT, own, own / skill.name if alone else own / f"@{skill.id[:8]}" / skill.name)]
    for checkout in checkouts if skill.project else [""]:
        tops = ((root, top_folder(root, home, checkout)) for root in roots)
        found += [Copy(root, top, folder_of(skill, top, root.has_categories), checkout) for root, top in tops if top]
    return found
