"""Where the copies of a skill belong: in the store, in each host's root, and in each checkout of its project."""

import os
from pathlib import Path

import attrs

from lorelog.core.settings.files import SkillRoot
from lorelog.decide.context import Context
from lorelog.files.skill_folders import folder_of, top_folder
from lorelog_eventlog.events.skills import Skill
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
    return [project] if os.path.isdir(project) else []


def all_checkouts(state: State) -> list[str]:
    return sorted({skill.project for skill in state.all(Skill)})


def copies(skill: Skill, home: Path, roots: tuple[SkillRoot, ...], checkouts: list[str], alone: bool) -> list[Copy]:
    """The store's own comes first. Unless the skill is `alone` in having its name, that one is filed under its id."""
    own = home / "skills"
    found = [Copy(OWN_ROOT, own, own / skill.name if alone else own / f"@{skill.id[:8]}" / skill.name)]
    for checkout in checkouts if skill.project else [""]:
        tops = ((root, top_folder(root, home, checkout)) for root in roots)
        found += [Copy(root, top, folder_of(skill, top, root.host == "hermes"), checkout) for root, top in tops if top]
    return found
