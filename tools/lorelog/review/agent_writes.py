"""The rule on outside content for tool calls: when they are made if the turn is recorded by then, and when it ends."""

from functools import partial

import attrs

from lorelog.decide.context import Context
from lorelog.decide.proposals import propose
from lorelog.review import vetting
from lorelog.review.grounds import Conversation, Grounds
from lorelog.subjects.transcripts import Transcripts
from lorelog.writer import Writer
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent, same
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.notes import Note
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
_LONGEST_TURN = 3000
_MOST_RECALLED = 3


def under_way(writer: Writer) -> Conversation | None:
    """The conversation behind a tool call. None if it cannot matter, or if the turn has not been recorded yet."""
    if not (last := _latest(writer, 1)):
        return None
    if writer.actor == "review":  # a harness's own, which reads all of it
        return Conversation(_latest(writer, LOOK_BACK), 0)
    return turn if last[0].role != "assistant" and (turn := _turn(writer)).has_outside_content else None


def check(writer: Writer, written: list[str], first: int | None) -> None:
    """Take back those of the agent's changes that rest on outside content, and propose them instead."""
    with writer.read() as state:
        changes = [history.load(state.db, change, state.pos) for change in written]
    conversation = _turn(writer, first)
    guard = writer.acting("guard", writer.session_id, writer.project, checkout=writer.checkout)
    for change in changes if conversation.has_outside_content or conversation.last_search else ():
        for edits in _separable(_edits(change)):
            if why := vetting.why_outside(grounds := _grounds(writer, conversation, edits)):
                skills = [edit.item.name for edit in edits if isinstance(edit.item, Skill)]
                later = [each for each in changes if each.pos >= change.pos]
                guard.commit(partial(_hold, edits=edits, changes=later, grounds=grounds), why, change.id, skills)
    writer.commit_routine(lambda *_: [NewEvent("session.checked", Checked())])


def _separable(edits: list[Edit]) -> list[list[Edit]]:
    """Facts that were only added together each stand on their own grounds. What else a change did belongs together."""
    only_adds = all(not edit.before and isinstance(edit.after, Entry | Note) for edit in edits)
    return [[edit] for edit in edits] if only_adds else [edits]


def _hold(state: State, context: Context, edits: list[Edit], changes: list[Change], grounds: Grounds) -> list[NewEvent]:
    """The edits of the first change are at fault. Those that the agent went on to make to their items go too."""
    before = {edit.item.id: edit.before for edit in edits}
    after = {edit.item.id: edit.after for change in changes for edit in _edits(change)}
    held = [item for item in before if same(state.get(item), after[item]) and not same(before[item], after[item])]
    if not held:
        return []
    back = [transition(after[item], before[item]) for item in held]
    again = [transition(before[item], after[item]) for item in held]
    proposed = propose(state.after(back), context, again, vetting.why_outside(grounds))
    written = {change.id: {step.item.id for step in change.steps} for change in changes}
    gone = {*held, *(item for item in written[changes[0].id] if after.get(item) and not state.get(item))}
    undone = [change for change, items in written.items() if items & set(held) and items <= gone]
    marks = [NewEvent("change.undone", Undone(undone=change)) for change in undone]
    return [*marks, *back, *proposed, *vetting.cite(vetting.edits_in(state, proposed), grounds)]


def _edits(change: Change) -> list[Edit]:
    return [
        Edit(before=step.before, after=step.after)
        for step in change.steps
        if isinstance(step.before, Learned | None) and isinstance(step.after, Learned | None)
    ]


def _turn(writer: Writer, first: int | None = None) -> Conversation:
    """It began with the user's last message up to the seq `first`, and is read whole however long it is."""
    messages = _latest(writer, LOOK_BACK)
    if not (began := _began(messages, first)) and len(messages) == LOOK_BACK and first is not None:
        began = _began(messages := _latest(writer, _LONGEST_TURN), first)
    return Conversation(messages, began)


def _began(messages: list[StoredMessage], first: int | None) -> int:
    return max((m.seq for m in messages if m.role == "user" and (first is None or m.seq <= first)), default=0)


def _grounds(writer: Writer, conversation: Conversation, edits: list[Edit]) -> Grounds:
    """What a search of the past showed is not recorded again, so words that occur nowhere are looked up there."""
    grounds = vetting.judge(conversation, edits)
    if grounds.passage or not (search := conversation.last_search):
        return grounds
    past, words = Transcripts(writer), " ".join(text for edit in edits for text in edit.item.passages)
    for hit in past.search(words, _MOST_RECALLED, exclude=[writer.session_id], one_per_session=True):
        earlier = past.read(hit.session, max(0, hit.seq - LOOK_BACK), hit.seq + 1)
        found = vetting.judge(Conversation(earlier, hit.seq + 1), edits)
        if found.passage and found.origin == "outside":
            return Grounds(attrs.evolve(found.passage, message=search), found.quote)
    return grounds


def _latest(writer: Writer, count: int) -> list[StoredMessage]:
    with writer.transcripts.reading() as db:
        status = sessions.status(db, writer.session_id)
        end = status.messages if status.described else 0
        return sessions.between(db, status.number, max(0, end - count), end) if end else []
