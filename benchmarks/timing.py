"""What every benchmark shares. A result is a ratio of two measurements taken in the same run."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Literal

import attrs

Size = Literal["quick", "full"]


@attrs.frozen
class Row:
    """`value` meets the target if it is at least `at_least` and at most `at_most`, where those are given."""

    work: str
    ours: str  # as measured, with its unit
    against: str  # the peer or baseline, as measured
    value: float  # usually a ratio
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""  # how the work differs
    excused: bool = False  # the target has another way to be met, which `note` names

    @property
    def met(self) -> bool:
        low, high = self.at_least or 0, float("inf") if self.at_most is None else self.at_most
        return self.excused or low <= self.value <= high

    def __str__(self) -> str:
        bounds = [
            f"{sign} {bound:g}" for sign, bound in (("≥", self.at_least), ("≤", self.at_most)) if bound is not None
        ]
        verdict = ("met" if self.met else "MISSED") if bounds else ""
        cells = self.work, self.ours, self.against, f"{self.value:.3g}{self.unit}", " ".join(bounds), verdict, self.note
        return f"| {' | '.join(cells)} |"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(*works: Callable[[], object], rounds: int) -> list[float]:
    """The median seconds of each. They take turns, so that noise falls on all alike."""
    samples = [[seconds(work) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def ms(duration: float) -> str:
    return f"{duration * 1000:.3g} ms" if duration < 1 else f"{duration:.3g} s"


def rate(count: int, duration: float) -> str:
    return f"{count / duration:,.0f}/s"


def report(name: str, rows: Iterable[Row]) -> None:
    print(f"\n### {name}\n\n| Work | lorelog | Against | Result | Target | | Note |\n|---|---|---|---|---|---|---|")
    for row in rows:
        print(row, flush=True)
