"""Puts a compaction, and the messages that it replaces, into the session's transcript."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol, cast

import apsw
import attrs
from msgspec import structs

from lorelog.agent.caller import Caller
from lorelog.decide import erased
from lorelog.decide.message import Message
from lorelog.decide.transcripts import cleaned
from lorelog.subjects.transcripts import Transcripts
from lorelog.writer import Writer
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.compactions import COMPACTED, HistoryCompacted
from lorelog_eventlog.log import select
from lorelog_projections.erased import all_fingerprints
from lorelog_projections.search import sessions


class _HasTranscripts(Protocol):
    @property
    def transcripts(self) -> Transcripts: ...


def compactions(store: _HasTranscripts, session: str) -> list[HistoryCompacted]:
    """Those of one session, oldest first."""
    with store.transcripts.log.reading() as db:
        stream = str(sessions.status(db, session).number)
        events = select(db, "stream = ? AND kind = ? ORDER BY pos", stream, COMPACTED)
    return [cast(HistoryCompacted, event.body()) for event in events]


def keep_originals(session: Caller, originals: Iterable[Message], recorded: bool) -> None:
    """Record those that the transcript lacks. `recorded` says that the adapter sees to it, and has begun to."""
    transcripts, limit = Transcripts(session.writer), session.writer.settings.transcripts.tool_output_limit
    with transcripts.log.reading() as db:
        status = sessions.status(db, session.id)
    if status.described and recorded:
        return
    held = Counter((said.role, said.output) for said in transcripts.read(session.id)) if status.described else Counter()
    missing, unerased = [], _without_erased(session.writer)
    for original in originals:
        message = attrs.evolve(original, text=unerased(original.text))
        text = cleaned(message, limit).text
        held[message.role, text] -= 1
        missing += [message] if text and held[message.role, text] < 0 else []
    if status.described or status.forgotten_until is None:
        transcripts.record(session.id, missing, project=session.project, source=session.source, kind=session.kind)


def commit(session: Caller, compacted: HistoryCompacted) -> None:
    """Nothing is kept of a forgotten session, which may go on all the same."""
    writer = session.writer
    summary = _without_erased(writer)(compacted.summary)

    def decide(db: apsw.Connection, _: int) -> list[NewEvent]:
        status = sessions.status(db, session.id)
        body = structs.replace(compacted, number=status.number, summary=summary)
        return [NewEvent(COMPACTED, body)] if status.described else []

    writer.commit_to_transcripts(decide)


def _without_erased(writer: Writer) -> Callable[[str], str]:
    """The harness's own history still holds what was erased from the store, and must not bring it back."""
    with writer.read() as state:
        return partial(erased.without, all_fingerprints(state.db))
