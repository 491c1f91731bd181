"""Turning a skill folder that was edited outside into events."""

from collections.abc import Callable, Collection
from pathlib import PurePosixPath

from lorelog.decide.admission import admit
from lorelog.decide.context import Context
from lorelog.decide.proposals import propose, stale
from lorelog.decide.skills import rival
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent, same
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.skills import SKILL_FILE, File, Skill
from lorelog_eventlog.reasons import because
from lorelog_projections.state import State

MISSING = because("files-missing")
RIVAL = because("rival-edit")


def adopt(state: State, context: Context, found: Skill) -> list[NewEvent]:
    return [] if rival(state, found.name, found.project) else [transition(None, admit(context, found))]


def record(
    state: State,
    context: Context,
    skill_id: str,
    edited: dict[str, File],
    missing: Collection[str],
    is_rival: Callable[[Skill], bool],
) -> list[NewEvent]:
    """Edited files are facts, unless they would overwrite another edit. A missing file may be an accident."""
    before = state.get(skill_id)
    assert isinstance(before, Skill)
    after = with_edits(before, edited)
    events = [] if same(before, after) else [transition(before, after := admit(context, after, before))]
    if is_rival(before):
        return propose(state, context, events, RIVAL)
    if missing:
        rest = {path: file for path, file in after.files.items() if path not in missing}
        removal = transition(after, after.with_fields(files=rest) if SKILL_FILE in rest else None)
        events += propose(state.after(events), context, [removal], MISSING)
    return events


def with_edits(skill: Skill, edited: dict[str, File]) -> Skill:
    """A file that has become a folder is gone, and so is a folder that has become a file."""
    folders = {str(folder) for path in edited for folder in PurePosixPath(path).parents}
    kept = {
        path: file
        for path, file in skill.files.items()
        if path not in folders and edited.keys().isdisjoint(map(str, PurePosixPath(path).parents))
    }
    return skill.with_fields(files=dict(sorted((kept | edited).items())))


def missing_proposals(state: State) -> list[Proposal]:
    return [proposal for proposal in state.all(Proposal) if proposal.why == MISSING]


def awaits_removal(state: State, skill: Skill) -> bool:
    return any(p.edits[0].item.id == skill.id and not stale(state, p) for p in missing_proposals(state))
