"""Gathers translated messages into batches, records them, and keeps the report."""

from collections.abc import Callable

from lorelog.decide import erased
from lorelog.decide.message import Message
from lorelog.importers.report import Report
from lorelog.importers.translation import Conversation
from lorelog.projects import key_of_transcript
from lorelog.subjects.transcripts import Transcripts
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.messages import as_text
from lorelog_projections.erased import all_fingerprints
from lorelog_projections.search import sessions
from lorelog_projections.search.sessions import StoredMessage

Progress = Callable[[int, int], None]

BATCH_MESSAGES = 500
BATCH_CHARACTERS = 4_000_000
_IGNORED = "sessions that are ignored, or are in a project that is"


def no_progress(done: int, total: int) -> None:
    pass


class Recorder:
    def __init__(self, writer: Writer, source: str) -> None:
        self.report = Report()
        self.log = Transcripts(writer).log
        self._writer = writer.acting("import") if writer.actor == "user" else writer
        self._transcripts = Transcripts(self._writer)
        self._source = source
        with writer.read() as state:
            self._screen = erased.Screen(all_fingerprints(state.db))
        self._first_new: dict[str, int] = {}
        self._conversation: Conversation | None = None
        self._batch: list[Message] = []
        self._characters = 0

    @property
    def full(self) -> bool:
        return len(self._batch) >= BATCH_MESSAGES or self._characters >= BATCH_CHARACTERS

    def add(self, conversation: Conversation, messages: list[Message]) -> None:
        if conversation != self._conversation:
            self.flush()
            self._conversation = conversation
        self._batch += map(self._screen.message, messages)
        self._characters += sum(len(message.text) + len(as_text(message.arguments)) for message in messages)

    def flush(self) -> None:
        batch, self._batch, self._characters = self._batch, [], 0
        if not (batch and self._conversation):
            return
        session, cwd, kind = self._conversation
        try:
            project = "" if self._writer.ignores(session) else key_of_transcript(self._writer, cwd.replace("\0", ""))
            within = Transcripts(self._writer.acting(self._writer.actor, project=project))
            seqs = within.record(session, batch, project=project, source=self._source, kind=kind)
        except Error as error:
            if error.code not in ("bad-argument", "too-large"):
                raise
            self.skip(f"session {session[:80]!r}: {error}")
            return
        if seqs:
            self.report.counts.update(sessions=session not in self._first_new, messages=len(seqs))
            self._first_new.setdefault(session, seqs[0])
        elif self._writer.ignores(session, project):
            self.report.skipped += [] if _IGNORED in self.report.skipped else [_IGNORED]
        elif self._was_forgotten(session):
            self.skip(f"session {session}: it was forgotten or has expired")

    def skip(self, what: str) -> None:
        if what not in self.report.skipped[-1:]:
            self.report.skipped.append(what)

    def recorded(self, session: str) -> list[StoredMessage]:
        """All that the store holds of a session."""
        self.flush()
        with self.log.reading() as db:
            status = sessions.status(db, session)
            return sessions.between(db, status.number, 0, status.messages) if status.described else []

    def new_messages(self) -> list[StoredMessage]:
        return [said for session, seq in self._first_new.items() for said in self._transcripts.read(session, seq)]

    def _was_forgotten(self, session: str) -> bool:
        with self.log.reading() as db:
            return sessions.status(db, session).forgotten_until is not None
