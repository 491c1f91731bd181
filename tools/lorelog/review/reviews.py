"""`store.reviews`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

import attrs

from lorelog.core.openai_client import require_sdk
from lorelog.decide.secrets import redact
from lorelog.files.disk import locked
from lorelog.projects import ProjectLike, keys_of
from lorelog.review import calls, queue, reports
from lorelog.review.calls import Calls, drive
from lorelog.review.endpoint import configured
from lorelog.review.model import AsyncModel, Model, name_of
from lorelog.review.reports import Evidence, Exposure, Preview, Status
from lorelog.text.checks import brief, well_formed
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.reviews import Quote
from lorelog_projections.history import Change
from lorelog_projections.reviews import Queued

if TYPE_CHECKING:
    from concurrent.futures import Future

    from lorelog.review.background import Background
    from lorelog.review.backlog import Cost
    from lorelog_projections.search.sessions import StoredMessage

_MOST_FAILURES_IN_A_ROW = 3  # after these the model is taken to be down, and the other jobs keep their attempts


@attrs.frozen
class Reviews:
    _writer: Writer

    def run(
        self, model: Model | None = None, *, name: str = "", source: str = "", due_only: bool = False
    ) -> list[Change]:
        """Try each queued turn once, and return the changes that learned or proposed something.

        `model` defaults to the configured one, and `name` is what the log calls it. A failure of the model is recorded,
        not raised. If another process or thread is reviewing, this returns at once and leaves the queue to it.
        With `source`, only that harness's turns are tried, so that its model is not sent another's conversations.
        `due_only` leaves quiet turns to gather; pass it if you run this after every turn.
        """
        made: list[Change] = []
        for chosen, its_source in [(model, source)] if model else self._reviewers(source):
            made += drive(self._drain(brief(name) or name_of(chosen), its_source, due_only), chosen)
        return made

    async def arun(
        self, model: Model | AsyncModel | None = None, *, name: str = "", source: str = "", due_only: bool = False
    ) -> list[Change]:
        """`run`, without blocking the event loop. If it is cancelled, the turns that it has not read stay queued."""
        return await self._in_background(model, name, source, due_only).wait()

    def start(
        self, model: Model | AsyncModel | None = None, *, name: str = "", source: str = "", due_only: bool = False
    ) -> "Future[list[Change]]":
        """`run` in the background. An async model is awaited on the caller's event loop, for as long as that runs."""
        return self._in_background(model, name, source, due_only).outcome

    def due(self) -> bool:
        """Whether a turn should be read now."""
        return self._next(set(), due_only=True) is not None

    def run_session(self, session: str, model: Model | None = None) -> list[Change]:
        """Review the turns of one recorded session that no review has read."""
        from lorelog.review import backlog

        model = model or self._configured()
        unread = [reading.queued for reading in backlog.of_session(self._writer, session)]
        queued = [each for each in self._waiting() if each.session == session]
        made: list[Change] = []
        drive(self._each([*queued, *reversed(unread)], name_of(model), made), model)
        return made

    def preview(self, session: str | None = None, model: Model | None = None) -> Preview:
        """What a review of a whole session, or else of the queue, would learn. Only the calls' cost is recorded."""
        from lorelog.review import backlog

        model = model or self._configured()
        jobs = [each.queued for each in backlog.of_session(self._writer, session, again=True)] if session else None
        return drive(self._preview(self._waiting() if jobs is None else jobs, name_of(model)), model)

    def history_cost(self, max_calls: int | None = None, project: ProjectLike | None = None) -> "Cost":
        """What `run_history` would read and spend."""
        from lorelog.review import backlog

        return backlog.plan(self._writer, max_calls, keys_of(self._writer, project))[1]

    def run_history(
        self, model: Model | None = None, *, max_calls: int | None = None, project: ProjectLike | None = None
    ) -> list[Change]:
        """Review recorded turns that no review has read, newest first. Undoing any of the changes undoes them all.

        It stops when `max_calls` or the daily budget is spent. Run it again to go on.
        """
        from lorelog.review import backlog

        model = model or self._configured()
        jobs, cost = backlog.plan(self._writer, max_calls, keys_of(self._writer, project))
        made: list[Change] = []
        if jobs:
            batch = backlog.open_batch(self._writer)
            jobs = [attrs.evolve(queued, change=batch) for queued in jobs]
            if drive(self._each(jobs, name_of(model), made, max_calls), model) and not cost.later:
                backlog.mark(self._writer, "batch.ended")
        return made

    def quote(self, item: Item | str) -> Quote | None:
        """The words on which an item's present text rests, if a model wrote it and they were found."""
        return reports.quote(self._writer, item)

    def from_source(self, source: str) -> list[Change]:
        """The changes that rest on an address, command, file or tool that holds this text, newest first."""
        return reports.from_source(self._writer, source)

    def status(self, lenders: Sequence[str] = ()) -> Status:
        """What waits and what has gone wrong, even in a damaged store. `lenders` are harnesses with their own model."""
        return reports.status(self._writer, lenders)

    def evidence(self, change: Change | str) -> Evidence | None:
        """The messages behind a review's change, or behind the approval of its proposal; else None."""
        return reports.evidence(self._writer, change)

    def messages(self, evidence: Evidence) -> "list[StoredMessage]":
        """The messages that a review read; none if their session has been forgotten."""
        from lorelog.subjects.transcripts import Transcripts

        seqs = evidence.seqs
        with suppress(Error):
            span = Transcripts(self._writer).read(evidence.session, min(seqs, default=0), max(seqs, default=-1) + 1)
            return [said for said in span if said.seq in seqs]
        return []

    def spread(self, source: Change | str) -> list[Exposure]:
        """The sessions that were shown an item, or what a change wrote, each with what it went on to learn."""
        return reports.spread(self._writer, source)

    def _in_background(
        self, model: Model | AsyncModel | None, name: str, source: str, due_only: bool
    ) -> "Background[list[Change]]":
        from lorelog.review.background import Background

        def work(background: Background[list[Change]]) -> list[Change]:
            return [
                change
                for chosen, its_source in ([(model, source)] if model else self._reviewers(source))
                for change in self.run(
                    background.blocking(chosen), name=name or name_of(chosen), source=its_source, due_only=due_only
                )
            ]

        return Background(self._writer.home, work)

    def _configured(self) -> Model:
        """For any harness's conversations: the endpoint, or else a client."""
        return self._reviewers("")[-1][0]

    def _reviewers(self, source: str) -> list[tuple[Model, str]]:
        """Each configured model, with the harness whose turns it reads. A client is sent only its own."""
        settings = self._writer.settings.review
        found: list[tuple[Model, str]] = []
        if clients := [client for client in settings.clients if source in ("", client.harness)]:
            from lorelog.review.client import ClientModel

            found += [(ClientModel(client), client.harness) for client in clients]
        if endpoint := configured(settings):
            require_sdk()
            found.append((endpoint, source))
        if not found:
            raise Error("no-model", "No review model is configured.", reports.CONFIGURE)
        return found

    def _drain(self, name: str, source: str, due_only: bool) -> Calls[list[Change]]:
        made: list[Change] = []
        tried: set[str] = set()
        failures = 0
        # The queue is looked at again after each release, so a job that came while another held the lock is not missed.
        while failures < _MOST_FAILURES_IN_A_ROW and self._next(tried, source, due_only):
            with self._turn() as is_ours:
                if not is_ours:
                    break
                if queued := self._next(tried, source, due_only):
                    tried.add(queued.job.job)
                    failure = yield from self._attempt(queued, name, made)
                    failures = 0 if failure in ("", "bad-reply") else failures + 1
        return made

    def _each(self, jobs: list[Queued], name: str, made: list[Change], max_calls: int | None = None) -> Calls[bool]:
        """Says whether it got to the end."""
        calls.require_budget(self._writer)
        failures, calls_before = 0, calls.used(self._writer).calls
        with self._turn() as is_ours:
            if not is_ours:
                raise Error("busy", "Another review is running.", "Try again when it has finished.")
            for queued in jobs:
                used = calls.used(self._writer)
                is_spent = used.is_spent or (max_calls is not None and used.calls - calls_before >= max_calls)
                if failures == _MOST_FAILURES_IN_A_ROW or is_spent:
                    return False
                failure = yield from self._attempt(queued, name, made)
                failures = 0 if failure in ("", "bad-reply") else failures + 1
        return not failures

    def _preview(self, jobs: list[Queued], name: str) -> Calls[Preview]:
        from lorelog.review.attempt import consult

        events = []
        for queued in jobs:
            calls.require_budget(self._writer)
            try:
                outcome = yield from consult(self._writer, queued, name)
            except Exception as failure:
                raise Error(*_describe(failure)) from None
            if outcome:
                with outcome.writer.read() as state:
                    events += outcome.decide(state, outcome.writer.context())
        with self._writer.read() as state:
            return reports.preview(state, events)

    def _waiting(self) -> list[Queued]:
        context = self._writer.context()
        with self._writer.read() as state:
            return queue.waiting(state, context) if context.settings.review.enabled else []

    def _next(self, tried: set[str], source: str = "", due_only: bool = False) -> Queued | None:
        """The oldest of the least tried, so that a job that always fails cannot hold up the others."""
        context = self._writer.context()
        untried = [
            queued
            for queued in self._waiting()
            if queued.job.job not in tried and (not due_only or queue.is_due(queued, context))
            if not source or self._is_from(source, queued.session)
        ]
        if not untried or calls.used(self._writer).is_spent:
            return None
        return min(untried, key=lambda queued: queued.failures)

    def _is_from(self, source: str, session: str) -> bool:
        from lorelog.subjects.transcripts import Transcripts
        from lorelog_projections.search.sessions import status

        with Transcripts(self._writer).log.reading() as db:
            described = status(db, session).described
        return described is not None and described.source == source

    @contextmanager
    def _turn(self) -> Iterator[bool]:
        """The lock dies with its process, and a job leaves the queue only with its outcome; so a review resumes."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self._writer.home / "review.lock", 0))
                is_ours = True
            except Error as error:
                if error.code != "busy":
                    raise
                is_ours = False
            yield is_ours

    def _attempt(self, queued: Queued, name: str, made: list[Change]) -> Calls[str]:
        """Returns the code of its failure, if any."""
        from lorelog.review.attempt import attempt

        try:
            change = yield from attempt(self._writer, queued, name)
        except Exception as failure:
            code, message = _describe(failure)
            self._writer.acting("review", queued.session).commit_routine(lambda *_: queue.fail(queued, code, message))
            return code
        made += [change] if change and change.steps else []
        return ""


def _describe(failure: Exception) -> tuple[str, str]:
    if isinstance(failure, Error):
        code, message = failure.code, f"{failure.message} {failure.hint}"
    else:
        code, message = "model-failed", f"{type(failure).__name__}: {failure}"
    return code, brief(redact(well_formed(message[:4000])), 400)
