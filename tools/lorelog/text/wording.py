"""Telling a model or a person, briefly, what a change did. Held text and outside content are never quoted."""

from lorelog.text.checks import brief
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.proposals import Proposal
from lorelog_projections.history import Change


def summary(change: Change, width: int) -> list[str]:
    """A phrase for each thing that it did, quoting `width` characters of each; none if that is 0."""
    phrases = []
    outside = {quote.item for quote in change.quotes if quote.origin == "outside"}
    for step in change.steps:
        if isinstance(step.item, Proposal):
            verb = "proposed" if step.after else step.kind.partition(".")[2] + " a proposal"
            shown, source = (0, " from outside content") if step.item.from_outside else (width, "")
            phrases += [f"{verb} to {edit_phrase(edit.before, edit.after, shown)}{source}" for edit in step.item.edits]
        else:
            verb = "removed" if not step.after else "changed" if step.before else "added"
            phrases.append(f"{verb} {_named(step.item, 0 if step.item.id in outside else width)}")
    return phrases


def edit_phrase(before: Item | None, after: Item | None, width: int) -> str:
    if before and after:
        return f"change {_named(before, width)}" + (
            f" to {_quoted(after, width)}" if width and after.label != before.label else ""
        )
    item = after or before
    assert item is not None
    return f"{'add' if after else 'remove'} {_named(item, width)}"


def waiting(count: int) -> str:
    return f"{count} {'proposal waits' if count == 1 else 'proposals wait'} for the user (lorelog pending)"


def _named(item: Item, width: int) -> str:
    noun = f"{item.target} entry" if isinstance(item, Entry) else item.NOUN
    return f"{noun} {_quoted(item, width)}" if width else noun


def _quoted(item: Item, width: int) -> str:
    return f"(held: {item.flag})" if item.held else f'"{brief(item.label, width)}"'
