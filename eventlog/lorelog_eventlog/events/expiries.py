"""The expiry of old bookkeeping, and the totals that are carried across it."""

from typing import ClassVar

from lorelog_eventlog.events.base import Body

EXPIRIES = "expiries"  # a stream of their own, so that the last is found at once


class Expiry(Body, frozen=True, kw_only=True):
    """Bookkeeping up to a position counts no more, even where it is kept as a record."""

    FACTS: ClassVar[tuple[str, ...]] = ("until",)

    until: int

    @property
    def stream(self) -> str:
        return EXPIRIES


class AdviceTotals(Body, frozen=True, kw_only=True):
    FACTS: ClassVar[tuple[str, ...]] = ("hits", "nominated")
    EXPIRES: ClassVar[bool] = True

    hits: dict[str, int]  # by item
    nominated: tuple[str, ...]


class StopTotals(Body, frozen=True, kw_only=True):
    FACTS: ClassVar[tuple[str, ...]] = ("rules",)
    EXPIRES: ClassVar[bool] = True

    rules: dict[str, tuple[int, int, int]]  # by id: its stops, the position of its last use, and when it was renewed


KINDS: dict[str, type[Body]] = {
    "bookkeeping.expired": Expiry,
    "advice.summarized": AdviceTotals,
    "call.summarized": StopTotals,
}
