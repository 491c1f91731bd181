"""Turning a skill folder that was edited outside into events."""

from collections.abc import Collection
from pathlib import PurePosixPath

from lorelog.decide.admission import admit
from lorelog.decide.context import Context
from lorelog.decide.proposals import propose, stale
from lorelog.decide.skills import find
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent, same
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.skills import SKILL_FILE, File, Skill
from lorelog_projections.state import State

MISSING = "files are missing on disk; rejecting this restores them"


def adopt(state: State, context: Context, found: Skill) -> list[NewEvent]:
    return [] if find(state, found.name) else [transition(None, admit(context, found))]


def record(
    state: State, context: Context, name: str, edited: dict[str, File], missing: Collection[str]
) -> list[NewEvent]:
    """Edited files are facts. A missing file may be an accident, so its removal is only proposed."""
    before = find(state, name)
    assert before is not None
    after = with_edits(before, edited)
    events = [] if same(before, after) else [transition(before, after := admit(context, after, before))]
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
