"""The mark that an undo leaves for each change that it takes back."""

from typing import ClassVar

from lorelog_eventlog.events.base import SHARED, Body


class Undone(Body, frozen=True, kw_only=True):
    FACTS: ClassVar[tuple[str, ...]] = ("undone", "partly")
    ROUTINE: ClassVar[bool] = False

    undone: str
    partly: bool = False  # only some of its items were taken back

    @property
    def subject(self) -> str:
        return self.undone

    @property
    def stream(self) -> str:
        return SHARED


KINDS: dict[str, type[Body]] = {"change.undone": Undone}
