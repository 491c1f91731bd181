"""The difference between two versions of an item, as lines that any interface can show."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal

from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.knowledge import Knowledge
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.rules import Rule

Sign = Literal["-", "+", " ", "@"]  # "@" is a heading, or a gap in unchanged lines


def diff_lines(before: Item | None, after: Item | None, context: int | None = 3) -> Iterator[tuple[Sign, str]]:
    """Every line that goes or comes, with `context` unchanged lines around it; None keeps them all."""
    item = after or before
    if isinstance(item, Proposal):
        for edit in item.edits:
            yield from diff_lines(edit.before, edit.after, context)
        return
    old, new = _parts(before), _parts(after)
    for name in old | new:
        if old.get(name) != new.get(name):
            if name:
                yield "@", name
            yield from _compare(old.get(name, "").splitlines(), new.get(name, "").splitlines(), context)


def _parts(item: Item | None) -> dict[str, str]:
    if item is None:
        return {}
    if isinstance(item, Knowledge | Rule):
        return item.shown_as()
    return {"": "\n".join(f"{name}: {value}" for name, value in item.content().items() if value != "")}


def _compare(old: list[str], new: list[str], context: int | None) -> Iterator[tuple[Sign, str]]:
    matcher = SequenceMatcher(None, old, new)
    for index, group in enumerate(matcher.get_grouped_opcodes(len(old) if context is None else context)):
        if index:
            yield "@", "…"
        for tag, start, end, new_start, new_end in group:
            yield from ((" " if tag == "equal" else "-", line) for line in old[start:end])
            yield from (("+", line) for line in new[new_start:new_end] if tag != "equal")
