"""The rule on outside content for tool calls: when they are made if the turn is recorded by then, and when it ends."""

from functools import partial

from lorelog.decide.context import Context
from lorelog.decide.proposals import propose
from lorelog.review import vetting
from lorelog.review.grounds import Conversation, Grounds
from lorelog.writer import Writer
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent, same
from lorelog_eventlog.events.proposals import Edit, Learned
from lorelog_eventlog.events.reviews import Checked
from lorelog_eventlog.events.skills import Skill
from lorelog_eventlog.events.undo import Undone
from lorelog_projections import history
from lorelog_projections.history import Change
from lorelog_projections.search import sessions
from lorelog_projections.search.sessions import StoredMessage
from lorelog_projections.state import State

LOOK_BACK = 200  # messages


def under_way(writer: Writer) -> Conversation | None:
    """The conversation behind a tool call. None if it cannot matter, or if the turn has not been recorded yet."""
    if not (last := _latest(writer, 1)):
        return None
    if writer.actor == "review":  # a harness's own, which reads all of it
        return Conversation(_latest(writer, LOOK_BACK), 0)
    return None if last[0].role == "assistant" else _if_it_read_outside(writer)


def check(writer: Writer, written: list[str], first: int | None) -> None:
    """Take back those of the agent's changes that rest on outside content, and propose them instead."""
    with writer.read() as state:
        changes = [history.load(state.db, change, state.pos) for change in written]
    conversation = _if_it_read_outside(writer, first)
    guard = writer.acting("guard", writer.session_id, writer.project, checkout=writer.checkout)
    for change in changes if conversation else ():
        edits = _edits(change)
        if conversation and (why := vetting.why_outside(grounds := vetting.judge(conversation, edits))):
            skills = [edit.item.name for edit in edits if isinstance(edit.item, Skill)]
            later = [each for each in changes if each.pos >= change.pos]
            guard.commit(partial(_hold, changes=later, grounds=grounds), why, change.id, skills)
    writer.commit_routine(lambda *_: [NewEvent("session.checked", Checked())])


def _hold(state: State, context: Context, changes: list[Change], grounds: Grounds) -> list[NewEvent]:
    """The first change is at fault. Those that the agent went on to make to the same items go with it."""
    before = {edit.item.id: edit.before for edit in _edits(changes[0])}
    after = {edit.item.id: edit.after for change in changes for edit in _edits(change)}
    held = [item for item in before if same(state.get(item), after[item]) and not same(before[item], after[item])]
    if not held:
        return []
    back = [transition(after[item], before[item]) for item in held]
    again = [transition(before[item], after[item]) for item in held]
    proposed = propose(state.after(back), context, again, vetting.why_outside(grounds))
    undone = [c.id for c in changes if c.steps and {step.item.id for step in c.steps} <= set(held)]
    marks = [NewEvent("change.undone", Undone(undone=change)) for change in undone]
    return [*marks, *back, *proposed, *vetting.cite(vetting.edits_in(state, proposed), grounds)]


def _edits(change: Change) -> list[Edit]:
    return [
        Edit(before=step.before, after=step.after)
        for step in change.steps
        if isinstance(step.before, Learned | None) and isinstance(step.after, Learned | None)
    ]


def _if_it_read_outside(writer: Writer, first: int | None = None) -> Conversation | None:
    """The turn began with the user's last message up to the seq `first`."""
    messages = _latest(writer, LOOK_BACK)
    spoken = [said.seq for said in messages if said.role == "user" and (first is None or said.seq <= first)]
    conversation = Conversation(messages, max(spoken, default=0))
    return conversation if conversation.has_outside_content else None


def _latest(writer: Writer, count: int) -> list[StoredMessage]:
    with writer.transcripts.reading() as db:
        status = sessions.status(db, writer.session_id)
        end = status.messages if status.described else 0
        return sessions.between(db, status.number, max(0, end - count), end) if end else []
