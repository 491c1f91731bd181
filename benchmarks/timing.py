"""What every benchmark shares. A result is a ratio of two measurements taken in the same run."""

import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

import attrs

Size = Literal["quick", "full"]


class Line(NamedTuple):
    """The cells of a table's row."""

    work: str
    ours: str
    against: str
    result: str
    target: str

    def __str__(self) -> str:
        return f"| {' | '.join(self)} |".replace("  ", " ")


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
    otherwise: tuple[str, bool] = ("", False)  # another way to meet the target, and whether it holds

    @property
    def met(self) -> bool:
        low, high = self.at_least or 0, float("inf") if self.at_most is None else self.at_most
        return self.otherwise[1] or low <= self.value <= high

    @property
    def target(self) -> str:
        bounds = [f"{sign}{at:g}" for sign, at in (("≥", self.at_least), ("≤", self.at_most)) if at is not None]
        return " or ".join(filter(None, [" ".join(bounds), self.otherwise[0]]))

    @property
    def line(self) -> Line:
        work = f"{self.work} ({self.note})" if self.note else self.work
        result = f"{self.value:.3g}{self.unit}" if self.value < 999 else f"{self.value:,.0f}{self.unit}"
        return Line(work, self.ours, self.against, result, self.target if self.met else f"{self.target}: missed")


def share(work: str, part: int, whole: int, at_least: float | None = None, at_most: float | None = None) -> Row:
    return Row(work, f"{part:,} of {whole:,}", "", 100 * part / max(whole, 1), "%", at_least, at_most)


def worst(work: str, rows: Iterable[Row]) -> Row:
    """One row for several with the same target: the worst, naming any other that misses. `{}` is their number."""
    first, *others = ranked = sorted(_logged(rows), key=lambda row: row.value if row.at_least else -row.value)
    missing = ", ".join(row.work for row in others if not row.met)
    note = f"worst: {first.work}; also missed: {missing}" if missing else f"worst: {first.work}"
    return attrs.evolve(first, work=work.format(len(ranked)), note=note)


def series(work: str, rows: Iterable[Row]) -> Line:
    """One row for several, which lists their figures in order."""
    rows = _logged(rows)
    columns = list(zip(*(row.line for row in rows), strict=True))
    targets = ", ".join(dict.fromkeys(row.target for row in rows if row.target))
    missed = sum(not row.met for row in rows)
    verdict = "" if not missed else ": missed" if missed == len(rows) else f": {missed} missed"
    return Line(work, *map(_listed, columns[1:-1]), targets + verdict)


def _listed(cells: tuple[str, ...]) -> str:
    """Says once the words before and after the figure, where all have the same: "Hermes 1, 2 ms"."""
    if len(set(cells)) == 1:
        return cells[0]
    parts = [re.fullmatch(r"(.*?)([\d,.]*\d|$)(\D*| of .*)", cell).groups() for cell in cells]
    before, figures, after = zip(*parts, strict=True)
    if len(set(before)) > 1 or not all(figures):
        return ", ".join(filter(None, cells))
    if len(set(after)) > 1:
        return before[0] + ", ".join(map(str.__add__, figures, after))
    return before[0] + ", ".join(figures) + after[0]


def _logged(rows: Iterable[Row]) -> list[Row]:
    rows = list(rows)
    print(*(f"    {row.line}" for row in rows), sep="\n", file=sys.stderr, flush=True)
    return rows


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


def heading(title: str) -> None:
    print(f"\n## {title}\n\n| Work | lorelog | Against | Result | Target |\n|---|---|---|---|---|", flush=True)


def report(rows: Iterable[Row | Line]) -> None:
    for row in rows:
        print(row.line if isinstance(row, Row) else row, flush=True)
