"""Settings for memory and skills, and for the places where harnesses read them."""

import os
from pathlib import Path

import attrs

from lorelog.core.harnesses import WITH_SKILL_CATEGORIES, HarnessName
from lorelog.core.settings.ranges import ranged
from lorelog_eventlog.error import phrase


def _is_a_folder(_owner: object, _field: object, path: str) -> None:
    if "\0" in path:
        raise ValueError("a folder's path cannot hold a NUL character")
    if os.path.expanduser(path).startswith("~"):
        raise ValueError(phrase("{path!r:.80} names no user's home; yours is ~/, with the slash", path=path))


@attrs.frozen
class MemorySettings:
    memory_char_limit: int = ranged(2200, 1, 1_000_000)
    user_char_limit: int = ranged(1375, 1, 1_000_000)
    # Further places to keep MEMORY.md and USER.md.
    folders: tuple[str, ...] = attrs.field(default=())

    @folders.validator
    def _are_folders(self, field: object, paths: tuple[str, ...]) -> None:
        for path in paths:
            _is_a_folder(self, field, path)

    def limit(self, target: str) -> int:
        return self.user_char_limit if target == "user" else self.memory_char_limit


@attrs.frozen
class SkillRoot:
    """A folder from which a host loads skills."""

    path: str = attrs.field(validator=_is_a_folder)
    host: HarnessName | None = None
    project_path: str = attrs.field(default="")  # where that host looks inside a project, such as .claude/skills
    adopt: bool = False  # record every skill found there, not just those that a command names

    @property
    def has_categories(self) -> bool:
        return self.host in WITH_SKILL_CATEGORIES

    @project_path.validator
    def _stays_inside(self, _: object, path: str) -> None:
        if Path(path).is_absolute() or ".." in Path(path).parts or "\0" in path:
            raise ValueError("project_path must lie inside the project")


@attrs.frozen
class SkillSettings:
    roots: tuple[SkillRoot, ...] = ()
