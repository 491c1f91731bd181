"""Which turns are reviewed, and how soon. Quiet turns wait, to be read together."""

from typing import TYPE_CHECKING

from msgspec import structs

from lorelog.core.settings.review import ReviewSettings
from lorelog.decide.context import Context
from lorelog.writer import Writer
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.reviews import Expired, Failed, Job, Trigger
from lorelog_projections import ignoring, reviews
from lorelog_projections.reviews import Queued
from lorelog_projections.rules import DAY
from lorelog_projections.state import State

if TYPE_CHECKING:
    from lorelog_projections.search.sessions import StoredMessage

# An endpoint that is down deserves more patience than a model that cannot answer.
_MOST_BAD_REPLIES = 3
_MOST_FAILURES = 10
_MOST_TURNS = 15


def consider(writer: Writer, first: int, last: int, one_root: bool) -> bool:
    """Queue a turn of the store's session, given by its seqs. Says whether that made a review due."""
    from lorelog.subjects.transcripts import Transcripts  # `lorelog status` reads the queue, and must start quickly

    settings, session, transcripts = writer.settings.review, writer.session_id, Transcripts(writer)
    turn = transcripts.read(session, first, last + 1) if settings.enabled else []
    if not (trigger := _trigger(turn, settings.min_steps)):
        return False
    with writer.read() as state:
        earlier = _quiet_job(state, writer.context())
    unread = transcripts.read(session, earlier.first, first) if earlier else []
    # A turn in between was not to be reviewed.
    is_next = earlier and not any(said.role == "user" and said.seq > earlier.last for said in unread)
    joined = earlier if is_next and fit_together(unread, turn, settings) else None

    def enqueue(state: State, context: Context) -> list[NewEvent]:
        queue = waiting(state, context)
        if any(queued.session == session and queued.job.first <= first <= queued.job.last for queued in queue):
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
        events, quiet = expire(state, context), _quiet_job(state, context)
        if quiet and quiet == joined and (quiet.project, quiet.staged) == (job.project, job.staged):
            job = structs.replace(job, job=quiet.job, first=quiet.first, turns=quiet.turns + 1)
        else:
            excess = queue[: max(0, len(queue) + 1 - settings.max_queued)]
            events += _ended(quiet)
            events += [NewEvent("review.expired", Expired(job=queued.job.job, why="queue-full")) for queued in excess]
        if job.turns >= min(_MOST_TURNS, settings.max_messages // 2) and job.trigger == "quiet":
            job = structs.replace(job, trigger="ended")
        return [*events, NewEvent("review.queued", job)]

    return any(isinstance(body, Job) and body.trigger != "quiet" for _, body in writer.commit_routine(enqueue))


def end_session(writer: Writer) -> None:
    """Its quiet turns wait no longer."""
    with writer.read() as state:
        if not _quiet_job(state, writer.context()):
            return
    writer.commit_routine(lambda state, context: _ended(_quiet_job(state, context)))


def is_due(queued: Queued, context: Context) -> bool:
    return queued.job.trigger != "quiet" or context.now - queued.at >= context.settings.review.idle_minutes * 60_000


def fit_together(one: "list[StoredMessage]", other: "list[StoredMessage]", settings: ReviewSettings) -> bool:
    """Whether one call can read all that the user said in both."""
    from lorelog.review.sources import parted

    spoken = [parted(said.text)[0] for said in (*one, *other) if said.role == "user"]
    most = min(_MOST_TURNS, settings.max_messages // 2, settings.max_chars // 200)
    return len(spoken) <= most and sum(map(len, spoken)) <= settings.max_chars // 2


def _quiet_job(state: State, context: Context) -> Job | None:
    own = reviews.queue(state.db, context.session)
    return next((q.job for q in reversed(own) if q.job.trigger == "quiet" and not _too_old(q, context)), None)


def _ended(quiet: Job | None) -> list[NewEvent]:
    return [NewEvent("review.queued", structs.replace(quiet, trigger="ended"))] if quiet else []


def _trigger(turn: "list[StoredMessage]", min_steps: int) -> Trigger | None:
    from lorelog.review.correction import is_correction
    from lorelog.review.sources import is_piped, only_reads, parted

    spoken = [parted(said.text)[0] for said in turn if said.role == "user"]
    if any(map(is_correction, spoken)):
        return "correction"
    if turn and sum(said.role == "tool" and not only_reads(said) for said in turn) >= min_steps:
        return "steps"
    return "quiet" if any(spoken) or any(is_piped(said.text) for said in turn) else None


def waiting(state: State, context: Context) -> list[Queued]:
    """Oldest first. Turns that were queued before their project was ignored are not read."""
    fresh = (queued for queued in reviews.queue(state.db) if not _too_old(queued, context))
    return [queued for queued in fresh if not ignoring.covers(state.db, queued.session, queued.job.project)]


def any_due(writer: Writer) -> bool:
    """Whatever the budget."""
    context = writer.context()
    with writer.read() as state:
        return any(is_due(queued, context) for queued in waiting(state, context))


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
