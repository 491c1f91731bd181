"""`store.reviews`."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

import attrs

from lorelog.decide.secrets import redact
from lorelog.files.disk import locked
from lorelog.review import queue, reports
from lorelog.review.model import Model, configured, name_of, require_sdk
from lorelog.review.reports import Evidence, Exposure, Status
from lorelog.text.checks import brief, well_formed
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_projections.history import Change
from lorelog_projections.reviews import Queued

if TYPE_CHECKING:
    from lorelog_projections.search.sessions import StoredMessage

_MOST_FAILURES_IN_A_ROW = 3  # after these the model is taken to be down, and the other jobs keep their attempts


@attrs.frozen
class Reviews:
    _writer: Writer

    def run(self, model: Model | None = None, *, name: str = "", source: str = "") -> list[Change]:
        """Try each queued turn once, and return the changes that learned or proposed something.

        `model` defaults to the configured one, and `name` is what the log calls it. A failure of the model is recorded,
        not raised. If another process or thread is reviewing, this returns at once and leaves the queue to it.
        With `source`, only that harness's turns are tried, so that its model is not sent another's conversations.
        """
        model = model or self._configured()
        name = brief(name) or name_of(model)
        made: list[Change] = []
        tried: set[str] = set()
        failures = 0
        # The queue is looked at again after each release, so a job that came while another held the lock is not missed.
        while failures < _MOST_FAILURES_IN_A_ROW and self._next(tried, source):
            with ExitStack() as stack:
                if not self._take_turn(stack):
                    break
                if queued := self._next(tried, source):
                    tried.add(queued.job.job)
                    answered = self._attempt(queued, model, name, made)
                    failures = 0 if answered else failures + 1
        return made

    def due(self) -> bool:
        """Whether a turn waits."""
        return self._next(set()) is not None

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

    def _configured(self) -> Model:
        if not (model := configured(self._writer.settings.review)):
            raise Error("no-model", "No review model is configured.", reports.CONFIGURE)
        require_sdk()
        return model

    def _next(self, tried: set[str], source: str = "") -> Queued | None:
        """The oldest of the least tried, so that a job that always fails cannot hold up the others."""
        context = self._writer.context()
        with self._writer.read() as state:
            waiting = queue.waiting(state, context) if context.settings.review.enabled else []
        untried = [q for q in waiting if q.job.job not in tried and (not source or self._is_from(source, q.session))]
        return min(untried, key=lambda queued: queued.failures, default=None)

    def _is_from(self, source: str, session: str) -> bool:
        from lorelog.subjects.transcripts import Transcripts
        from lorelog_projections.search.sessions import status

        with Transcripts(self._writer).log.reading() as db:
            described = status(db, session).described
        return described is not None and described.source == source

    def _take_turn(self, stack: ExitStack) -> bool:
        """The lock dies with its process, and a job leaves the queue only with its outcome; so a review resumes."""
        try:
            stack.enter_context(locked(self._writer.home / "review.lock", 0))
        except Error as error:
            if error.code != "busy":
                raise
            return False
        return True

    def _attempt(self, queued: Queued, model: Model, name: str, made: list[Change]) -> bool:
        from lorelog.review.attempt import attempt

        try:
            change = attempt(self._writer, queued, model, name)
        except Exception as failure:
            code, message = _describe(failure)
            self._writer.acting("review", queued.session).commit_routine(lambda *_: queue.fail(queued, code, message))
            return code == "bad-reply"
        made += [change] if change and change.steps else []
        return True


def _describe(failure: Exception) -> tuple[str, str]:
    if isinstance(failure, Error):
        code, message = failure.code, f"{failure.message} {failure.hint}"
    else:
        code, message = "model-failed", f"{type(failure).__name__}: {failure}"
    return code, brief(redact(well_formed(message[:4000])), 400)
