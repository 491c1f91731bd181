"""Notes: facts kept outside the two bounded files."""

from typing import Annotated, ClassVar, Self

from msgspec import Meta

from lorelog_eventlog.events.base import Body, fold_text
from lorelog_eventlog.events.knowledge import Knowledge

LATEST = 221_845_392_000_000  # the year 9000; Python cannot show a time much later
Millis = Annotated[int, Meta(ge=0, lt=LATEST)]  # since 1970


class Note(Knowledge, frozen=True, kw_only=True, tag="note"):
    NOUN: ClassVar[str] = "note"
    VERBS: ClassVar[tuple[str, str, str]] = ("added", "replaced", "removed")
    MORE_VERBS: ClassVar[tuple[str, ...]] = ("pinned", "unpinned")
    FACTS: ClassVar[tuple[str, ...]] = ("pinned", "expires", "from_tools", "flag", "cleared")
    INCIDENTAL: ClassVar[tuple[str, ...]] = ("source", "flag", "cleared")

    text: str
    project: str = ""  # "" is every project
    pinned: bool = False  # it is in the system prompt, whatever the request
    expires: Millis | None = None  # from then on it is kept, but never recalled
    source: str = ""  # the file that it was imported from; within a repository, from its top
    from_tools: bool = False  # a review saw it in tool output; nobody said it

    @property
    def key(self) -> str:
        return f"{self.project} {fold_text(self.text)}"

    @property
    def label(self) -> str:
        return self.text

    def clashes(self, other: Self) -> bool:
        return (self.project, self.text) == (other.project, other.text)

    def has_expired(self, now: int) -> bool:
        return self.expires is not None and self.expires <= now

    def shown_as(self) -> dict[str, str]:
        from datetime import datetime  # the hook imports this module

        expires = "" if self.expires is None else f"{datetime.fromtimestamp(self.expires / 1000):%Y-%m-%d %H:%M}"
        details = {"project": self.project, "pinned": "yes" if self.pinned else "", "expires": expires}
        details["seen in"] = "tool output" if self.from_tools else ""
        return {"": "\n".join([self.text, *(f"{name}: {value}" for name, value in details.items() if value)])}


class Uses(Body, frozen=True, kw_only=True):
    """Sums up the showings of notes, before the events that recorded them expire."""

    FACTS: ClassVar[tuple[str, ...]] = ("notes",)
    EXPIRES: ClassVar[bool] = True

    notes: dict[str, tuple[int, int]]  # by id: how many sessions recalled it, and when it was last shown


KINDS: dict[str, type[Body]] = {"recall.summarized": Uses}
