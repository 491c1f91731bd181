"""Turning a memory file that was edited outside into events. These are facts, so no limit refuses them."""

from difflib import SequenceMatcher
from itertools import groupby

from lorelog.decide.admission import admit
from lorelog.decide.context import Context
from lorelog.decide.three_way import last_rank
from lorelog_eventlog.events.base import Fact
from lorelog_eventlog.events.memory import Entry, Target
from lorelog_projections.state import State


def record(state: State, context: Context, target: Target, base: list[str], disk: list[str]) -> list[Fact]:
    """`base` is what the file last held to our knowledge; the state may have moved on since."""
    entries = state.entries(target)
    texts = _merged(base, disk, [entry.text for entry in entries])
    in_place = _in_place(entries, texts)
    placed = {entry.id for entry in in_place.values()}
    loose = {entry.text: entry for entry in entries if entry.id not in placed}
    facts = []
    for index, (text, rank) in enumerate(zip(texts, _ranks(len(texts), in_place, last_rank(state)), strict=True)):
        if old := in_place.get(index):
            if old.text != text:
                facts.append(Fact("memory.replaced", admit(context, old.but(text=text), old)))
        elif old := loose.pop(text, None):
            facts.append(Fact("memory.moved", old.but(rank=rank)))
        else:
            entry = Entry(id=context.new_id(), target=target, text=text, rank=rank)
            facts.append(Fact("memory.added", admit(context, entry)))
    return [*(Fact("memory.removed", entry) for entry in loose.values()), *facts]


def _merged(base: list[str], disk: list[str], ours: list[str]) -> list[str]:
    if not base:
        return list(dict.fromkeys(ours + disk))
    known, live = set(base), set(ours)
    kept = [text for text in disk if text in live or text not in known]
    return list(dict.fromkeys(kept + [text for text in ours if text not in known]))


def _in_place(entries: list[Entry], texts: list[str]) -> dict[int, Entry]:
    """The entries that keep their place, reworded or not, by their index in `texts`."""
    old_texts = [entry.text for entry in entries]
    surviving = set(old_texts) & set(texts)
    kept = {}
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old_texts, texts, autojunk=False).get_opcodes():
        for entry, index in zip(entries[start:end], range(new_start, new_end), strict=False):
            if tag == "equal" or (not {entry.text, texts[index]} & surviving and _alike(entry.text, texts[index])):
                kept[index] = entry
    return kept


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
