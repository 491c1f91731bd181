"""The change or item that a person means by an id, a name or a piece of text."""

from lorelog.decide import memory, notes, skills
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error, phrase
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.skills import Skill
from lorelog_projections import history
from lorelog_projections.history import Change
from lorelog_projections.state import State


def require_change(state: State, reference: Change | str) -> Change:
    prefix = reference.id if isinstance(reference, Change) else reference
    found = history.change_id(state.db, prefix)
    if not found or (change := history.load(state.db, found, state.pos)).pos > state.pos:
        hint = "`lorelog log` lists the changes; give at least the first four characters of an id."
        raise Error("not-found", phrase("There is no change {id!r}.", id=brief(prefix)), hint)
    return change


def require_item(state: State, reference: str) -> str:
    """The id of an item, live or not, from a prefix of it, a skill's name or a piece of a live entry or note."""
    if skill := skills.find(state, reference[:255]):
        return skill.id
    try:
        return history.item_id(state.db, reference) or memory.locate(state, reference).id
    except Error as error:
        if error.code != "not-found":
            raise
        if removed := state.ever(Skill, reference.casefold()):
            return max(removed, key=lambda skill: skill.at).id
        if state.containing(Note, reference.strip()):
            return notes.locate(state, reference, None).id
        raise
