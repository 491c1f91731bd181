"""Asking the log what happened: changes, the history of an item, and the difference between two moments."""

from collections.abc import Iterator, Sequence
from itertools import chain

from lorelog.core.times import When, to_millis
from lorelog.decide.references import require_change as require_change
from lorelog.decide.references import require_item as require_item
from lorelog.text.checks import brief
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import ITEM_KINDS, KINDS, transition
from lorelog_eventlog.events.base import Item, same
from lorelog_eventlog.events.memory import TARGETS, Entry
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.skills import Skill
from lorelog_projections import history
from lorelog_projections.history import Change, Filter, Step
from lorelog_projections.state import State

Moment = Change | When  # a change, its id or a prefix of that, or a time

ITEM_TYPES = sorted(  # listed with skills and then rules last
    (kind for kind in dict.fromkeys(KINDS.values()) if issubclass(kind, Item)),
    key=lambda kind: (kind.NOUN == "rule", kind.NOUN == "skill"),
)


def changes(writer: Writer, wanted: Filter, text: str | None, start: int | None) -> Iterator[Change]:
    """Reads in growing pages and holds no lock in between."""
    size = 10
    while True:
        with writer.read() as state:
            pos = state.pos
            found = history.find(state.db, wanted, pos if start is None else min(pos, start), size)
            page = [history.load(state.db, change, pos) for _, change in found]
        yield from (change for change in page if not text or change.mentions(text))
        if len(found) < size:
            return
        start, size = found[-1][0] - 1, min(size * 2, 500)


def check_kind(kind: str | None) -> str | None:
    nouns = sorted({name.partition(".")[0] for name in KINDS})
    if kind is not None and kind not in KINDS and kind not in nouns:
        hint = f"Use one such as {min(ITEM_KINDS)}, or one of {', '.join(nouns)}."
        raise Error("bad-argument", f"There is no kind of event {brief(kind)!r}.", hint)
    return kind


def position(state: State, moment: Moment, now: int) -> int:
    if isinstance(moment, Change) or (isinstance(moment, str) and history.change_id(state.db, moment)):
        return require_change(state, moment).pos
    try:
        return min(state.pos, history.position_at(state.db, to_millis(moment, now)))
    except Error as bad_time:
        hint = f"`lorelog log` lists the changes. For a time: {bad_time.hint}"
        raise Error("not-found", f"{brief(str(moment))!r} is neither a change nor a time.", hint) from None


def live_items(state: State) -> list[Item]:
    return [item for kind in ITEM_TYPES for item in state.all(kind)]


def blamed(state: State, text: str) -> Iterator[Item]:
    """The live items that mention a text, or the entries of the file that it names. Entries come first, in order."""
    text = text.casefold()
    if (target := text.removesuffix(".md")) in TARGETS:
        yield from state.entries(target)
        return
    entries = (entry for target in TARGETS for entry in state.entries(target))
    # A skill's support files are stored apart from it.
    others = (state.each(kind, "" if kind is Skill else text) for kind in ITEM_TYPES if kind not in (Entry, Proposal))
    for item in chain(entries, chain.from_iterable(others)):
        if item.id.startswith(text) or any(text in word.casefold() for word in item.words()):
            yield item


def difference(old: State, new: State, kinds: Sequence[type[Item]] = ITEM_TYPES) -> list[Step]:
    """Neither state may have drafts. Only the versions that one of them lacks are read."""
    lacking = "v.noun = ?1 AND NOT (v.pos <= ?2 AND coalesce(v.until > ?2, 1))"
    before, after = (
        {item.id: item for kind in kinds for item in state.among(kind, lacking, kind.NOUN, other.pos)}
        for state, other in ((old, new), (new, old))
    )
    pairs = [(before.get(item), after.get(item)) for item in before | after]
    return [Step(_kind(new, *pair), *pair) for pair in pairs if not same(*pair)]


def _kind(state: State, before: Item | None, after: Item | None) -> str:
    """How an item ended matters: a proposal may have been approved, rejected or withdrawn."""
    ending = history.ending(state.db, before.id, state.pos) if before and not after else ""
    return ending or transition(before, after).kind
