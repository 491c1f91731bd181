"""What lets stores agree: which versions a write replaces, and what a merge made of those that arrived."""

from typing import Annotated, ClassVar

from msgspec import Meta

from lorelog_eventlog.events.base import SHARED, Body

Counter = Annotated[int, Meta(gt=0, lt=1 << 62)]


class Followed(Body, frozen=True, kw_only=True):
    """Closes a change whose writes replace versions from other origins. A write always replaces its own origin's."""

    FACTS: ClassVar[tuple[str, ...]] = ("versions", "settled")

    versions: dict[str, dict[str, Counter]]  # for each item written, the versions that it replaces, by origin
    settled: bool = False  # a person chose between them

    @property
    def stream(self) -> str:
        return SHARED


class Merged(Body, frozen=True, kw_only=True):
    """Closes a merge."""

    FACTS: ClassVar[tuple[str, ...]] = ("shown", "sources", "unread")

    shown: dict[str, dict[str, str]]  # by item and origin: the item that now stands for that head; "" if it waits
    sources: dict[str, str]  # the origin whose version each item took
    unread: tuple[str, ...] = ()  # changes to those items that only a later release can read, so they still wait


KINDS: dict[str, type[Body]] = {"merge.followed": Followed, "merge.made": Merged}
