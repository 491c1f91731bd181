"""What an erasure makes of a body, so that what is left still works."""

import re
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, TypeVar, cast

import msgspec
from msgspec import structs

from lorelog.decide.emptied import BARE, is_empty
from lorelog.decide.skills import check_shape
from lorelog.text import skill_text
from lorelog.text.matcher import TextMatcher, cut
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.erase import revised, reworded
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import ERASED, Body, NewEvent
from lorelog_eventlog.events.proposals import Edit, Proposal, Proposed
from lorelog_eventlog.events.reviews import Quote
from lorelog_eventlog.events.skills import SKILL_FILE, STORED, File, Skill
from lorelog_eventlog.verify import is_known
from lorelog_projections.state import State

B = TypeVar("B", bound=Body | None)
OwnLines = Mapping[str, Set[str]]  # by item

_KEY = re.compile(r"^(?:name|description):|^---", re.MULTILINE)
_FRONTMATTER = re.compile(r"\ufeff?---[ \t]*\r?\n(.*?\n)---[ \t]*(?:\r?\n|$)", re.DOTALL)
_RUN_OF_MARKS = re.compile(r"^\[erased\](?:\s*\n\[erased\]$)+", re.MULTILINE)


def revise(event: Event, matcher: TextMatcher, lines: OwnLines, whole_reason: bool = False) -> Event | None:
    """The event without its item's own lines and without the matcher's texts, or None if it holds neither."""
    has_lines = event.subject in lines or (lines and event.kind.startswith(Proposal.NOUN))
    if not (whole_reason or has_lines or (matcher.texts and matcher.spans("\n".join(words(event))))):
        return None
    reason = ERASED if whole_reason and event.reason else matcher.erase(event.reason)
    new: Any
    if is_known(event):
        new = cleaned(cleared(old := event.body(), lines, event.subject), matcher, event.subject)
    else:
        new = reworded(old := msgspec.json.decode(event.text or "{}"), matcher.erase)
    return None if (reason, new) == (event.reason, old) else revised(event, reason, None if new == old else new)


def cleaned(body: B, matcher: TextMatcher, item_id: str) -> B:
    """The body without what the matcher finds."""
    result: Body | None
    if isinstance(body, Skill):
        result = _skill(body, matcher, body.id or item_id)
    elif isinstance(body, Proposal):
        result = _with_items(body, lambda item: cleaned(item, matcher, "")).with_fields(why=matcher.erase(body.why))
    else:
        result = reworded(body, matcher.erase)
    return cast(B, result)


def cleared(body: B, lines: OwnLines, item_id: str) -> B:
    """The body without the lines that belong to its item, however short they are."""
    result: Body | None = body
    if isinstance(body, Proposal):
        result = _with_items(body, lambda item: cleared(item, lines, item.id))
    elif isinstance(body, Quote) and item_id in lines:  # it says the same in other words
        result = structs.replace(body, text=ERASED)
    elif (own := lines.get(item_id)) and isinstance(body, Skill):
        result = _cleared_skill(body, own, item_id)
    elif own and body:
        result = reworded(body, lambda text: text if text == getattr(body, "project", "") else without_lines(text, own))
    return cast(B, result)


def _with_items(proposal: Proposal, change: Callable[[Proposed], Proposed]) -> Proposal:
    edits = [Edit(before=e.before and change(e.before), after=e.after and change(e.after)) for e in proposal.edits]
    return proposal.with_fields(edits=tuple(edits))


def _cleared_skill(skill: Skill, own: Set[str], item_id: str) -> Skill:
    name = f"{BARE}-{item_id[:6]}" if skill.name in own else skill.name
    files = {
        path: File(text=ERASED)
        if file.stored in own
        else structs.replace(file, text=file_without_lines(path, file.text, own, name, name != skill.name))
        for path, file in skill.files.items()
    }
    moved = [path for path in files if path != SKILL_FILE and path in own]
    category = "" if skill.category in own else skill.category
    return skill.with_fields(name=name, category=category, files=_numbered(files, moved, item_id))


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
    return result.with_fields(files=_numbered(files, moved, item_id))


def _numbered(files: dict[str, File], moved: list[str], item_id: str) -> dict[str, File]:
    free = (f"{BARE}-{item_id[:6]}-{number}" for number in range(2 * len(files)))
    return _renamed(files, dict(zip(moved, (path for path in free if path not in files), strict=False)))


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


def file_without_lines(path: str, text: str, own: Set[str], name: str = BARE, renamed: bool = False) -> str:
    """A SKILL.md keeps frontmatter that loads."""
    if SKILL_FILE not in path or not (head := _FRONTMATTER.match(text)):
        return without_lines(text, own)
    rest, lines = without_lines(text[head.end() :], own), head[1].splitlines()
    kept = [line for line in lines if line.strip() not in own]
    if kept == lines and not renamed:
        return head[0] + rest
    kept = [f'name: "{name}"', *(line for line in kept if not line.startswith("name:"))]
    described = f'description: "{BARE}"'
    heads = ("\n".join(["---", *each, "---", ""]) for each in (kept, [*kept, described], [kept[0], described]))
    return next(filter(skill_text.describe, heads)) + rest


def without_lines(text: str, own: Set[str]) -> str:
    """One mark stands for each run of these lines."""
    result = "\n".join(ERASED if line.strip() in own else line for line in text.split("\n"))
    return text if result == text else _RUN_OF_MARKS.sub(ERASED, result)


def texts_of(body: Body | None) -> list[str]:
    """The free text of a body, and what a skill calls its files. The project that it belongs to is not among it."""
    files = body.files if isinstance(body, Skill) else {}
    texts = [text for path, file in files.items() if path != SKILL_FILE for text in (path, file.stored)]

    def note(text: str) -> str:
        texts.append(text)
        return text

    reworded(body, note)
    return [text for text in texts if text != getattr(body, "project", "")]


def words(event: Event) -> list[str]:
    """All the text of an event, of whatever kind."""
    body = event.body() if is_known(event) else None
    return [event.reason, *(body.words() if body else [event.text])]


def all_text(events: Iterable[Event]) -> str:
    """For a first search of many events. Only those that may hold files are decoded as bodies, which is slow."""
    texts: list[str] = []

    def add(value: object) -> None:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, dict | list):
            for part in (*value, *value.values()) if isinstance(value, dict) else value:
                add(part)

    for event in events:
        add(words(event) if has_files(event) else [event.reason, msgspec.json.decode(event.text or "0")])
    return "\n\n".join(texts)


def has_files(event: Event) -> bool:
    return event.kind == STORED or event.kind.startswith((Skill.NOUN, Proposal.NOUN))


def lines_of(texts: Iterable[str]) -> set[str]:
    return {line.strip() for text in texts for line in text.split("\n")} - {"", ERASED}


def tidy_up(state: State, rewritten: set[str]) -> list[NewEvent]:
    """End each of these items that the erasure has left empty, or equal to another."""
    endings: list[NewEvent] = []
    for item in filter(None, map(state.get, sorted(rewritten))):
        twins = state.after(endings).keyed(type(item), item.key)
        if is_empty(item) or any(other.id != item.id and item.clashes(other) for other in twins):
            endings.append(transition(item, None))
    return endings
