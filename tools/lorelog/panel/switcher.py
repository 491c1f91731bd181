"""The projects by the names that people know them by, and the one that the panel is narrowed to."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import TypeVar

import apsw

from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.rules import Rule
from lorelog_projections import projects
from lorelog_projections.versions import hashed

T = TypeVar("T", bound=Item)


def token(key: str) -> str:
    """Stands for a project in a cookie, which a browser also sends to other servers on the machine."""
    return f"{hashed(key) % 16**12:012x}"


class Switcher:
    """Without a database it knows no project. A token that names none, as one from another store, chooses all."""

    def __init__(self, db: apsw.Connection | None, chosen: str = "") -> None:
        names = projects.names(db, set()) if db else {}
        self._main = {key: projects.main_key(db, key) for key in projects.all_keys(db)} if db else {}
        self.names = dict(sorted(names.items(), key=lambda pair: pair[1].casefold()))  # by main key
        self.chosen = next((self.main(key) for key in self._main if token(key) == chosen), None)

    def main(self, key: str) -> str:
        return self._main.get(key, key)

    def name(self, key: str) -> str:
        return key and (self.names.get(self.main(key)) or PurePath(key).name or key)

    def own_name(self, key: str) -> str:
        """What the project was called before any merge."""
        return self.name(key) if self.main(key) == key else PurePath(key).name or key

    def named(self, item: T | None) -> T | None:
        """For showing an item's fields: the same item, with its project's name in place of the key."""
        key = getattr(item, "project", "")
        return item.with_fields(project=self.name(key)) if item and key else item

    def covers(self, item: Item) -> bool:
        """Whether it belongs to the chosen project, or to every project."""
        if isinstance(item, Proposal):
            return any(self.covers(edit.item) for edit in item.edits)
        if self.chosen and isinstance(item, Rule) and not (item.project or item.everywhere):
            return False  # it is for work outside any project
        return self.chosen is None or self.main(getattr(item, "project", "")) in ("", self.chosen)

    def narrowed(self, items: Iterable[T]) -> list[T]:
        return list(filter(self.covers, items))

    def tokens(self) -> dict[str, str]:
        return {key: token(key) for key in self.names}
