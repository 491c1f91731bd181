"""Proposals that wait only for room in a memory file become notes."""

from contextlib import suppress
from functools import partial

from lorelog.decide import memory, notes
from lorelog.decide.context import Context
from lorelog.review.vetting import vet
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.reviews import Job
from lorelog_eventlog.reasons import because
from lorelog_projections import history
from lorelog_projections.state import State


def keep_as_notes(writer: Writer) -> None:
    """Each is the review's write once more, under today's rules. One that these refuse stays pending."""
    if writer.staged or writer.settings.review.approve_all or not writer.settings.notes.keep_overflow:
        return
    with writer.read() as state:
        waiting = [p for p in state.all(Proposal) if memory.waits_only_for_room(p) and not _was_staged(state, p)]
    for proposal in waiting:
        with suppress(Error):
            review = writer.acting("review", proposal.session)
            review.commit(partial(_as_notes, proposal=proposal), because("kept-as-note"), proposal.change)


def _as_notes(state: State, context: Context, proposal: Proposal) -> list[NewEvent]:
    if not state.get(proposal.id):
        return []
    events: list[NewEvent] = []
    for edit in proposal.edits:
        events += notes.add(state.after(events), context, edit.item.substance, project="")
    return [
        NewEvent("proposal.withdrawn", proposal),
        *vet(state, context, partial(notes.permitted, events=events), None),
    ]


def _was_staged(state: State, proposal: Proposal) -> bool:
    """Whether its harness wanted every write approved, so that it would have waited anyway."""
    cause = history.change_id(state.db, history.load(state.db, proposal.change, state.pos).cause)
    queued = history.load(state.db, cause, state.pos).notes if cause else ()
    return any(isinstance(body, Job) and body.staged for _, body in queued)
