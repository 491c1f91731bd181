"""Memory use and activity over time. The log is sampled, never scanned, so a long history costs no more."""

from datetime import datetime
from functools import cache
from itertools import pairwise

import attrs

from lorelog.decide.capacity import usage
from lorelog.store import Store, writer_of
from lorelog_eventlog.events.memory import TARGETS
from lorelog_projections import activity, history
from lorelog_projections.rules import DAY
from lorelog_projections.state import State

RANGES = {"day": DAY, "week": 7 * DAY, "month": 30 * DAY, "all": None}
SAMPLES = 48
MOST_COUNTED = 1000  # changes in one sample


@attrs.frozen
class Sample:
    time: datetime
    changes: int  # since the sample before
    percents: dict[str, int]  # of each memory file's present limit


@attrs.frozen
class Chart:
    start: datetime
    samples: list[Sample]

    @property
    def top(self) -> int:
        return max(100, *(percent for sample in self.samples for percent in sample.percents.values()))

    @property
    def busiest(self) -> int:
        return max(1, *(sample.changes for sample in self.samples))


def chart(store: Store, length: int | None) -> Chart | None:
    """The last `length` milliseconds, or else from the first change to the last. None if nothing ever changed."""
    settings = store.settings
    with writer_of(store).read() as state:
        if not (span := activity.span(state.db)):
            return None

        @cache
        def percents(pos: int) -> dict[str, int]:
            then = State(state.db, pos)
            usages = {target: usage(then, settings, target) for target in TARGETS}
            return {target: 100 * each.used // each.limit for target, each in usages.items()}

        end = writer_of(store).clock() if length else span[1]
        start = end - (length or max(end - span[0] + 1, SAMPLES))
        edges = [start + (end - start) * index // SAMPLES for index in range(SAMPLES + 1)]
        samples = [
            Sample(
                history.moment(until),
                activity.count(state.db, after, until, MOST_COUNTED),
                percents(history.position_at(state.db, until)),
            )
            for after, until in pairwise(edges)
        ]
    return Chart(history.moment(start), samples)
