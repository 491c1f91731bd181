"""What an erasure makes of a body, so that what is left still works."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, TypeVar, cast

import msgspec
from msgspec import structs

from lorelog.decide.emptied import BARE, instructions, is_empty
from lorelog.decide.skills import check_shape
from lorelog.text import skill_text
from lorelog.text.matcher import TextMatcher, cut
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.erase import revised, reworded
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import ERASED, Body, Item, NewEvent
from lorelog_eventlog.events.lessons import Advice
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.proposals import Edit, Proposal
from lorelog_eventlog.events.rules import Rule
from lorelog_eventlog.events.skills import SKILL_FILE, File, Skill
from lorelog_eventlog.verify import is_known
from lorelog_projections.history import Step
from lorelog_projections.state import State

B = TypeVar("B", bound=Body | None)


_KEY = re.compile(r"^(?:name|description):|^---", re.MULTILINE)
_SHORTEST_PASSAGE = 12  # anything shorter is likely to be in other texts too


def revise(event: Event, matcher: TextMatcher, whole_reason: bool = False) -> Event | None:
    """The event without the needle, or None if it does not hold it."""
    if not (whole_reason or "\\" in event.text or matcher.spans(f"{event.reason}\n{event.text}")):
        return None
    reason = ERASED if whole_reason and event.reason else matcher.erase(event.reason)
    new: Any
    if is_known(event):
        new = cleaned(old := event.body(), matcher, event.subject)
    else:
        new = reworded(old := msgspec.json.decode(event.text or "{}"), matcher.erase)
    return None if (reason, new) == (event.reason, old) else revised(event, reason, None if new == old else new)


def cleaned(body: B, matcher: TextMatcher, item_id: str) -> B:
    result: Body | None
    if isinstance(body, Skill):
        result = _skill(body, matcher, body.id or item_id)
    elif isinstance(body, Proposal):
        edits = [Edit(before=cleaned(e.before, matcher, ""), after=cleaned(e.after, matcher, "")) for e in body.edits]
        result = body.with_fields(edits=tuple(edits), why=matcher.erase(body.why))
    else:
        result = reworded(body, matcher.erase)
    return cast(B, result)


def _skill(skill: Skill, matcher: TextMatcher, item_id: str) -> Skill:
    name = skill.name
    if matcher.spans(name):  # the id keeps it apart from other names
        name = f"{skill_text.suggest_name(matcher.erase(name, BARE))[:50].rstrip('-')}-{item_id[:6]}"
    files = {
        path: structs.replace(file, text=file_text(path, file.text, matcher, name if name != skill.name else ""))
        for path, file in skill.files.items()
    }
    result = skill.with_fields(
        name=name, category=matcher.erase(skill.category, BARE)[:230], project=matcher.erase(skill.project)
    )
    moved = [path for path in files if path != SKILL_FILE and matcher.spans(path)]
    tidy = result.with_fields(files=_renamed(files, {path: matcher.erase(path, BARE) for path in moved}))
    if not moved or (len(tidy.files) == len(files) and _is_valid(tidy)):
        return tidy
    free = (f"{BARE}-{item_id[:6]}-{number}" for number in range(2 * len(files)))
    return result.with_fields(
        files=_renamed(files, dict(zip(moved, (p for p in free if p not in files), strict=False)))
    )


def _renamed(files: dict[str, File], paths: dict[str, str]) -> dict[str, File]:
    return {paths.get(path, path): file for path, file in files.items()}


def _is_valid(skill: Skill) -> bool:
    try:
        check_shape(skill)
    except Error:
        return False
    return True


def file_text(path: str, text: str, matcher: TextMatcher, name: str = "") -> str:
    """A file's text without the needle. A SKILL.md keeps frontmatter that loads, with `name` if one is given."""
    spans = matcher.spans(text)
    if SKILL_FILE not in path or not (spans or name):
        return cut(text, spans)
    keys = [match.span() for match in _KEY.finditer(text)]
    spans = [(start, end) for start, end in spans if not any(low <= start and end <= high for low, high in keys)]
    result = cut(text, spans)
    if skill_text.describe(text) and not skill_text.describe(result):
        result = cut(text, spans, BARE)
    return re.sub(r"^name:[^\r\n]*", f'name: "{name}"', result, count=1, flags=re.MULTILINE) if name else result


def tidy_up(state: State, rewritten: set[str]) -> list[NewEvent]:
    """End each of these items that the erasure has left empty, or equal to another."""
    facts: list[NewEvent] = []
    for item in filter(None, map(state.get, sorted(rewritten))):
        twins = state.after(facts).keyed(type(item), item.key)
        if is_empty(item) or any(other.id != item.id and item.clashes(other) for other in twins):
            facts.append(transition(item, None))
    return facts


def written(step: Step) -> Iterator[str]:
    """The texts that a step brought into the log; for a removal, those of what it removed."""
    old = set(_passages(step.before, None)) if step.before and step.after else set()
    yield from (text for text in _passages(step.item, step.after and step.before) if text not in old)


def _passages(item: Item, before: Item | None) -> Iterator[str]:
    match item:
        case Entry():
            yield item.text
        case Advice():
            yield from (item.title, item.trouble, item.remedy)
            yield from (text for text in (item.scope, item.keywords) if len(text) >= _SHORTEST_PASSAGE)
        case Rule():
            texts = item.call.arguments, item.reason, item.cause
            yield from (text for text in texts if len(text) >= _SHORTEST_PASSAGE)
        case Proposal():
            for edit in item.edits:
                yield from written(Step("", edit.before, edit.after)) if edit.after else ()
        case Skill():
            yield skill_text.describe(item.text)
            old = _texts(before) if isinstance(before, Skill) else {}
            for path, text in _texts(item).items():
                yield from _new_passages(old.get(path, ""), text)


def _texts(skill: Skill) -> dict[str, str]:
    return {path: file.text for path, file in skill.files.items()} | {SKILL_FILE: instructions(skill)}


def _new_passages(old: str, new: str) -> Iterator[str]:
    lines = new.split("\n")
    for tag, _, _, start, end in SequenceMatcher(None, old.split("\n"), lines).get_opcodes():
        passage = "\n".join(lines[start:end]).strip()
        if tag != "equal" and (not old or len(passage) >= _SHORTEST_PASSAGE):
            yield passage


def recovered(old: Event, new: Event) -> set[str]:
    """The texts that another machine erased, worked out from an event as it was and as it now is."""
    return {text for pair in _changed_words(old, new) for text in _differences(*pair)}


def lost(old: Event, new: Event) -> set[str]:
    """Each stretch from the first to the last thing that another machine erased in a text."""
    stretches = set()
    for before, after in _changed_words(old, new):
        start = _shared_start(before, after)
        end = _shared_start(before[start:][::-1], after[start:][::-1])
        if after.count(BARE) > before.count(BARE) or BARE in after[start : len(after) - end]:
            stretches.add(before[start : len(before) - end].strip())
    return {text for text in stretches if text.casefold() not in ERASED}


def _shared_start(one: str, other: str) -> int:
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _changed_words(old: Event, new: Event) -> list[tuple[str, str]]:
    pairs = [] if new.reason == ERASED else [(old.reason, new.reason)]
    if is_known(old) and (was := old.body()) and (now := new.body()):
        pairs += zip(was.words(), now.words(), strict=False)
    return [(before, after) for before, after in pairs if before != after]


def _differences(old: str, new: str) -> Iterator[str]:
    """Only what reproduces `new` exactly is believed, since a wrong guess would erase the wrong text everywhere."""
    for mark in (ERASED, BARE):
        if texts := next((g for g in _guesses(old, new.split(mark)) if TextMatcher(g).erase(old, mark) == new), None):
            yield from texts
            return
    if "\n" in new and old.count("\n") == new.count("\n"):
        for before, after in zip(old.split("\n"), new.split("\n"), strict=True):
            yield from _differences(before, after) if before != after else ()


def _guesses(old: str, kept: list[str]) -> Iterator[set[str]]:
    """What stood between the kept pieces: one text throughout, or else the shortest that fit."""
    if len(kept) > 1:
        start, length = len(kept[0]), (len(old) - sum(map(len, kept))) // (len(kept) - 1)
        guesses = [[old[start : start + length]], []]
        for piece in kept[1:-1]:
            end = old.find(piece, start + 1)
            guesses[1].append(old[start:end])
            start = end + len(piece)
        guesses[1].append(old[start : len(old) - len(kept[-1])])
        yield from ({text for text in guess if text.strip() and text.casefold() not in ERASED} for guess in guesses)
