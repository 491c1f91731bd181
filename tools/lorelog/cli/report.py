"""`lorelog report`: what happened over a period, on one screen."""

from collections.abc import Iterator, Sequence

from lorelog.agent.period import QUIET_SESSIONS, Period
from lorelog.cli.common import COMMON, Common
from lorelog.cli.output import say, table
from lorelog.cli.render import count
from lorelog.decide.tidy import STALE_DAYS
from lorelog.text.checks import brief
from lorelog_projections.causes import KnownCause

_NAMED = 2  # of each list


def report(*, since: str = "30d", project: str | None = None, common: Common = COMMON) -> None:
    """Count what was learned, recalled, stopped and undone, what lies unused, and what it cost in tokens.

    --project takes a name or a folder. Example: `lorelog report --since 7d`
    """
    with common.open() as store:
        common.emit(store.report(since, project), _print)


def _print(period: Period) -> None:
    where = "all projects" if period.project is None else brief(period.project, 30) or "no project"
    say((f"{period.since.astimezone():%Y-%m-%d} to {period.until.astimezone():%Y-%m-%d}, {where}", "bold"))
    if period.records_from:
        day = f"{period.records_from.astimezone():%Y-%m-%d}"
        say((f"Bookkeeping before {day} has expired; the rows below Undone count from then.", "dim"))
    table([(title, "bold"), text] for title, text in _rows(period))


def _rows(period: Period) -> Iterator[tuple[str, str]]:
    stops, lessons = period.stopped, period.lessons
    yield "Learned", _items(period.learned)
    yield "Proposed", count(period.proposed, "decisions") + " for you"
    yield "Undone", count(period.undone, "changes")
    yield "Recalled", _items(period.recalled)
    tries = f"; next try: {stops.worked:,} worked, {stops.failed:,} failed, {stops.not_known:,} not known"
    yield "Stopped", count(stops.total, "calls") + (tries if stops.total else "")
    if period.causes_stopped or period.causes_coming:
        quiet = f"stopped coming (not met in the last {QUIET_SESSIONS} sessions)"
        yield "Causes", _causes(period.causes_stopped, quiet)
        yield "", _causes(period.causes_coming, "still coming")
    else:
        yield "Causes", "none came back in a second session; to see all: lorelog cause list"
    heeded = f": {len(lessons.broken):,} broken anyway, {lessons.kept:,} kept, {lessons.not_known:,} not known"
    broken = _named([f"{lesson.id[:8]} {lesson.title}" for lesson in lessons.broken], "--json")
    yield "Lessons", f"{lessons.shown:,} shown{heeded if lessons.shown else ''}{broken}"
    yield "Unused", "not known" if period.unused is None else _items(period.unused)
    old, expired = count(period.stale.get("memory", 0), "entries"), count(period.stale.get("note", 0), "expired notes")
    yield "Stale", f"{expired}, {old} unchanged for {STALE_DAYS} days" if period.stale else "none"
    characters = f"estimated from {count(period.injected_characters, 'characters')}"
    yield "Injected", f"{count(period.injected_tokens, 'tokens')} in {count(period.sessions, 'sessions')}, {characters}"
    if spent := period.reviews:
        estimated = ", some or all estimated from characters" if spent.is_estimate else ""
        yield "Reviews", f"{count(spent.tokens, 'tokens')} in {count(spent.calls, 'calls')}{estimated}"
    else:
        yield "Reviews", "not known for one project"


def _items(counts: dict[str, int]) -> str:
    return ", ".join(count(n, "entries" if noun == "memory" else f"{noun}s") for noun, n in counts.items()) or "none"


def _causes(causes: Sequence[KnownCause], what: str) -> str:
    return f"{len(causes):,} {what}" + _named([f"{c.id[:8]} {c.signature}" for c in causes], "lorelog cause list")


def _named(names: Sequence[str], rest: str) -> str:
    more = [f"and {len(names) - _NAMED:,} more: {rest}"] if names[_NAMED:] else []
    return "".join(f"\n  {brief(name, 64)}" for name in (*names[:_NAMED], *more))
