"""Entries of MEMORY.md and USER.md."""

from typing import ClassVar, Literal, Self

from lorelog_eventlog.events.base import fold_text
from lorelog_eventlog.events.knowledge import Knowledge

Target = Literal["memory", "user"]
TARGETS: tuple[Target, ...] = ("memory", "user")


class Entry(Knowledge, frozen=True, kw_only=True, tag="memory"):
    NOUN: ClassVar[str] = "memory"
    VERBS: ClassVar[tuple[str, str, str]] = ("added", "replaced", "removed")
    MORE_VERBS: ClassVar[tuple[str, ...]] = ("moved",)
    FACTS: ClassVar[tuple[str, ...]] = ("target", "rank", "flag", "cleared")
    INCIDENTAL: ClassVar[tuple[str, ...]] = ("rank", "flag", "cleared")

    target: Target
    text: str
    rank: float = 0  # orders the file, so an entry that is restored returns to its old place

    @property
    def key(self) -> str:
        return f"{self.target} {fold_text(self.text)}"

    @property
    def label(self) -> str:
        return self.text

    def clashes(self, other: Self) -> bool:
        return (self.target, self.text) == (other.target, other.text)
