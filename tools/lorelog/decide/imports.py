"""Entries and skills from another program. Each comes in once, so what was removed or changed here stays so."""

from lorelog.decide.admission import admit
from lorelog.decide.context import Context
from lorelog.decide.proposals import propose
from lorelog.decide.skills import rival
from lorelog.decide.three_way import last_rank
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import Entry, Target
from lorelog_eventlog.events.proposals import Edit, Proposal
from lorelog_eventlog.events.skills import Skill
from lorelog_eventlog.reasons import because
from lorelog_projections.state import State


def has_seen(state: State, target: Target, text: str) -> bool:
    """Whether the log has ever held this very entry."""
    return any(old.text == text for old in state.ever(Entry, Entry(target=target, text=text).key))


def entries(state: State, context: Context, target: Target, texts: list[str]) -> list[NewEvent]:
    """They are kept even past the limit, which then blocks growth until a person trims."""
    rank = last_rank(state)
    new = [text for text in texts if not has_seen(state, target, text)]
    added = [Entry(id=context.new_id(), target=target, text=text, rank=rank + i) for i, text in enumerate(new)]
    return [NewEvent("memory.added", admit(context, entry)) for entry in added]


def skill(state: State, context: Context, found: Skill) -> list[NewEvent]:
    """A new version replaces an imported one. If the skill was changed or removed here, it is only proposed."""
    versions = [old for old in state.ever(Skill, found.key) if old.clashes(found)]
    if any(old.files == found.files for old in versions) or state.ever(Proposal, Edit(after=found).dedupe_key):
        return []
    before = rival(state, found.name, found.project)
    after = before.with_fields(files=found.files) if before else found.with_fields(id=context.new_id())
    events = [transition(before, admit(context, after, before))]
    if versions and not (before and before.actor == "import"):
        return propose(state, context, events, because("import-differs", noun="skill"))
    return events
