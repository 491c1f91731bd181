"""What could be merged, retired or moved out of MEMORY.md, as one proposal."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

import attrs

from lorelog.core.times import day
from lorelog.decide import notes
from lorelog.decide.context import Context
from lorelog.decide.proposals import edits, stale
from lorelog.text.sameness import Wording, wording
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.reasons import because
from lorelog_projections import projects
from lorelog_projections.rules import DAY
from lorelog_projections.state import State

Fact = Entry | Note

STALE_DAYS = 90
WAITS = because("tidy")

_STANDING_ORDER = re.compile(r"(?i)\b(?:always|never|do not|don['’]t|must|prefers?)\b|总是|不要|必须")
_UNTIL = re.compile(r"(?i)\b(?:until|till|through) (\d{4}-\d\d-\d\d)")
_REPOSITORY = r"(?:repo|repository|project|codebase)\b"
_EVERYWHERE = re.compile(rf"(?i)\b(?:all|every|any|other|each) {_REPOSITORY[:-2]}|\beverywhere\b|\brepositories\b")


@attrs.frozen
class Finding:
    """Why one entry or note would go."""

    why: Literal["expired", "contradicted", "duplicate", "one project", "stale"]
    item: Fact
    instead: Fact | None = None  # what stays, or the note that it becomes


def facts(state: State) -> list[Fact]:
    """Oldest first. What the scanner holds, or another proposal would change, is left for a person to decide."""
    awaited = {edit.item.id for proposal in state.all(Proposal) if proposal.why != WAITS for edit in proposal.edits}
    found: list[Fact] = [*state.all(Entry), *state.all(Note)]
    return sorted((fact for fact in found if not fact.held and fact.id not in awaited), key=lambda fact: fact.at)


def find(
    state: State, context: Context, worked_in: Mapping[str, str], contradictions: Iterable[Finding] = ()
) -> list[Finding]:
    """`worked_in` gives the project of each session that wrote an entry."""
    live = {fact.id: fact for fact in facts(state)}
    found = [Finding("expired", f) for f in live.values() if isinstance(f, Note) and f.has_expired(context.now)]
    for each in found:
        del live[each.item.id]
    for each in contradictions:
        if all(fact and live.get(fact.id) == fact for fact in (each.item, each.instead)):
            found.append(each)
            del live[each.item.id]
    names = _names(state, worked_in)
    moves = {
        entry.id: move
        for entry in live.values()
        if isinstance(entry, Entry)
        and (move := _move(context, entry, names, _main(state, worked_in.get(entry.session))))
    }
    outcomes = [(fact, moves[fact.id].instead or fact if fact.id in moves else fact) for fact in live.values()]
    duplicates = list(_duplicates(state, outcomes))
    merged = {each.item.id for each in duplicates}
    return [*found, *duplicates, *(move for item, move in moves.items() if item not in merged)]


def propose(state: State, context: Context, findings: list[Finding]) -> list[NewEvent]:
    """There is at most one such proposal: an earlier one stays if it says the same, and is withdrawn if not."""
    events = [transition(each.item, None) for each in findings]
    events += [transition(None, each.instead) for each in findings if each.why in ("one project", "stale")]
    proposal = Proposal(id=context.new_id(), edits=edits(state, events), why=WAITS)
    if (earlier := waiting(state)) and earlier.key == proposal.key and not stale(state, earlier):
        return []
    withdrawn = [NewEvent("proposal.withdrawn", earlier)] if earlier else []
    return [*withdrawn, NewEvent("proposal.queued", proposal)] if findings else withdrawn


def waiting(state: State) -> Proposal | None:
    return next((proposal for proposal in state.all(Proposal) if proposal.why == WAITS), None)


def scope(state: State, fact: Fact) -> str:
    return _main(state, fact.project) if isinstance(fact, Note) else ""


def _main(state: State, key: str | None) -> str:
    return projects.main_key(state.db, key) if key else ""


def _names(state: State, worked_in: Mapping[str, str]) -> dict[str, set[str]]:
    """By project, all that a text may call it."""
    names: dict[str, set[str]] = defaultdict(set)
    for key in filter(None, {*projects.all_keys(state.db), *worked_in.values()}):
        places = [key, *(seen.folder for seen in projects.checkouts(state.db, key))]
        names[_main(state, key)].update(filter(None, [*places, *map(os.path.basename, places)]))
    return names


def _move(context: Context, entry: Entry, names: Mapping[str, set[str]], written_in: str) -> Finding | None:
    """USER.md is about a person, and a standing order works only where it is always shown, however old it is."""
    if entry.target != "memory" or len(entry.text) > notes.MAX_NOTE:
        return None
    note = Note(id=context.new_id(), text=entry.text, flag=entry.flag, cleared=entry.cleared)
    is_order = bool(_STANDING_ORDER.search(entry.text))
    if project := _sole_project(entry.text, names, written_in):
        return Finding("one project", entry, note.with_fields(project=project, pinned=is_order))
    last_days = _UNTIL.findall(entry.text)
    has_passed = bool(last_days) and max(last_days) < day(context.now)
    is_old = context.now - entry.at > STALE_DAYS * DAY
    return Finding("stale", entry, note) if has_passed or (is_old and not is_order) else None


def _sole_project(text: str, names: Mapping[str, set[str]], written_in: str) -> str:
    if _EVERYWHERE.search(text):
        return ""
    mentioned = [key for key, known in names.items() if any(_mentions(text, name) for name in known)]
    if not mentioned:
        return written_in if re.search(rf"(?i)\bthis {_REPOSITORY}|[本这该]个?(?:项目|仓库)", text) else ""
    if len(mentioned) > 1:
        return ""
    [key] = mentioned
    return key if key == written_in or any(_uses_as_name(text, name) for name in names[key]) else ""


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?ai)(?<![\w-]){re.escape(name)}(?![\w-])", text))


def _uses_as_name(text: str, name: str) -> bool:
    """A project called "docs" is not meant by every sentence with that word."""
    if not (name.isascii() and name.isalpha()):
        return _mentions(text, name)
    return bool(
        re.search(rf"(?i)(?:^(?:the )?|\b(?:in|for|{_REPOSITORY}) )\W?{name}\b|\b{name}\W? {_REPOSITORY}", text)
    )


def _duplicates(state: State, outcomes: list[tuple[Fact, Fact]]) -> Iterator[Finding]:
    """Each is a fact as it is and as it will be. One goes only for another that reaches as far and lasts as long."""
    kept: dict[tuple[str, ...], list[tuple[Fact, Wording]]] = defaultdict(list)
    for fact, outcome in sorted(outcomes, key=lambda pair: _worth(*pair), reverse=True):
        said = wording(fact.text)
        alike = (other for other, its in kept[said.key] if said.says_the_same_as(its))
        if other := next((other for other in alike if _covers(state, other, outcome)), None):
            yield Finding("duplicate", fact, other)
        else:
            kept[said.key].append((outcome, said))


def _worth(fact: Fact, outcome: Fact) -> tuple[int, ...]:
    reach = (True,) if isinstance(outcome, Entry) else (False, outcome.pinned, not outcome.project, not outcome.expires)
    return (
        *reach,
        fact is outcome,
        not getattr(fact, "from_tools", False),
        fact.actor == "user",
        len(fact.text),
        fact.at,
    )


def _covers(state: State, kept: Fact, other: Fact) -> bool:
    if isinstance(kept, Entry):
        return True
    lasts = kept.expires is None or (isinstance(other, Note) and (other.expires or kept.expires + 1) <= kept.expires)
    return lasts and scope(state, kept) in ("", scope(state, other))
