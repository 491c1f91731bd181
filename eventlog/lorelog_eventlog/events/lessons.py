"""Lessons and recipes."""

from typing import ClassVar

from lorelog_eventlog.events.base import Body, Item, fold_text


class Advice(Item, frozen=True, kw_only=True):
    """What lessons and recipes share: both are offered when they bear on the work at hand."""

    VERBS: ClassVar[tuple[str, str, str]] = ("added", "edited", "removed")
    FACTS: ClassVar[tuple[str, ...]] = ("enabled", "flag", "cleared")

    title: str
    scope: str = ""
    keywords: str = ""
    project: str = ""
    enabled: bool = True

    @property
    def key(self) -> str:
        return f"{self.project} {fold_text(self.title)}"

    @property
    def label(self) -> str:
        return self.title


class Lesson(Advice, frozen=True, kw_only=True, tag="lesson"):
    NOUN: ClassVar[str] = "lesson"

    mistake: str = ""
    prevention: str


class Recipe(Advice, frozen=True, kw_only=True, tag="recipe"):
    NOUN: ClassVar[str] = "recipe"

    problem: str = ""
    solution: str


KINDS: dict[str, type[Body]] = {
    f"{item.NOUN}.{verb}": item for item in (Lesson, Recipe) for verb in (*item.VERBS, "enabled", "disabled", "cleared")
}
