"""Turning a memory file that was edited outside into events. These are facts, so no limit refuses them."""

from bisect import bisect_left
from itertools import groupby, pairwise

from lorelog.decide.admission import admit
from lorelog.decide.context import Context
from lorelog.decide.three_way import last_rank
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import Entry, Target
from lorelog_projections.state import State


def record(state: State, context: Context, target: Target, base: list[str], disk: list[str]) -> list[NewEvent]:
    """`base` is what the file last held to our knowledge; the state may have moved on since."""
    entries = state.entries(target)
    texts = _merged(base, disk, [entry.text for entry in entries])
    in_place = _in_place(entries, texts)
    placed = {entry.id for entry in in_place.values()}
    loose = {entry.text: entry for entry in entries if entry.id not in placed}
    events = []
    for index, (text, rank) in enumerate(zip(texts, _ranks(len(texts), in_place, last_rank(state)), strict=True)):
        if old := in_place.get(index):
            if old.text != text:
                events.append(NewEvent("memory.replaced", admit(context, old.with_fields(text=text), old)))
        elif old := loose.pop(text, None):
            events.append(NewEvent("memory.moved", old.with_fields(rank=rank)))
        else:
            entry = Entry(id=context.new_id(), target=target, text=text, rank=rank)
            events.append(NewEvent("memory.added", admit(context, entry)))
    return [*(NewEvent("memory.removed", entry) for entry in loose.values()), *events]


def _merged(base: list[str], disk: list[str], ours: list[str]) -> list[str]:
    if not base:
        return list(dict.fromkeys(ours + disk))
    known, live, on_disk = set(base), set(ours), set(disk)
    theirs = [text for text in disk if text in live or text not in known]
    ours = [text for text in ours if text in on_disk or text not in known]
    reordered = [text for text in disk if text in known] != [text for text in base if text in on_disk]
    return _woven(theirs, ours) if reordered else _woven(ours, theirs)


def _woven(main: list[str], other: list[str]) -> list[str]:
    """`main` in its order, with each text that only `other` has placed behind its predecessor there."""
    followers: dict[str | None, list[str]] = {text: [] for text in (None, *main)}
    run = followers[None]
    for text in other:
        if text in followers:
            run = followers[text]
        else:
            run.append(text)
    return [text for first, rest in followers.items() for text in (first, *rest) if text is not None]


def _in_place(entries: list[Entry], texts: list[str]) -> dict[int, Entry]:
    """The entries that keep their place, reworded or not, by their index in `texts`."""
    places = {entry.text: place for place, entry in enumerate(entries)}
    surviving = places.keys() & texts
    anchors = _longest_rising([(places[text], index) for index, text in enumerate(texts) if text in places])
    kept = {index: entries[place] for place, index in anchors}
    for (start, new_start), (end, new_end) in pairwise([(-1, -1), *anchors, (len(entries), len(texts))]):
        for entry, index in zip(entries[start + 1 : end], range(new_start + 1, new_end), strict=False):
            if not {entry.text, texts[index]} & surviving and _alike(entry.text, texts[index]):
                kept[index] = entry
    return kept


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """By patience sorting; difflib would take quadratic time over a large file."""
    ends: list[tuple[int, int]] = []
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair)
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run = ends[-1:]
    while run and (previous := before[run[-1]]):
        run.append(previous)
    return run[::-1]


def _alike(old: str, new: str) -> bool:
    """Whether at least half of the shorter text's letter pairs are in the other."""
    one, other = ({text[i : i + 2] for i in range(len(text))} for text in (old, new))
    return 2 * len(one & other) >= min(len(one), len(other))


def _ranks(count: int, in_place: dict[int, Entry], last: float) -> list[float]:
    """Entries in place keep their ranks, and the others are spread evenly between them."""
    ranks: list[float] = []
    for fixed, group in groupby(range(count), in_place.__contains__):
        run = list(group)
        if fixed:
            ranks += [in_place[index].rank for index in run]
        elif following := in_place.get(run[-1] + 1):
            low = ranks[-1] if ranks else following.rank - 1
            ranks += [low + (following.rank - low) * (step + 1) / (len(run) + 1) for step in range(len(run))]
        else:
            ranks += [last + step for step in range(len(run))]
    return ranks
