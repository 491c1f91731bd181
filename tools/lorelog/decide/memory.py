"""Adding, replacing and removing entries, and the notes that take what they cannot hold."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Literal

import attrs

from lorelog.decide import notes
from lorelog.decide.admission import admit
from lorelog.decide.capacity import listing, overflow
from lorelog.decide.context import Context
from lorelog.decide.proposals import apply_or_propose, approves_all
from lorelog.decide.three_way import last_rank
from lorelog.text.checks import brief, checked
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent, fold_text
from lorelog_eventlog.events.memory import TARGETS, Entry, Target
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.reasons import because
from lorelog_projections import memory_file
from lorelog_projections.history import ID_PREFIX, Step
from lorelog_projections.state import State

MAX_ENTRY = 100_000
MAX_OPERATIONS = 1000
DESTROYS = because("review-edits")

Destination = Literal["memory", "user", "project"]


@attrs.frozen
class Operation:
    """One step of a batch. `old_text` picks an entry by id, whole text or unique substring.

    `replace` swaps the whole entry for `content`, and `patch` only the span `old_text`.
    """

    action: Literal["add", "replace", "patch", "remove"]
    content: str = ""
    old_text: str = ""
    # None adds to `memory`, and looks for `old_text` there first, then in `user`. `project` is a note.
    target: Destination | None = None
    expires: str = ""  # only a note can expire, so an add with this is one


def decide(
    state: State, context: Context, operations: Sequence[Operation], project: str | None = None
) -> list[NewEvent]:
    """All of the operations or none. Size is judged only at the end. `project` is where the writer works."""
    if len(operations) > MAX_OPERATIONS:
        raise Error("too-large", f"A batch takes at most {MAX_OPERATIONS:,} operations.", "Split it.")
    project = context.project if project is None else project
    events: list[NewEvent] = []
    for operation in operations:
        events += _operate(state.after(events), context, operation, project)
    if context.is_model and context.settings.notes.keep_overflow:
        events = _spill(state, context, events)
    if (refusal := overflow(state, context, events)) and context.actor != "review":
        raise refusal
    return apply_or_propose(state, context, events, _why_wait(state, context, events, refusal))


def _why_wait(state: State, context: Context, events: list[NewEvent], full: Error | None) -> str:
    """Lack of room is named last, so a proposal that names it waits for nothing else."""
    if context.actor != "review" or approves_all(context):
        return ""
    destroys = any(isinstance(body, Entry) and kind != "memory.added" for kind, body in events)
    if destroys and context.settings.review.approve_edits:
        return DESTROYS
    lacks_room = because("memory-full", shortfall=full.data["shortfall"]) if full else ""
    return notes.why_wait(state, context, events) or lacks_room


def waits_only_for_room(proposal: Proposal) -> bool:
    return getattr(proposal.why, "code", "") == "memory-full" and not any(edit.before for edit in proposal.edits)


def _spill(state: State, context: Context, events: list[NewEvent]) -> list[NewEvent]:
    """Turn adds into notes, the last first, until the rest fits. Like an entry, such a note holds everywhere.

    A text that would not fit even in an empty file is no entry, and is still refused.
    """
    kept, spilled = list(events), []
    while refusal := overflow(state, context, kept):
        writes = Counter(body.subject for _, body in kept)
        adds = [
            body
            for kind, body in kept
            if kind == "memory.added" and isinstance(body, Entry) and body.target == refusal.data["target"]
            if writes[body.id] == 1
            and len(body.text) <= min(notes.MAX_NOTE, context.settings.memory.limit(body.target))
        ]
        if not adds:
            return events
        shortfall = refusal.data["shortfall"]
        while adds and shortfall > 0:
            spilled.append(entry := adds.pop())
            kept.remove(NewEvent("memory.added", entry))
            shortfall -= len(entry.text) + len(memory_file.DELIMITER)
    for entry in reversed(spilled):
        kept += notes.add(state.after(kept), context, entry.text, project="")
    return kept


def _operate(state: State, context: Context, operation: Operation, project: str) -> list[NewEvent]:
    expires = operation.expires or None
    if operation.action == "add":
        is_local = operation.target == "project" or context.from_work
        if is_local or expires:
            return notes.add(state, context, operation.content, project if is_local else "", expires)
        target = check_target(operation.target or "memory")
        entry = Entry(id=context.new_id(), target=target, text=_entry_text(operation.content), rank=last_rank(state))
        return [] if _has_twin(state, context, entry) else [NewEvent("memory.added", admit(context, entry))]
    if operation.action not in ("replace", "patch", "remove"):
        raise Error("bad-argument", f"There is no action {operation.action!r}.", "Use add, replace or remove.")
    old = locate_for(state, context, operation, project)
    if operation.action == "remove":
        return [transition(old, None)]
    content = _patched(old.text, operation) if operation.action == "patch" else operation.content
    if isinstance(old, Note):
        return notes.replace(state, context, old, content, expires)
    if expires:
        return [transition(old, None), *notes.add(state, context, content, "", expires)]
    new = old.with_fields(text=_entry_text(content))
    if new.text == old.text:
        return []
    if _has_twin(state, context, new):
        return [NewEvent("memory.removed", old)]
    return [NewEvent("memory.replaced", admit(context, new, old))]


def _patched(text: str, operation: Operation) -> str:
    span = memory_file.unix_lines(operation.old_text)
    if not operation.content.strip():
        raise Error("empty", "The patch has no content.", "To drop some words, patch a longer span that holds them.")
    if (count := text.count(span)) != 1:
        raise Error("no-match", f"{brief(span)!r} occurs {count} times in the entry.", "Quote a span that occurs once.")
    return text.replace(span, checked(operation.content, "entry", MAX_ENTRY))


def locate_for(state: State, context: Context, operation: Operation, project: str) -> Entry | Note:
    """What an operation would change. A model may not know where a fact was kept, so the other place is tried too."""
    is_note = operation.target == "project"
    in_notes = partial(notes.locate, state, operation.old_text, project)
    in_files = partial(locate, state, operation.old_text, None if is_note else operation.target)
    try:
        return in_notes() if is_note else in_files()
    except Error as missing:
        if missing.code != "not-found" or not context.is_model:
            raise
        try:
            return in_files() if is_note else in_notes()
        except Error as elsewhere:
            raise (elsewhere if elsewhere.code == "ambiguous" else missing) from None


def _has_twin(state: State, context: Context, entry: Entry) -> bool:
    """A person may mean a difference of case or punctuation, as Hermes assumes. A model is repeating itself."""
    others = [other.text for other in state.entries(entry.target) if other.id != entry.id]
    return fold_text(entry.text) in map(fold_text, others) if context.is_model else entry.text in others


def _entry_text(content: str) -> str:
    text = memory_file.unix_lines(checked(content, "entry", MAX_ENTRY)).replace("\ufeff", "").strip()
    if not text:
        raise Error("empty", "The entry is empty.", "Give the text to remember.")
    if memory_file.DELIMITER_LINE.search(text):
        message = "An entry cannot hold a line that is only §, because that line separates entries in the file."
        raise Error("delimiter", message, "Add the parts as separate entries, or put more text on that line.")
    return text


def check_target(target: str) -> Target:
    if target not in TARGETS:
        raise Error("bad-argument", f"There is no target {brief(str(target))!r}.", "Use memory or user.")
    return target


def locate(state: State, wanted: str, target: str | None = None) -> Entry:
    """The one entry with this id or whole text, else with this id prefix or substring."""
    wanted = memory_file.unix_lines(checked(wanted, "text to look for", MAX_ENTRY)).strip()
    if not wanted:
        raise Error("empty", "No entry was named.", "Give its id, or a piece of text that only it holds.")
    files = [state.entries(name) for name in ([check_target(target)] if target else TARGETS)]
    is_id = bool(ID_PREFIX.fullmatch(wanted))
    whole = ([e for e in entries if wanted in (e.id, e.text)] for entries in files)
    part = ([e for e in entries if wanted in e.text or (is_id and e.id.startswith(wanted))] for entries in files)
    found = next(filter(None, (*whole, *part)), [])
    if len(found) > 1:
        message = f"{brief(wanted)!r} matches {len(found)} entries:\n{listing(found)}"
        raise Error("ambiguous", message, "Name one by its id, or give more of its text.", candidates=found)
    if not found:
        entries = [entry for entries in files for entry in entries]
        hint = "`lorelog memory list` shows the entries; name one by its id or a piece of its text."
        raise Error("not-found", f"No entry matches {brief(wanted)!r}.", hint, entries=entries)
    return found[0]


def dropped_text(step: Step, old_text: str) -> str:
    """A warning if a replacement meant for one part of an entry has taken the other parts with it, else ""."""
    if not (isinstance(step.before, Entry) and isinstance(step.after, Entry) and old_text in step.before.text):
        return ""
    rest = set(fold_text(step.before.text.replace(old_text, " ", 1)).split())
    if len(rest) < 3 or len(rest - set(fold_text(step.after.text).split())) <= len(rest) / 2:
        return ""
    return f"Replace swaps the whole entry, not just the matched text. It was: {step.before.text}"
