"""What every event body has in common.

These classes are a storage format: field names and defaults are written into logs that are kept for ever.
"""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple, Self

from msgspec import Struct, structs

SHARED = "shared"  # the chain that may travel to other machines
LOCAL = "local"
EXPIRING = "routine "  # begins the name of each stream of bookkeeping, which is deleted whole when it is old
ERASED = "[erased]"
PROVENANCE = ("id", "change", "actor", "session", "at")


class Body(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What an event says. Fields named in FACTS (ids, enums, numbers) are permanent; the rest is erasable text."""

    FACTS: ClassVar[tuple[str, ...]] = ()
    ROUTINE: ClassVar[bool] = True  # bookkeeping, which `log` leaves out unless asked
    EXPIRES: ClassVar[bool] = False  # bookkeeping that is deleted once it is old; see `tables.summaries`
    # Each takes the fields of one version to the next, the first from version 1. An erasure stores a text again in the
    # present shape, so each must leave alone what already has it.
    UPCASTS: ClassVar[tuple[Callable[[dict[str, Any]], dict[str, Any]], ...]] = ()

    @property
    def subject(self) -> str:
        """The id of what the event is about, if anything."""
        return ""

    @property
    def stream(self) -> str:
        return LOCAL

    def words(self) -> Iterator[str]:
        """Every piece of free text."""
        for name in self.__struct_fields__:
            if name not in self.FACTS and name not in PROVENANCE:
                yield from _words(getattr(self, name))


def _words(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Body):
        yield from value.words()
    elif isinstance(value, dict):
        yield from _words(tuple(value.items()))
    elif isinstance(value, tuple | list):
        for part in value:
            yield from _words(part)


class Item(Body, frozen=True, kw_only=True):
    """Something with a stable id and a history. Each of its events holds the whole outcome, never a patch."""

    ROUTINE: ClassVar[bool] = False
    NOUN: ClassVar[str]  # the first half of its kinds
    VERBS: ClassVar[tuple[str, str, str]]  # how it begins, changes and ends
    INCIDENTAL: ClassVar[tuple[str, ...]] = ("flag", "cleared")  # fields that are not part of what it says

    id: str = ""
    # Who wrote it, filled in from the envelope when it is read.
    change: str = ""
    actor: str = ""
    session: str = ""
    at: int = 0
    # What the scanner found in text that came from outside, and whether a person has passed it since.
    flag: str = ""
    cleared: bool = False

    @property
    def subject(self) -> str:
        return self.id

    @property
    def stream(self) -> str:
        return SHARED

    @property
    def key(self) -> str:
        """Equal for two items of one type that stand for the same thing."""
        raise NotImplementedError

    @property
    def dedupe_key(self) -> str:
        """Equal for two items of one type that would teach the same."""
        return self.key

    @property
    def label(self) -> str:
        """What a person would call it."""
        raise NotImplementedError

    @property
    def held(self) -> bool:
        """Whether it is kept out of prompts until a person clears it."""
        return bool(self.flag) and not self.cleared

    @property
    def withheld(self) -> bool:
        """Whether it must stay on this machine until a person clears it."""
        return self.held and self.flag == "credential"

    def fields(self) -> dict[str, Any]:
        """Its value, without id or provenance."""
        return {name: getattr(self, name) for name in self.__struct_fields__ if name not in PROVENANCE}

    def content(self) -> dict[str, Any]:
        return {name: value for name, value in self.fields().items() if name not in self.INCIDENTAL}

    def clashes(self, other: Self) -> bool:
        """Whether the two cannot be live together."""
        return self.key == other.key

    def with_fields(self, **fields: Any) -> Self:
        return structs.replace(self, **fields)


class NewEvent(NamedTuple):
    """An event that has been decided but not yet sealed in an envelope."""

    kind: str
    body: Body


def fold_text(text: str) -> str:
    """The text without differences of letter case, spacing or closing punctuation."""
    return " ".join(text.casefold().split()).rstrip(".!。！ ")


def same(one: Item | None, other: Item | None) -> bool:
    """Whether both are absent or both say the same."""
    return one is other if one is None or other is None else one.content() == other.content()
