"""All that came from one source: the writes that rest on it, and what was learned where they were shown."""

from collections.abc import Iterator

from lorelog.decide.undo import Part
from lorelog.review import reports
from lorelog.review.exposure import learned, showings
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.proposals import Learned, Proposal
from lorelog_projections.history import Change
from lorelog_projections.state import State


def parts_from(state: State, source: str) -> set[Part]:
    """What rests on the user's own words is left out, even downstream."""
    waiting = [
        part
        for change in reports.resting_on(state, source)
        for part, items in _writes(change)
        if any(quote.item in items and reports.is_from(quote, source) for quote in change.quotes)
    ]
    if not waiting:
        raise Error("not-found", f"Nothing was learned from {brief(source)!r}.", "`lorelog blame` names the sources.")
    found: set[Part] = set()
    exposed: dict[str, int] = {}  # session: where it was first shown any of it
    while waiting:
        if (part := waiting.pop()) in found:
            continue
        found.add(part)
        for event in showings(state, part.item, part.change):
            if event.session not in exposed or event.pos < exposed[event.session]:
                exposed[event.session] = event.pos
                for change in learned(state, event.session, event.pos):
                    said = {quote.item for quote in change.quotes if quote.origin == "user"}
                    waiting += [part for part, items in _writes(change) if not items <= said]
    return found


def _writes(change: Change) -> Iterator[tuple[Part, set[str]]]:
    """Each thing that it wrote or proposed, with the ids of the items that this is about.

    The guard only takes back what the agent wrote, so undoing that part would apply it again.
    """
    for step in change.steps:
        if isinstance(step.after, Proposal):
            yield Part(change.id, step.item.id), {edit.item.id for edit in step.after.edits}
        elif isinstance(step.item, Learned) and change.actor != "guard":
            yield Part(change.id, step.item.id), {step.item.id}
