"""`store.report`: what happened over a period, in counts. It claims no saving, since none is measured."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, cast

import attrs

from lorelog.agent import stop_outcomes
from lorelog.agent.deliveries import Delivery, deliveries
from lorelog.core.times import When, to_millis
from lorelog.decide.tidy import STALE_DAYS
from lorelog.projects import ProjectLike, key_of
from lorelog.review.calls import Usage, estimate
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


class _Session(NamedTuple):
    id: str
    began: datetime
    project: str
    given: list[Delivery]  # within the period
    stops: int  # in all, also before it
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
        ids, given = [each.id for each in sessions], [delivery for each in sessions for delivery in each.given]
        shown = {item.id: item.NOUN for delivery in given for item in delivery.items}
        added = totals.added(db, start, keys, ids)
        recurring = [
            cause
            for cause in causes.known(db, key, recorded - 1, state.pos)
            if cause.sessions > 1 and not cause.ordinary and cause.last >= moment(start)
        ]
        stopped = [cause for cause in recurring if _has_stopped(state, cause, sessions)]
        old_entries = sum(now - entry.at > STALE_DAYS * DAY for entry in state.all(Entry)) if key is None else 0
        return Period(
            since=moment(start),
            until=moment(now),
            project=key and projects.name(db, key),
            records_from=records_from,
            learned=_by_type(added),
            proposed=added.get("proposal", 0),
            undone=totals.undone(state, start, keys, ids),
            sessions=sum(bool(each.given) for each in sessions),
            recalled=_by_type(Counter(shown.values())),
            stopped=_stop_counts(sessions),
            causes_stopped=stopped,
            causes_coming=[cause for cause in recurring if cause not in stopped],
            lessons=_lesson_counts(sessions),
            unused=None if records_from else _by_type(totals.unused(db, start, now, keys, shown)),
            stale=_by_type({"memory": old_entries, "note": totals.expired_notes(db, now, keys)}),
            injected_characters=sum(len(delivery.text) for delivery in given),
            injected_tokens=sum(estimate(delivery.text) for delivery in given),
            reviews=Usage(*reviews.spent(db, recorded - 1)) if key is None else None,
        )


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
                ever = deliveries(state, session)
                given = [delivery for delivery in ever if delivery.time >= moment(since)]
                stops = sum(bool(delivery.stops) for delivery in ever)
                messages = transcripts.between(db, status.number, 0, status.messages) if stops else []
                found.append(_Session(session, moment(began), project, given, stops, messages))
    return found


def _has_stopped(state: State, cause: KnownCause, sessions: list[_Session]) -> bool:
    keys = projects.keys(state.db, cause.project)
    return sum(each.project in keys and each.began > cause.last for each in sessions) >= QUIET_SESSIONS


def _stop_counts(sessions: list[_Session]) -> StopCounts:
    outcomes: Counter[bool | None] = Counter()
    for session in sessions:
        earlier = session.stops - sum(bool(delivery.stops) for delivery in session.given)
        outcomes.update(stop_outcomes.next_tries(session.messages, session.stops)[earlier:])
    return StopCounts(outcomes.total(), outcomes[True], outcomes[False], outcomes[None])


def _lesson_counts(sessions: list[_Session]) -> LessonCounts:
    broken: dict[str, Lesson] = {}
    shown: set[str] = set()
    kept: set[str] = set()
    for session in sessions:
        lessons = {item.id: item for each in session.given for item in each.items if isinstance(item, Lesson)}
        shown.update(lessons)
        for lesson in lessons.values():
            match stop_outcomes.was_broken(session.messages, lesson):
                case True:
                    broken[lesson.id] = lesson
                case False:
                    kept.add(lesson.id)
    kept.difference_update(broken)
    return LessonCounts(len(shown), list(broken.values()), len(kept), len(shown) - len(broken) - len(kept))
