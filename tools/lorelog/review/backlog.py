"""Recorded turns that no review has read, such as imported history."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs

from lorelog.review import calls, excerpt, prompts, queue
from lorelog.subjects.transcripts import Transcripts
from lorelog.writer import Writer
from lorelog_eventlog.envelope import new_id
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.reviews import Batch, Job
from lorelog_projections import changes, history, reviews
from lorelog_projections.history import Filter
from lorelog_projections.reviews import Queued
from lorelog_projections.search import sessions
from lorelog_projections.search.sessions import StoredMessage


@attrs.frozen
class Cost:
    """Of reading what no review has read. Tokens are estimated."""

    sessions: int = 0
    turns: int = 0
    calls: int = 0
    tokens: int = 0
    later: int = 0  # further calls, which do not fit the budget


class Reading(NamedTuple):
    """What one call reads."""

    queued: Queued
    tokens: int


def of_session(writer: Writer, session: str, again: bool = False) -> list[Reading]:
    """Oldest first. `again` includes the turns that have been read, or are queued."""
    messages, settings = Transcripts(writer).read(session), writer.settings.review
    with writer.transcripts.reading() as db:
        described = sessions.status(db, session).described
    if writer.ignores(session, described.project if described else ""):
        return []
    with writer.read() as state:
        covered = [] if again else reviews.covered(state.db, session)
    groups: list[list[StoredMessage]] = []
    for turn in _turns(messages):
        if any(first <= turn[0].seq <= last for first, last in covered):
            continue
        if groups and groups[-1][-1].seq + 1 == turn[0].seq and queue.fit_together(groups[-1], turn, settings):
            groups[-1] += turn
        else:
            groups.append(turn)
    readings = []
    for group in groups:
        job = Job(
            job=new_id(),
            first=group[0].seq,
            last=group[-1].seq,
            trigger="history",
            turns=sum(said.role == "user" for said in group),
            project=described.project if described else "",
        )
        text = excerpt.render(excerpt.choose(group, settings), settings.max_chars)
        readings.append(Reading(Queued(job, session, 0, "", 0), prompts.USUAL_TOKENS + calls.estimate(text)))
    return readings


def plan(writer: Writer, most_calls: int | None, project: frozenset[str] | None) -> tuple[list[Queued], Cost]:
    """Newest first, for as long as the day's budget lasts."""
    context = writer.context()
    settings = context.settings.review
    with writer.read() as state:
        used = calls.usage(state, context)
    with writer.transcripts.reading() as db:
        listed = sessions.listed(db, -1, 0, kind="human", project=project)
    readings = [reading for each in listed for reading in reversed(of_session(writer, each.id))]
    room = max(0, min(settings.daily_calls - used.calls, len(readings) if most_calls is None else most_calls))
    chosen, tokens = [], 0
    for reading in readings[:room]:
        if used.tokens + tokens + reading.tokens > settings.daily_tokens:
            break
        chosen.append(reading.queued)
        tokens += reading.tokens
    turns = sum(queued.job.turns for queued in chosen)
    return chosen, Cost(
        len({queued.session for queued in chosen}), turns, len(chosen), tokens, len(readings) - len(chosen)
    )


def open_batch(writer: Writer) -> str:
    """The cause that a batch's changes share, by which one undo takes them all. One that was cut short goes on."""
    with writer.read() as state:
        since = max(changes.latest(state.db, kind) for kind in ("batch.ended", "change.undone"))
        is_open = changes.latest(state.db, "batch.begun") > since
    if not is_open:
        mark(writer, "batch.begun")
    with writer.read() as state:
        return history.find(state.db, Filter(kind="batch.begun", routine=True), state.pos, 1)[0][1]


def mark(writer: Writer, kind: str) -> None:
    writer.acting("review").commit_routine(lambda *_: [NewEvent(kind, Batch())])


def _turns(messages: list[StoredMessage]) -> Iterator[list[StoredMessage]]:
    starts = [place for place, said in enumerate(messages) if said.role == "user"]
    return (messages[start:end] for start, end in zip(starts, [*starts[1:], len(messages)], strict=False))
