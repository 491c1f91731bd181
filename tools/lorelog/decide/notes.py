"""Adding, changing and removing notes. A step returns bare events, which `permitted` then applies or proposes."""

import re
from datetime import date

from lorelog.core.times import When, day, to_deadline
from lorelog.decide.admission import admit
from lorelog.decide.context import MODELS, Context
from lorelog.decide.proposals import apply_or_propose, approves_all
from lorelog.text.checks import brief, checked
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent, fold_text, same
from lorelog_eventlog.events.notes import LATEST, Note
from lorelog_eventlog.reasons import because
from lorelog_projections import history, projects, ranker
from lorelog_projections.memory_file import unix_lines
from lorelog_projections.recall import terms_of
from lorelog_projections.state import State

Expiry = When | date | int  # a number is milliseconds since 1970

MAX_NOTE = 10_000
PROTECTED = because("others-note")
UNREPLACED = because("note-unreplaced")

_NOW = re.compile(r"(?i)\b(?:now|no longer)\b|现在|不再")
_ALSO = re.compile(r"(?i)\b(?:also|too|as well)\b|也|还")


def add(
    state: State, context: Context, text: str, project: str, expires: Expiry | None = None, pinned: bool = False
) -> list[NewEvent]:
    """Adding a note that is there changes nothing, but for a new expiry or a pin."""
    if pinned:
        context.require_person("pin a note")
    note = Note(
        id=context.new_id(), text=checked_text(text), project=project, expires=_expiry(context, expires), pinned=pinned
    )
    if twin := _twin(state, context, note):
        renewed = note.expires if expires is not None or twin.has_expired(context.now) else twin.expires
        return _change(context, twin, twin.with_fields(expires=renewed, pinned=twin.pinned or pinned))
    if context.is_model and (old := _superseded(state, context, note)):
        return _change(context, old, note.with_fields(id=old.id))
    return [NewEvent("note.added", admit(context, note))]


def replace(state: State, context: Context, old: Note, text: str, expires: Expiry | None = None) -> list[NewEvent]:
    """It keeps its expiry, unless another is given or that has passed."""
    keeps_expiry = expires is None and not old.has_expired(context.now)
    new = old.with_fields(text=checked_text(text), expires=old.expires if keeps_expiry else _expiry(context, expires))
    new = new if new.text == old.text else new.with_fields(from_tools=False)
    twin = _twin(state, context, new)
    return remove(old) if twin and not twin.has_expired(context.now) else _change(context, old, new)


def remove(old: Note) -> list[NewEvent]:
    return [NewEvent("note.removed", old)]


def pin(context: Context, note: Note, pinned: bool) -> list[NewEvent]:
    context.require_person("pin a note")
    kind = "note.pinned" if pinned else "note.unpinned"
    return [] if note.pinned == pinned else [NewEvent(kind, note.with_fields(pinned=pinned))]


def permitted(state: State, context: Context, events: list[NewEvent]) -> list[NewEvent]:
    return apply_or_propose(state, context, events, why_wait(state, context, events))


def why_wait(state: State, context: Context, events: list[NewEvent]) -> str:
    if context.actor != "review" or approves_all(context):
        return ""
    changed = [old for _, body in events if isinstance(old := state.get(body.subject), Note)]
    if not all(_only_models_wrote(state, old) for old in changed):
        return PROTECTED
    return UNREPLACED if changed and all(kind.endswith(".removed") for kind, _ in events) else ""


def locate(state: State, wanted: str, project: str | None) -> Note:
    """The one note with this id, whole text or substring, among those that apply in a project; None is any."""
    wanted = unix_lines(checked(wanted, "text to look for", MAX_NOTE)).strip()
    if not wanted:
        raise Error("empty", "No note was named.", "Give its id, or a piece of text that only it holds.")
    visible = None if project is None else projects.visible(state.db, project)
    by_id = state.get(history.item_id(state.db, wanted) or wanted)
    candidates = [by_id] if isinstance(by_id, Note) else state.containing(Note, wanted)
    found = [note for note in candidates if visible is None or note.project in visible]
    found = [note for note in found if note.text == wanted] or found
    if len(found) > 1:
        shown = "\n".join(f"  {n.id[:8]}  {f'(held: {n.flag})' if n.held else brief(n.text, 200)}" for n in found[:10])
        message = f"{brief(wanted)!r} matches {len(found):,} notes:\n{shown}"
        raise Error("ambiguous", message, "Name one by its id, or give more of its text.")
    if not found:
        hint = "Search the notes, and name one by its id or a piece of its text."
        raise Error("not-found", f"No note matches {brief(wanted)!r}.", hint)
    return found[0]


def _change(context: Context, old: Note, new: Note) -> list[NewEvent]:
    return [] if same(old, new) else [NewEvent("note.replaced", admit(context, new, old))]


def _twin(state: State, context: Context, note: Note) -> Note | None:
    """A person may mean a difference of case, or a project's own copy of a general note. A model repeats itself."""
    places = (projects.visible if context.is_model else projects.keys)(state.db, note.project)
    alike = (other for place in sorted(places) for other in state.keyed(Note, note.with_fields(project=place).key))
    return next(
        (other for other in alike if other.id != note.id and (context.is_model or other.text == note.text)), None
    )


def _superseded(state: State, context: Context, new: Note) -> Note | None:
    """The note that a new one plainly updates: "The API now listens on 81" after "The API listens on 80".

    Without such a word, two notes that differ in one value may both be true, so both stay.
    """
    marker = _NOW.search(new.text)
    if not marker or _ALSO.search(new.text) or not (subject := terms_of(new.text[: marker.start()])):
        return None
    rest = terms_of(new.text[marker.end() :])
    among = ranker.Among(Note.NOUN, projects.keys(state.db, new.project), context.now)
    updated = []
    for match in ranker.rank(state.db, new.text, among, 10):
        if isinstance(old := state.get(match.item), Note) and _only_models_wrote(state, old):
            was = terms_of(_NOW.sub(" ", old.text))
            stated = was[len(subject) :]
            if was[: len(subject)] == subject and len(stated) > 1 and _differ_in_value(stated, rest):
                updated.append(old)
    return updated[0] if len(updated) == 1 else None


def _differ_in_value(old: list[str], new: list[str]) -> bool:
    """Whether two statements agree but for a last term that is a number in both."""
    return old == new or (old[:-1] == new[:-1] and all(re.search(r"\d", terms[-1]) for terms in (old, new)))


def _only_models_wrote(state: State, note: Note) -> bool:
    return not note.pinned and state.authors(note.id) <= set(MODELS)


def checked_text(content: str) -> str:
    text = unix_lines(checked(content, "note", MAX_NOTE)).replace("\ufeff", "").strip()
    if not text:
        raise Error("empty", "The note is empty.", "Give the text to remember.")
    return text


def _expiry(context: Context, given: Expiry | None) -> int | None:
    if given is None or (isinstance(given, str) and fold_text(given) in ("", "never", "none", "null")):
        return None
    millis = given if isinstance(given, int) else to_deadline(given, context.now)
    # A model that has the year wrong, or a number in seconds, would lose the note without a word.
    earliest = context.now if context.is_model or isinstance(given, int) else 0
    if not earliest <= millis < LATEST:
        hint = f"Today is {day(context.now)}. Give a later day, a span such as 2w, or milliseconds since 1970."
        raise Error("bad-time", f"{brief(str(given))} is past, or out of range.", hint)
    return millis
