"""The events by which sessions were really given an item, and what those sessions went on to learn."""

from collections.abc import Iterator, Sequence
from typing import cast

from lorelog.decide import cause_blocks, note_blocks
from lorelog.decide.context import MODELS
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.base import Item, same
from lorelog_eventlog.events.causes import Cause
from lorelog_eventlog.events.lessons import Offered
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.proposals import OUTSIDE, Proposal
from lorelog_eventlog.events.reviews import Shown
from lorelog_eventlog.events.rules import Stopped
from lorelog_eventlog.events.skills import Skill
from lorelog_projections import causes, changes, history, projects, reviews, versions
from lorelog_projections.history import Change, Filter
from lorelog_projections.state import State


def learned(state: State, session: str, since: int, limit: int = -1) -> tuple[Change, ...]:
    """What a session's agent and reviews wrote after a position and is not undone, oldest first."""
    found = history.find(state.db, Filter(session=session), state.pos, limit)
    changes = (history.load(state.db, change, state.pos) for first, change in reversed(found) if first > since)
    by_models = (c for c in changes if c.actor in MODELS or getattr(c.reason, "code", "") == OUTSIDE)
    return tuple(change for change in by_models if change.steps and not change.undone_by)


def showings(state: State, item_id: str, change: str = "") -> Iterator[Event]:
    """With `change`, only in the words that it wrote. A proposal is followed through each approval of it."""
    written_by = [change, *_restorations(state, item_id, change)] if change else [""]
    for event in (event for each in written_by for event in reviews.showings(state.db, item_id, each)):
        then = State(state.db, event.pos)
        if event.pos <= state.pos and (item := then.get(item_id)) and not isinstance(item, Cause):
            events = reviews.renderings(state.db, event) if event.kind == "session.shown" else [event]
            yield from (each for each in events if _gives(then, each, item))
    for approval in history.approvals(state.db, item_id, state.pos):
        proposal = State(state.db, approval.pos - 1).get(item_id)
        if isinstance(proposal, Proposal) and (not change or proposal.change in written_by):
            for edit in proposal.edits:
                yield from showings(state, edit.item.id, approval.change)


def showings_of_causes(state: State, learned: Sequence[Cause]) -> Iterator[Event]:
    """For those that one change learned. They are taken together, since each brief must be made again."""
    db = state.db
    wanted = {(projects.main_key(db, cause.project), cause.signature) for cause in learned}
    for event in reviews.showings(db, learned[0].id, learned[0].change) if learned else ():
        if isinstance(body := event.body(), Shown):
            known = cause_blocks.for_brief(db, body, event.at, event.pos)
            forms = [cast(Shown, each.body()) for each in reviews.renderings(db, event)]
            told = [cause for shown in forms for cause in cause_blocks.in_brief(known, shown)]
        else:
            meetings = body.fixes if isinstance(body, Offered) else [body.meeting] if isinstance(body, Stopped) else []
            told = [cause for meeting in meetings for cause in causes.of_meeting(db, meeting, event.pos)]
        if event.pos <= state.pos and any((cause.project, cause.signature) in wanted for cause in told):
            yield event


def _restorations(state: State, item_id: str, change: str) -> list[str]:
    """The undos that brought back what a change wrote."""
    later = history.touching(state.db, item_id, history.start_of(state.db, change), state.pos)
    if not (undos := [each for each in later if changes.is_undo(state.db, each)]):
        return []
    written = {version.change: version for version in versions.select(state.db, "v.item = ?", item_id)}
    return [undo for undo in undos if undo != change and same(written.get(undo), written.get(change))]


def _gives(then: State, event: Event, item: Item) -> bool:
    match body := event.body():
        case Stopped():
            return item.id in (body.rule, body.lesson)  # a rule that is held still stops calls
        case Offered():
            return item.id in (*body.given, *body.corrections)
        case Shown():
            return not item.held and _is_in_prompt(then, body, item)
    return True


def _is_in_prompt(then: State, shown: Shown, item: Item) -> bool:
    if item.id in shown.left_out:
        return False
    if isinstance(item, Skill):  # a harness lists by itself all those that it can see
        return item.id in shown.skills if shown.skills else item.project in projects.visible(then.db, shown.project)
    if shown.form == "unsent":
        return False
    if isinstance(item, Proposal):
        corrected = (edit.before for edit in item.edits if edit.before and not edit.before.held)
        return any(_is_in_prompt(then, shown, each) for each in corrected)
    if isinstance(item, Entry):
        corrections = [each for each in map(then.get, shown.corrections) if isinstance(each, Proposal)]
        return shown.form != "supplement" or bool(note_blocks.about(corrections, [item]))
    return item.id in shown.notes
