"""Causes from transcripts: the recorded calls are put to the guard's own deciders, on tables in memory."""

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache
from itertools import count

import apsw
import attrs

from lorelog.decide import calls
from lorelog.decide import causes as decide
from lorelog.decide.context import Context
from lorelog.transcripts.replay import past_steps
from lorelog.writer import Writer
from lorelog_eventlog.envelope import new_id
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.causes import Cause
from lorelog_eventlog.reasons import because
from lorelog_projections import causes, projects, tables
from lorelog_projections.calls import Attempt
from lorelog_projections.causes import KnownCause
from lorelog_projections.history import Change
from lorelog_projections.search.sessions import StoredMessage, Transcript
from lorelog_projections.state import State


@attrs.frozen
class Lookback:
    """What `learn` found."""

    causes: list[KnownCause]  # as far as they are new
    change: Change | None  # None after a dry run, or if nothing is new
    sessions: int
    calls: int
    unreadable: int  # steps that were recorded without their arguments


def learn(
    writer: Writer,
    keys: frozenset[str] | None,
    dry_run: bool,
    progress: Callable[[int, int], None] | None,
    originals: Writer | None = None,
) -> Lookback:
    writer.context().require_person("learn from transcripts")
    with closing(apsw.Connection(":memory:")) as scratch:
        scratch.execute("".join(tables.TABLES.values()))
        counts = _replay(writer, scratch, past_steps(writer, keys, progress, originals))
        with writer.read() as state:
            _drop_known(scratch, state)
        found, meetings = causes.known(scratch, None, -1, 2**62), causes.meetings(scratch)
    found = [cause for cause in found if not writer.ignores(project=cause.project)]

    def add(state: State, context: Context) -> list[NewEvent]:
        is_known, items = causes.is_known(state.db), []
        for cause in found:
            if new := tuple(each for each in meetings[cause.project, cause.signature] if not is_known(each)):
                items.append(Cause(id=context.new_id(), project=cause.project, signature=cause.signature, meetings=new))
        return [NewEvent("cause.learned", item) for item in items]

    return Lookback(found, writer.commit(add, because("looked-back")) if found and not dry_run else None, *counts)


def _replay(
    writer: Writer, scratch: apsw.Connection, steps: Iterable[tuple[Transcript, StoredMessage]]
) -> tuple[int, int, int]:
    """Every session is read, also those that are known, since a later one may disprove what an earlier one met."""

    @cache
    def main_key(key: str) -> str:
        with writer.read() as state:
            return projects.main_key(state.db, key)

    sessions, read, unreadable, positions = set(), 0, 0, count(1)
    for transcript, step in steps:
        unreadable += step.arguments is None
        if step.arguments is None or step.failed is None:
            continue
        sessions.add(transcript.id)
        read += 1
        attempt, project = Attempt(step.tool, step.arguments), main_key(transcript.project)
        if not step.failed:
            events = decide.succeeded(scratch, attempt.deed(), project, transcript.id, -1)
        elif calls.is_mistake(attempt, step.output):
            events = decide.met(attempt.deed(), calls.failure(attempt, step.output), step.output, project, new_id)
        else:
            events = []
        for kind, body in events:
            causes.fold(scratch, kind, body, transcript.id, next(positions), round(step.time.timestamp() * 1000))
    return len(sessions), read, unreadable


def _drop_known(scratch: apsw.Connection, state: State) -> None:
    """Also red tests that nothing but editing mended, which are of no use later."""
    is_known = causes.is_known(state.db)
    for group in causes.meetings(scratch).values():
        is_useless = all(each.ordinary and not each.worked for each in group)
        dropped = [(each.id,) for each in group if is_useless or is_known(each)]
        scratch.executemany("DELETE FROM meetings WHERE id = ?", dropped)
