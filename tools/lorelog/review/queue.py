"""Which turns are reviewed, and for how long they wait."""

from typing import TYPE_CHECKING, Literal

from lorelog.decide.context import Context
from lorelog.review.correction import is_correction
from lorelog.writer import Writer
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.reviews import Expired, Failed, Job
from lorelog_projections import reviews
from lorelog_projections.reviews import Queued
from lorelog_projections.rules import DAY
from lorelog_projections.state import State

if TYPE_CHECKING:
    from lorelog_projections.search.sessions import StoredMessage

# An endpoint that is down deserves more patience than a model that cannot answer.
_MOST_BAD_REPLIES = 3
_MOST_FAILURES = 10


def consider(writer: Writer, first: int, last: int, one_root: bool) -> bool:
    """Queue a turn of the store's session, given by its seqs, if there may be something to learn from it."""
    from lorelog.subjects.transcripts import Transcripts  # `lorelog status` reads the queue, and must start quickly

    settings = writer.settings.review
    turn = Transcripts(writer).read(writer.session_id, first, last + 1) if settings.enabled else []
    if not (trigger := _trigger(turn, settings.min_steps)):
        return False

    def enqueue(state: State, context: Context) -> list[NewEvent]:
        queue = waiting(state, context)
        if any((queued.session, queued.job.first) == (context.session, first) for queued in queue):
            return []
        job = Job(
            job=context.new_id(),
            first=first,
            last=last,
            trigger=trigger,
            staged=context.staged,
            one_root=one_root,
            project=context.project,
        )
        excess = queue[: max(0, len(queue) + 1 - settings.max_queued)]
        dropped = [NewEvent("review.expired", Expired(job=queued.job.job, why="queue-full")) for queued in excess]
        return [*expire(state, context), *dropped, NewEvent("review.queued", job)]

    return bool(writer.commit_routine(enqueue))


def _trigger(turn: "list[StoredMessage]", min_steps: int) -> Literal["steps", "correction"] | None:
    if any(said.role == "user" and is_correction(said.text) for said in turn):
        return "correction"
    return "steps" if turn and sum(said.role == "tool" for said in turn) >= min_steps else None


def waiting(state: State, context: Context) -> list[Queued]:
    """Oldest first."""
    return [queued for queued in reviews.queue(state.db) if not _too_old(queued, context)]


def expire(state: State, context: Context) -> list[NewEvent]:
    old = [queued for queued in reviews.queue(state.db) if _too_old(queued, context)]
    return [NewEvent("review.expired", Expired(job=queued.job.job, why="too-old")) for queued in old]


def fail(queued: Queued, code: str, message: str) -> list[NewEvent]:
    events = [NewEvent("review.failed", Failed(job=queued.job.job, code=code, message=message))]
    if queued.failures + 1 >= (_MOST_BAD_REPLIES if code == "bad-reply" else _MOST_FAILURES):
        events.append(NewEvent("review.expired", Expired(job=queued.job.job, why="kept-failing")))
    return events


def _too_old(queued: Queued, context: Context) -> bool:
    return context.now - queued.at > context.settings.review.max_age_days * DAY
