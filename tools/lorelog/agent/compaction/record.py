"""Puts a compaction, and the messages that it replaces, into the session's transcript."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, cast

import attrs
from msgspec import structs

from lorelog.decide import erased
from lorelog.decide.message import Message
from lorelog.decide.transcripts import cleaned
from lorelog_eventlog.envelope import Stamp, new_id
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.compactions import COMPACTED, HistoryCompacted
from lorelog_eventlog.log import select
from lorelog_projections.erased import all_fingerprints
from lorelog_projections.search import sessions

if TYPE_CHECKING:
    from lorelog.agent.session import Session
    from lorelog.store import Store


def compactions(store: "Store", session: str) -> list[HistoryCompacted]:
    """Those of one session, oldest first."""
    with store.transcripts.log.reading() as db:
        stream = str(sessions.status(db, session).number)
        events = select(db, "stream = ? AND kind = ? ORDER BY pos", stream, COMPACTED)
    return [cast(HistoryCompacted, event.body()) for event in events]


def keep_originals(session: "Session", originals: Iterable[Message], recorded: bool) -> None:
    """Record those that the transcript lacks. `recorded` says that the adapter sees to it, and has begun to."""
    transcripts, limit = session.store.transcripts, session.store.settings.transcripts.tool_output_limit
    with transcripts.log.reading() as db:
        status = sessions.status(db, session.id)
    if status.described and recorded:
        return
    held = Counter((said.role, said.text) for said in transcripts.read(session.id)) if status.described else Counter()
    missing, unerased = [], _without_erased(session.store)
    for original in originals:
        message = attrs.evolve(original, text=unerased(original.text))
        text = cleaned(message, limit).text
        held[message.role, text] -= 1
        missing += [message] if text and held[message.role, text] < 0 else []
    if status.described or status.forgotten_until is None:
        transcripts.record(session.id, missing, project=session.project, source=session.source, kind=session.kind)


def commit(session: "Session", compacted: HistoryCompacted) -> None:
    """Nothing is kept of a forgotten session, which may go on all the same."""
    store = session.store
    summary = _without_erased(store)(compacted.summary)
    with store.transcripts.log.writing() as db:
        status = sessions.status(db, session.id)
        if status.described:
            fact = NewEvent(COMPACTED, structs.replace(compacted, number=status.number, summary=summary))
            store.transcripts.log.append(Stamp(new_id(), store.clock(), store.actor), [fact])


def _without_erased(store: "Store") -> Callable[[str], str]:
    """The harness's own history still holds what was erased from the store, and must not bring it back."""
    with store.read() as state:
        return partial(erased.without, all_fingerprints(state.db))
