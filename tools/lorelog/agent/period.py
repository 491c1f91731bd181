"""`store.report`: what happened over a period, in counts. It claims no saving, since none is measured."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, cast

import attrs

from lorelog.agent import stop_outcomes
from lorelog.agent.deliveries import deliveries
from lorelog.core.times import When, to_millis
from lorelog.decide.tidy import STALE_DAYS
from lorelog.projects import ProjectLike, key_of
from lorelog.review.calls import BYTES_PER_TOKEN, Usage
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.lessons import Lesson
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.reviews import Shown
from lorelog_eventlog.expire import horizon
from lorelog_projections import causes, history, projects, reviews, totals
from lorelog_projections.causes import KnownCause
from lorelog_projections.history import moment
from lorelog_projections.rules import DAY
from lorelog_projections.search import sessions as transcripts
from lorelog_projections.search.sessions import StoredMessage
from lorelog_projections.state import State

QUIET_SESSIONS = 5  # a cause has stopped coming once so many sessions of its project have begun without meeting it

_NOUNS = ("memory", "note", "skill", "lesson", "recipe", "rule")


@attrs.frozen
class StopCounts:
    """Stopped calls, by how the turn's next call of the same tool went."""

    total: int
    worked: int
    failed: int  # or was stopped too
    not_known: int


@attrs.frozen
class LessonCounts:
    shown: int
    broken: Sequence[Lesson]  # a command of its trigger was stopped, and was then run anyway
    kept: int  # such a command was stopped, and was not run afterwards
    not_known: int


@attrs.frozen
class DayCounts:
    """24 hours of a period. An error counts once in each session that met it; red tests and the like do not count."""

    number: int  # from 0
    learned: int
    new_errors: int
    repeats: int  # errors that an earlier session of the project had met


@attrs.frozen
class Period:
    """Each dict holds counts by type of item. None is not known."""

    since: datetime
    until: datetime
    project: str | None
    records_from: datetime | None  # if earlier bookkeeping has expired; only the next three figures reach past it
    learned: dict[str, int]  # new items, whoever wrote them
    proposed: int
    undone: int  # changes
    sessions: int  # that were given something
    recalled: dict[str, int]  # each item counts once
    stopped: StopCounts
    causes_stopped: Sequence[KnownCause]
    causes_coming: Sequence[KnownCause]
    lessons: LessonCounts
    unused: dict[str, int] | None  # on offer throughout, and never shown
    stale: dict[str, int]  # expired notes, and entries unchanged for STALE_DAYS
    injected_characters: int
    injected_tokens: int  # estimated from the characters
    reviews: Usage | None  # a review's calls belong to no one project
    days: Sequence[DayCounts]  # those with anything to count


class _Session(NamedTuple):
    id: str
    began: datetime
    project: str
    sizes: list[tuple[int, int]]  # of what it was given within the period
    nouns: dict[str, str]  # of the items in that, by id
    lessons: dict[str, Lesson]
    stops: int
    earlier_stops: int
    messages: list[StoredMessage]  # read only if it was stopped


def report(writer: Writer, since: When, project: ProjectLike | None) -> Period:
    now, key = writer.clock(), key_of(writer, project, strict=True)
    if (start := to_millis(since, now)) > now:
        raise Error("bad-time", "The period would begin in the future.", "Give an earlier time, such as 30d.")
    if writer.past is not None:
        raise Error("bad-argument", "A view of the past has no report.", "Call `report` on the store itself.")
    with writer.read() as state:
        db, keys = state.db, None if key is None else projects.keys(state.db, key)
        kept_from = history.time_after(db, expired) if (expired := horizon(db)) else None
        records_from = kept_from if kept_from and kept_from > moment(start) else None
        recorded = round(records_from.timestamp() * 1000) if records_from else start
        sessions = _sessions(writer, state, recorded, keys)
        ids, sizes = [each.id for each in sessions], [size for each in sessions for size in each.sizes]
        shown = {item: noun for each in sessions for item, noun in each.nouns.items()}
        added: Counter[str] = Counter()
        learned_by_day: Counter[int] = Counter()
        for day, noun, count in totals.added(db, start, keys, ids):
            added[noun] += count
            learned_by_day[day] += count if noun in _NOUNS else 0
        recurring = [
            cause
            for cause in causes.known(db, key, recorded - 1, state.pos)
            if cause.sessions > 1 and not cause.ordinary and cause.last >= moment(start)
        ]
        stopped = _stopped_coming(state, recurring, sessions)
        old_entries = sum(now - entry.at > STALE_DAYS * DAY for entry in state.all(Entry)) if key is None else 0
        return Period(
            since=moment(start),
            until=moment(now),
            project=key and projects.name(db, key),
            records_from=records_from,
            learned=_by_type(added),
            proposed=added.get("proposal", 0),
            undone=totals.undone(state, start, keys, ids),
            sessions=sum(bool(each.sizes) for each in sessions),
            recalled=_by_type(Counter(shown.values())),
            stopped=_stop_counts(sessions),
            causes_stopped=[cause for cause in recurring if cause.id in stopped],
            causes_coming=[cause for cause in recurring if cause.id not in stopped],
            lessons=_lesson_counts(sessions),
            unused=None if records_from else _by_type(totals.unused(db, start, now, keys, shown)),
            stale=_by_type({"memory": old_entries, "note": totals.expired_notes(db, now, keys)}),
            injected_characters=sum(characters for characters, _ in sizes),
            injected_tokens=sum(size // BYTES_PER_TOKEN for _, size in sizes),
            reviews=Usage(*reviews.spent(db, recorded - 1)) if key is None else None,
            days=_days(+learned_by_day, totals.errors(state, start, key)),
        )


def _days(learned: Counter[int], errors: Counter[tuple[int, bool]]) -> list[DayCounts]:
    days = sorted({*learned, *(day for day, _ in errors)})
    return [DayCounts(day, learned[day], errors[day, False], errors[day, True]) for day in days]


def _by_type(counts: dict[str, int]) -> dict[str, int]:
    return {noun: counts[noun] for noun in _NOUNS if counts.get(noun)}


def _sessions(writer: Writer, state: State, since: int, keys: frozenset[str] | None) -> list[_Session]:
    found = []
    with writer.transcripts.reading() as db:
        for session, began in totals.served(state.db, since).items():
            status, prompt = transcripts.status(db, session), reviews.last_mark(state.db, session, "session.shown")
            recorded_in = status.described.project if status.described else ""
            project = cast(Shown, prompt.body()).project if prompt else recorded_in
            if keys is None or project in keys:
                ever = deliveries(state, session, only_counted=True)
                given = [delivery for delivery in ever if delivery.time >= moment(since)]
                items = [item for delivery in given for item in delivery.items]
                stops, all_stops = (sum(bool(delivery.stops) for delivery in each) for each in (given, ever))
                found.append(
                    _Session(
                        id=session,
                        began=moment(began),
                        project=project,
                        sizes=[delivery.size for delivery in given],
                        nouns={item.id: item.NOUN for item in items},
                        lessons={item.id: item for item in items if isinstance(item, Lesson)},
                        stops=stops,
                        earlier_stops=all_stops - stops,
                        messages=transcripts.between(db, status.number, 0, status.messages) if all_stops else [],
                    )
                )
    return found


def _stopped_coming(state: State, recurring: list[KnownCause], sessions: list[_Session]) -> set[str]:
    mains = {key: projects.main_key(state.db, key) for key in {each.project for each in sessions}}
    starts = defaultdict(list)
    for session in sorted(sessions, key=lambda each: each.began):
        starts[mains[session.project]].append(session.began)
    return {
        cause.id
        for cause in recurring
        if sum(began > cause.last for began in starts[cause.project][-QUIET_SESSIONS:]) == QUIET_SESSIONS
    }


def _stop_counts(sessions: list[_Session]) -> StopCounts:
    outcomes: Counter[bool | None] = Counter()
    for session in sessions:
        earlier = session.earlier_stops
        outcomes.update(stop_outcomes.next_tries(session.messages, earlier + session.stops)[earlier:])
    return StopCounts(outcomes.total(), outcomes[True], outcomes[False], outcomes[None])


def _lesson_counts(sessions: list[_Session]) -> LessonCounts:
    broken: dict[str, Lesson] = {}
    shown: set[str] = set()
    kept: set[str] = set()
    for session in sessions:
        shown.update(session.lessons)
        for lesson in session.lessons.values():
            match stop_outcomes.was_broken(session.messages, lesson):
                case True:
                    broken[lesson.id] = lesson
                case False:
                    kept.add(lesson.id)
    kept.difference_update(broken)
    return LessonCounts(len(shown), list(broken.values()), len(kept), len(shown) - len(broken) - len(kept))
