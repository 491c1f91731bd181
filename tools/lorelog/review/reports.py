"""What a person asks about reviews: whether they work, what one was based on, and how far a bad entry got."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

import attrs

from lorelog.decide.proposals import edits
from lorelog.fail_open import recorded_failures
from lorelog.review import calls, queue
from lorelog.review.calls import Usage
from lorelog.review.exposure import learned, showings, showings_of_causes
from lorelog.review.origins import Origins
from lorelog.subjects.audit import require_change, require_item
from lorelog.writer import Writer
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.causes import Cause
from lorelog_eventlog.events.proposals import Edit, Proposal
from lorelog_eventlog.events.reviews import Expired, Failed, Finished, Quote, Refused
from lorelog_projections import history, tables
from lorelog_projections.history import Change, Filter, moment
from lorelog_projections.rules import DAY
from lorelog_projections.state import State

CONFIGURE = (
    "Set model (and base_url, if it is not OpenAI's) under [review] in the store's config.toml. "
    "Or lend a client's login: `lorelog install --help` explains --review-with."
)
_OLDER_WRITER = (
    "An older lorelog could not write to this store. If this recurs, run `lorelog install` for that harness again "
    "and restart it. `lorelog import` brings in the turns that it missed."
)
_RECENT = 7 * DAY
_MOST_LISTED = 10


@attrs.frozen
class Problem:
    time: datetime
    where: str  # the session that was reviewed, or the hook that failed open
    code: str
    message: str


@attrs.frozen
class Status:
    """Each list is of the last week, newest first."""

    notice: str  # one sentence on whether anything is being reviewed
    model: str = ""  # the configured one
    queued: int = 0
    oldest: datetime | None = None
    last_review: datetime | None = None
    failures: tuple[Problem, ...] = ()  # attempts that failed, and turns that expired unreviewed
    refusals: tuple[Problem, ...] = ()  # parts of replies that were not taken
    failed_open: tuple[Problem, ...] = ()
    usage: Usage = attrs.Factory(Usage)
    logins: tuple[str, ...] = ()  # the harnesses whose turns are reviewed on the user's own login


@attrs.frozen
class Preview:
    applied: tuple[Edit, ...]
    proposed: tuple[Proposal, ...]
    refused: tuple[Refused, ...]
    quotes: tuple[Quote, ...]


@attrs.frozen
class Evidence:
    session: str
    seqs: tuple[int, ...]  # for `store.transcripts.read`, unless the session has been forgotten
    model: str
    from_tools: tuple[str, ...]  # ids of the items that came from tool output rather than from the user


@attrs.frozen
class Exposure:
    session: str
    time: datetime  # when it was first shown
    learned: tuple[Change, ...]  # by its agent and its reviews since then, and not undone; oldest first


def status(writer: Writer, lenders: Sequence[str] = ()) -> Status:
    since = writer.clock() - _RECENT
    recorded = [Problem(moment(r[0]), *r[1:]) for r in reversed(recorded_failures(writer.home)) if r[0] >= since]
    failed_open = tuple(recorded[:_MOST_LISTED])
    try:
        context = writer.context()
        with writer.read() as state:
            waiting = queue.waiting(state, context)
            last = next(_recent(state, "review.finished", 0, 1), None)
            failures = _problems(state, since, "review.failed", "review.expired")
            refusals = _problems(state, since, "review.refused")
            usage = calls.usage(state, context)
            if not tables.read_only(state.db):
                failed_open = _explaining_older_writers(failed_open)
    except Error as error:
        return Status(f"Nothing is being reviewed. {error.message}", failed_open=failed_open)
    settings = context.settings.review
    lent = f"Turns in {' and '.join(dict.fromkeys(lenders))} are reviewed by the harness's own model."
    if not settings.enabled:
        notice = "Nothing is being reviewed: the review is switched off."
    elif usage.is_spent:
        notice = f"Nothing is being reviewed: the daily budget is spent. {calls.RAISE_BUDGET}"
    elif reviewers := [*(client.name for client in settings.clients), *filter(None, [settings.model])]:
        notice = f"Turns are reviewed by {' and '.join(reviewers)}." + (f" {lent}" if lenders else "")
    elif lenders:
        notice = lent
    elif last and last.time >= moment(since) and not (waiting and context.now - waiting[0].at > DAY):
        notice = "No review model is configured; turns are reviewed only where a harness lends its own."
    else:
        notice = f"Nothing is being reviewed: no model is configured. {CONFIGURE}"
    oldest, turns = moment(waiting[0].at) if waiting else None, sum(queued.job.turns for queued in waiting)
    latest, logins = last.time if last else None, tuple(client.harness for client in settings.clients)
    return Status(notice, settings.model, turns, oldest, latest, failures, refusals, failed_open, usage, logins)


def _explaining_older_writers(problems: Sequence[Problem]) -> tuple[Problem, ...]:
    """Their own words say to upgrade lorelog, which the reader has done. The newest stands for them all."""
    newest = next((each for each in problems if each.code == "newer-format"), None)
    return tuple(
        attrs.evolve(each, message=_OLDER_WRITER) if each is newest else each
        for each in problems
        if each is newest or each.code != "newer-format"
    )


def preview(state: State, events: list[NewEvent]) -> Preview:
    bodies = [body for kind, body in events if kind != "proposal.withdrawn"]
    return Preview(
        edits(state, events),
        tuple(body for body in bodies if isinstance(body, Proposal)),
        tuple(body for body in bodies if isinstance(body, Refused)),
        tuple(body for body in bodies if isinstance(body, Quote)),
    )


def _recent(state: State, kind: str, since: int, limit: int) -> Iterator[Change]:
    found = history.find(state.db, Filter(kind=kind, routine=True), state.pos, limit)
    changes = (history.load(state.db, change, state.pos) for _, change in found)
    return (change for change in changes if change.time >= moment(since))


def _problems(state: State, since: int, *kinds: str) -> tuple[Problem, ...]:
    changes = {change.pos: change for kind in kinds for change in _recent(state, kind, since, _MOST_LISTED)}
    problems = []
    for _, change in sorted(changes.items(), reverse=True):
        for body in (note.body for note in reversed(change.notes) if note.kind in kinds):
            if isinstance(body, Expired):
                problems.append(Problem(change.time, change.session, body.why, "A turn left the queue unreviewed."))
            elif isinstance(body, Failed | Refused):
                part = f"{body.part}: " if isinstance(body, Refused) else ""
                problems.append(Problem(change.time, change.session, body.code, part + (body.message or body.code)))
    return tuple(problems[:_MOST_LISTED])


def evidence(writer: Writer, reference: Change | str, item: str = "") -> Evidence | None:
    with writer.read() as state:
        change = require_change(state, reference)
        if proposed_by := change.proposed_by(item):
            change = require_change(state, proposed_by)
    finished = next((note.body for note in change.notes if isinstance(note.body, Finished)), None)
    return Evidence(change.session, finished.seqs, finished.model, finished.from_tools) if finished else None


def quote(writer: Writer, reference: Item | str) -> Quote | None:
    with writer.read() as state:
        item = state.get(require_item(state, reference)) if isinstance(reference, str) else reference
        return Origins(state).of(item).quote if item else None


def from_source(writer: Writer, source: str) -> list[Change]:
    with writer.read() as state:
        return resting_on(state, source)


def resting_on(state: State, source: str) -> list[Change]:
    quoting = _recent(state, "source.quoted", 0, -1)
    return [change for change in quoting if any(is_from(quote, source) for quote in change.quotes)]


def is_from(quote: Quote, source: str) -> bool:
    """A host stands for its subdomains and pages, and a folder for its files. A piece of a name stands for nothing."""
    wanted = re.sub(r"^\w+://(?:www\.)?|^\./|#.*|/+(?=#|$)", "", source.strip().casefold())
    known = quote.source.casefold()
    if wanted and re.search(rf"(?<![\w-]){re.escape(wanted)}(?![\w-]|\.\w)", known):
        return True
    # A command names a file from its own folder.
    files = (word.removeprefix("./") for word in re.findall(r"[^\s'\"]+", known)[1:] if "." in word)
    return os.path.isabs(wanted) and any(wanted.endswith(f"/{file}") for file in files)


def spread(writer: Writer, source: Change | str) -> list[Exposure]:
    with writer.read() as state:
        if isinstance(source, Change) or history.change_id(state.db, source):
            change = require_change(state, source)
            written = [step.after for step in change.steps if step.after]
            events = [e for item in written if not isinstance(item, Cause) for e in showings(state, item.id, change.id)]
            events += showings_of_causes(state, [item for item in written if isinstance(item, Cause)])
        elif isinstance(item := state.get(item_id := require_item(state, source)), Cause):
            events = list(showings_of_causes(state, [item]))
        else:
            events = list(showings(state, item_id))
        first: dict[str, Event] = {}
        for event in sorted(events, key=lambda event: event.pos):
            first.setdefault(event.session, event)
        return [Exposure(session, moment(e.at), learned(state, session, e.pos)) for session, e in first.items()]
