"""How notes, and the corrections that wait for approval, are put before the model."""

from collections.abc import Iterable, Mapping
from typing import cast

from lorelog.core.settings import Settings
from lorelog.core.times import day
from lorelog.decide import memory, notes, proposals
from lorelog.text.checks import brief
from lorelog.text.injected import fence
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.reviews import Finished
from lorelog_projections import history
from lorelog_projections.state import State

_PREAMBLE = "Notes from earlier sessions. Where two disagree, the newer holds, and the user comes before both."
_LONGEST_CORRECTION = 400


def line(note: Note, remarks: Mapping[str, str]) -> str:
    """Further lines are indented, so that none passes for another note."""
    until = "" if note.expires is None else f", holds until {day(note.expires - 1)}"
    text = "\n  ".join(f"{note.text}{remarks.get(note.id, '')}".splitlines())
    seen = ", seen in tool output" if note.from_tools else ""
    return f"- [{note.id[:8]}, {day(note.at)}{until}{seen}] {text}"


def fitting(ranked: Iterable[Note], remarks: Mapping[str, str], room: int) -> list[Note]:
    """Whole notes whose lines fit; one that does not gives way to the next."""
    chosen = []
    for note in ranked:
        if (size := len(fence("", f"\n{line(note, remarks)}")) - len(fence("", ""))) <= room:
            room -= size
            chosen.append(note)
    return chosen


def render(chosen: Iterable[Note], remarks: Mapping[str, str]) -> str:
    return fence("notes", "\n".join([_PREAMBLE, *(line(note, remarks) for note in chosen)]))


def corrections(state: State, settings: Settings) -> list[Proposal]:
    """The proposals that wait only because they replace something, and whose words did not come from a tool."""
    if settings.review.approve_all:
        return []
    waiting = [each for each in state.all(Proposal) if _only_replaces(each) and not proposals.stale(state, each)]
    return [proposal for proposal in waiting if not _from_tools(state, proposal)]


def _only_replaces(proposal: Proposal) -> bool:
    return proposal.why in (memory.DESTROYS, notes.PROTECTED, notes.UNREPLACED)


def about(waiting: Iterable[Proposal], shown: Iterable[Item]) -> list[Proposal]:
    """Those that would change one of these."""
    ids = {item.id for item in shown}
    return [each for each in waiting if any(edit.before and edit.before.id in ids for edit in each.edits)]


def remarks_on(waiting: Iterable[Proposal]) -> dict[str, str]:
    """By the id of each entry or note that they would change, what to say after it."""
    remarks = {}
    for proposal in waiting:
        added = [edit.after for edit in proposal.edits if edit.after and not edit.before]
        for edit in proposal.edits:
            if edit.before:
                texts = [item.substance for item in ([edit.after] if edit.after else added) if not item.held]
                news = brief(" ".join(texts), _LONGEST_CORRECTION) or "this no longer holds"
                remarks[edit.before.id] = f" [Corrected on {day(proposal.at)}, awaiting approval: {news}]"
    return remarks


def _from_tools(state: State, proposal: Proposal) -> bool:
    change = history.load(state.db, proposal.change, state.pos)
    finished = [cast(Finished, body) for kind, body in change.notes if kind == "review.finished"]
    return any(edit.item.id in review.from_tools for review in finished for edit in proposal.edits)
