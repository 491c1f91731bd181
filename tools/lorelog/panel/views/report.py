"""What happened over a period, in counts and day by day."""

from collections import Counter
from datetime import datetime, timedelta

import attrs

from lorelog.agent.period import QUIET_SESSIONS, Period
from lorelog.decide.tidy import STALE_DAYS
from lorelog.panel import background
from lorelog.panel.visit import Context, Visit
from lorelog.store import Store, writer_of
from lorelog_projections.history import moment

SPANS = (7, 30, 90)  # days
NAMED = 5  # of each list

_SERIES = {"learned": ("learned",), "errors": ("repeats", "new_errors")}


@attrs.frozen
class Plot:
    since: datetime
    days: int
    columns: dict[int, Counter[str]]  # by day and series, without the zeros
    totals: dict[str, int]

    @property
    def top(self) -> int:
        """Even, so that half of it is whole."""
        most = max((counts.total() for counts in self.columns.values()), default=1)
        return most + most % 2

    def noon(self, day: int) -> datetime:
        return self.since + timedelta(days=day + 0.5)


def report(visit: Visit) -> Context:
    span = visit.number("days") if visit.number("days") in SPANS else SPANS[1]
    today = visit.t.local(moment(writer_of(visit.store).clock())).replace(hour=0, minute=0, second=0, microsecond=0)
    found = background.answer(visit, _period, today - timedelta(days=span - 1), visit.projects.chosen)
    return {
        "answer": found,
        "plots": found.value and {name: _plot(found.value, span, series) for name, series in _SERIES.items()},
        "span": span,
        "spans": SPANS,
        "named": NAMED,
        "quiet_sessions": QUIET_SESSIONS,
        "stale_days": STALE_DAYS,
    }


def _period(store: Store, since: datetime, project: str | None) -> Period:
    return store.report(since, project)


def _plot(period: Period, span: int, series: tuple[str, ...]) -> Plot:
    columns: dict[int, Counter[str]] = {}
    for day in period.days:
        counts = Counter({name: getattr(day, name) for name in series})
        columns.setdefault(min(day.number, span - 1), Counter()).update(counts)  # the clocks may have gone back an hour
    totals = {name: sum(counts[name] for counts in columns.values()) for name in series}
    return Plot(period.since, span, {day: +counts for day, counts in columns.items() if counts.total()}, totals)
