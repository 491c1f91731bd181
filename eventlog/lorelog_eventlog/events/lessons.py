"""Lessons and recipes."""

from typing import ClassVar

from lorelog_eventlog.events.base import Body, fold_text
from lorelog_eventlog.events.knowledge import Knowledge


class Advice(Knowledge, frozen=True, kw_only=True):
    """What lessons and recipes share: both are offered when they bear on the work at hand."""

    VERBS: ClassVar[tuple[str, str, str]] = ("added", "edited", "removed")
    MORE_VERBS: ClassVar[tuple[str, ...]] = ("enabled", "disabled")
    FACTS: ClassVar[tuple[str, ...]] = ("enabled", "by_agent", "flag", "cleared")
    PARTS: ClassVar[tuple[str, str]]  # the names of its trouble and its remedy

    title: str
    scope: str = ""
    keywords: str = ""
    project: str = ""
    enabled: bool = True
    by_agent: bool = False  # the agent recorded it, and no person has confirmed it

    @property
    def trouble(self) -> str:
        return str(getattr(self, self.PARTS[0]))

    @property
    def remedy(self) -> str:
        return str(getattr(self, self.PARTS[1]))

    @property
    def substance(self) -> str:
        return self.remedy

    @property
    def passages(self) -> tuple[str, ...]:
        return self.title, self.trouble, self.remedy, self.scope, self.keywords

    def shown_as(self) -> dict[str, str]:
        return {"": "\n".join(f"{name}: {value}" for name, value in self.content().items() if value != "")}

    def applies_in(self, visible: frozenset[str]) -> bool:
        return self.enabled and super().applies_in(visible)

    @property
    def key(self) -> str:
        return f"{self.project} {fold_text(self.title)}"

    @property
    def label(self) -> str:
        return self.title


class Lesson(Advice, frozen=True, kw_only=True, tag="lesson"):
    NOUN: ClassVar[str] = "lesson"
    PARTS: ClassVar[tuple[str, str]] = ("mistake", "prevention")

    mistake: str = ""
    prevention: str
    trigger: str = ""  # the commands before which it is given, separated by commas


class Recipe(Advice, frozen=True, kw_only=True, tag="recipe"):
    NOUN: ClassVar[str] = "recipe"
    PARTS: ClassVar[tuple[str, str]] = ("problem", "solution")

    problem: str = ""
    solution: str


class Offered(Body, frozen=True, kw_only=True):
    """Notes, lessons and recipes were given to a session. `items` and `notes` are those that were new to it."""

    FACTS: ClassVar[tuple[str, ...]] = ("items", "for_error", "notes", "said", "fixes", "corrections", "strict")
    EXPIRES: ClassVar[bool] = True

    items: tuple[str, ...]
    for_error: tuple[str, ...] = ()  # those that matched the session's latest error
    notes: tuple[str, ...] = ()
    said: tuple[str, ...] | None = None  # all that the text held, if that is not just the new ones
    fixes: tuple[str, ...] = ()  # a meeting of each cause for which it told what worked
    corrections: tuple[str, ...] = ()  # the proposals that were shown beside the notes
    strict: bool = False

    @property
    def given(self) -> tuple[str, ...]:
        return (*self.notes, *self.items) if self.said is None else self.said


class Lapsed(Body, frozen=True, kw_only=True):
    """The session was compacted, so it no longer holds what it was given."""

    EXPIRES: ClassVar[bool] = True


class Mention(Body, frozen=True, kw_only=True):
    """`advice.used`: it helped a session. `advice.nominated`: it became a skill, or was proposed as one."""

    FACTS: ClassVar[tuple[str, ...]] = ("item",)
    EXPIRES: ClassVar[bool] = True

    item: str

    @property
    def subject(self) -> str:
        return self.item


KINDS: dict[str, type[Body]] = {
    "advice.offered": Offered,
    "advice.lapsed": Lapsed,
    "advice.used": Mention,
    "advice.nominated": Mention,
}
