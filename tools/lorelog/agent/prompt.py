"""A session's system prompt. It is frozen by logging when it was made, and reading the past from there."""

from bisect import bisect
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import accumulate
from typing import cast

from msgspec import structs

from lorelog.agent.instructions import already_loaded
from lorelog.core.times import day
from lorelog.decide import cause_blocks, memory, note_blocks
from lorelog.decide.capacity import Usage
from lorelog.decide.context import Context
from lorelog.fail_open import fail_open
from lorelog.files.survey import Scope
from lorelog.text.checks import brief
from lorelog.text.injected import fence
from lorelog.writer import Writer
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item, NewEvent, same
from lorelog_eventlog.events.memory import TARGETS, Entry, Target
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.reviews import Listed, ListedBy, PromptForm, Shown
from lorelog_eventlog.events.skills import Skill
from lorelog_projections import causes, changes, history, memory_file, note_uses, projects, reviews
from lorelog_projections.state import State

DID_NOT_FIT = "more did not fit here; the `memory` tool lists them.]"

_MOST_SKILLS = 30
_TITLES: dict[Target, str] = {"memory": "MEMORY (your personal notes)", "user": "USER PROFILE (who the user is)"}
_GUIDANCE = {
    "notes": "These are notes kept from earlier sessions. They may be out of date, and what the user says now comes "
    "first. They stay as they are for this session; what is saved meanwhile appears in the next.",
    "memory": "Save with the `memory` tool only what will change how you work later: above all the user's "
    "corrections and preferences, then lasting facts about the environment. Keep each entry short, in the language "
    "of the conversation, and free of secrets and of passing state. Replace an outdated entry rather than adding its "
    "opposite, and shorten or merge entries when space runs low.",
    "project": "Today is {today}, and you work in {place}. What holds only for one project goes under target "
    "`project`, which has no size limit; such notes are recalled when they bear on a request, and the action `search` "
    "finds more. Write dates in full, and give `expires` to what will pass.",
    "skills": "After work that took many steps, a detour or a correction, save the procedure that worked with "
    "`skill_learn`. Improve a skill that exists rather than making a second.",
}


def give(writer: Writer, form: PromptForm, max_chars: int | None = None, lists_skills: bool = False) -> str:
    """The session's prompt. Each form and size in which it goes out is logged once."""
    with _view(writer, form, max_chars, lists_skills) as view:
        text = view.text(shown := view.fitted(form, max_chars))
        if not view.event or form == "unsent" or shown == view.shown:
            return text
        if any(_unsized(cast(Shown, event.body())) == shown for event in reviews.renderings(view.state.db, view.event)):
            return text
    with suppress(Error):  # a store that cannot be written still has its memory to show
        writer.commit_routine(lambda *_: [NewEvent("session.reshown", _sized(shown, text))], cause=view.event.change)
    return text


def entries_left_out(writer: Writer, max_chars: int) -> list[Entry]:
    """Those for which a prompt of that size has no room, unless they have changed since."""
    with _view(writer, "unsent") as view:
        left_out, now = view.fitted("whole", max_chars).left_out, State(view.state.db)
        return [entry for entry in view.entries if entry.id in left_out and same(entry, now.get(entry.id))]


def note_listed(writer: Writer, entries: Sequence[Entry], by: ListedBy) -> None:
    """Log that a session is given entries apart from its prompt."""
    if entries and writer.session_id:
        listed = Listed(entries=tuple(entry.id for entry in entries), by=by)
        with suppress(Error):
            writer.commit_routine(lambda *_: [NewEvent("session.listed", listed)])


def note_harness_prompt(writer: Writer, texts: Container[tuple[str, str]]) -> None:
    """Log which entries a harness's own prompt holds, each the first time. They are named by target and text."""
    with writer.read() as state:
        listed = {
            entry: event.pos
            for event in reviews.marks(state.db, writer.session_id, "session.listed")
            if isinstance(body := event.body(), Listed) and body.by == "harness"
            for entry in body.entries
        }
        new = [
            entry
            for target in TARGETS
            for entry in state.entries(target)
            if (target, entry.text) in texts and listed.get(entry.id, 0) < history.start_of(state.db, entry.change)
        ]
    note_listed(writer, new, "harness")


def continuation(entries: Sequence[Entry]) -> str:
    return fence("memory", f"## MEMORY (continued)\n{memory_file.DELIMITER.join(entry.text for entry in entries)}")


class View:
    """What a session is shown: the state when it began, and what was chosen from it."""

    def __init__(self, state: State, shown: Shown, at: int, event: Event | None = None) -> None:
        self.state, self.shown, self.at, self.event = state, _unsized(shown), at, event
        self.notes = [note for note in state.many(shown.notes) if isinstance(note, Note)]
        self.skills = [skill for skill in state.many(shown.skills) if isinstance(skill, Skill)]
        self.corrections = [item for item in state.many(shown.corrections) if isinstance(item, Proposal)]
        self.remarks = note_blocks.remarks_on(self.corrections)
        self.texts: dict[Shown, str] = {}

    @classmethod
    def of(cls, state: State, event: Event) -> "View":
        """The one that a `session.shown` froze."""
        return cls(State(state.db, event.pos), cast(Shown, event.body()), event.at, event)

    def fitted(self, form: PromptForm, max_chars: int | None) -> Shown:
        """If it must be cut, each block keeps the whole items that fit within one size, as large as can be."""
        whole = structs.replace(self.shown, form=form, room=None, left_out=())
        if max_chars is None or len(self.text(whole)) <= max_chars:
            return whole

        def within(room: int) -> Shown:
            left_out: list[str] = []
            for lines in self._lines.values():
                left_out += list(lines)[bisect(list(accumulate(map(len, lines.values()))), room) :]
            return structs.replace(whole, room=room, left_out=tuple(left_out))

        return within(bisect(range(1, max_chars), max_chars, key=lambda room: len(self.text(within(room)))))

    def text(self, shown: Shown) -> str:
        if shown not in self.texts:
            self.texts[shown] = "" if shown.form == "unsent" else self._render(shown)
        return self.texts[shown]

    def _render(self, shown: Shown) -> str:
        cut = set(shown.left_out)
        kept = {name: [line for key, line in lines.items() if key not in cut] for name, lines in self._lines.items()}
        notes = _block("NOTES (others are recalled when they bear on the work)", kept["notes"])
        if shown.form == "supplement":
            corrected = [f"- {e.text}{self.remarks[e.id]}" for e in self.entries if e.id in self.remarks]
            blocks = [_block("CORRECTED ENTRIES", corrected), notes]
        else:
            blocks = [*(self._file_block(target, kept[target]) for target in TARGETS), notes]
            title = "SKILLS (read one with `skill_read` before such work; it also lists the older ones)"
            blocks.append(_block(title, kept["skills"]))
            topics = [topic for topic in shown.guidance if (any(blocks) if topic == "notes" else shown.form == "whole")]
            blocks += [_GUIDANCE[topic].format_map(self._values) for topic in topics]
        text = "\n\n".join(filter(None, blocks))
        errors = cause_blocks.summary(self.causes, shown.room)
        return "\n\n".join(filter(None, [text and fence("memory", text), errors]))

    def items(self, shown: Shown) -> list[Item]:
        """Those that the text holds."""
        entries = [entry for entry in self.entries if shown.form != "supplement" or entry.id in self.remarks]
        given = [item for item in (*entries, *self.notes, *self.skills) if item.id not in shown.left_out]
        return [*given, *note_blocks.about(self.corrections, given)]

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for target in TARGETS for entry in self._files[target] if not entry.held]

    @cached_property
    def causes(self) -> list[causes.KnownCause]:
        return cause_blocks.for_brief(self.state.db, self.shown, self.at, self.state.pos)

    @cached_property
    def _files(self) -> dict[Target, list[Entry]]:
        return {target: self.state.entries(target) for target in TARGETS}

    @cached_property
    def _values(self) -> dict[str, str]:
        project = brief(projects.name(self.state.db, self.shown.project))
        return {"today": day(self.at), "place": f"the project {project}" if project else "no project"}

    @cached_property
    def _lines(self) -> dict[str, dict[str, str]]:
        """For each block, its lines by the ids of their items."""
        blocks: dict[str, dict[str, str]] = {name: {} for name in (*TARGETS, "skills")}
        for entry in self.entries:
            blocks[entry.target][entry.id] = entry.text + self.remarks.get(entry.id, "")
        blocks["notes"] = {note.id: note_blocks.line(note, self.remarks) for note in self.notes}
        if self.skills:
            from lorelog.agent.tools.skill_read import lines  # it loads YAML, and the hook must start quickly

            blocks["skills"] = dict(zip((skill.id for skill in self.skills), lines(self.skills), strict=True))
        return blocks

    def _file_block(self, target: Target, kept: list[str]) -> str:
        limit = self.shown.memory_limit if target == "memory" else self.shown.user_limit
        usage = Usage(len(memory_file.render(self._files[target])), limit)
        text = memory_file.DELIMITER.join(kept)
        if rest := len(self._lines[target]) - len(kept):
            text += f"\n[{rest} {DID_NOT_FIT}"
        return f"## {_TITLES[target]} [{usage.percent}% — {usage}]\n{text}" if text else ""


def size_of(text: str) -> tuple[int, int]:
    return len(text), len(text.encode(errors="replace"))


def _sized(shown: Shown, text: str) -> Shown:
    """So that a report need not make the text again."""
    return structs.replace(shown, size=size_of(text))


def _unsized(shown: Shown) -> Shown:
    return structs.replace(shown, size=None)


def _block(title: str, lines: list[str]) -> str:
    return "\n".join([f"## {title}", *lines]) if lines else ""


@contextmanager
def _view(writer: Writer, form: PromptForm, max_chars: int | None = None, lists_skills: bool = False) -> Iterator[View]:
    with writer.read() as state:
        if view := _frozen(state, writer.session_id):
            yield view
            return
        lacks_room = any(map(memory.waits_only_for_room, state.all(Proposal)))

    texts: dict[Shown, str] = {}  # made for logging, and then given

    def fresh(state: State, context: Context) -> View:
        return View(state, _choose(writer, state, context, lists_skills), context.now)

    def show(state: State, context: Context) -> list[NewEvent]:
        if _frozen(state, context.session):
            return []
        view = fresh(state, context)
        shown = view.fitted(form, max_chars)
        text = view.text(shown)
        texts.update(view.texts)
        return [NewEvent("session.shown", _sized(shown, text))]

    if writer.session_id:
        with fail_open(writer.home, "system_prompt"):  # a store that cannot be written still has its memory to show
            writer.refresh(Scope(TARGETS, TARGETS))
            if lacks_room:
                from lorelog.review.room import keep_as_notes

                keep_as_notes(writer)
            writer.commit_routine(show)
    with writer.read(None if writer.session_id else Scope(TARGETS, TARGETS)) as state:
        if view := _frozen(state, writer.session_id):
            view.texts = texts
        yield view or fresh(state, writer.context())


def _choose(writer: Writer, state: State, context: Context, lists_skills: bool) -> Shown:
    settings = context.settings
    agent, room = settings.agent, settings.notes.prompt_chars
    topics = {"notes": True, "memory": agent.memory_tool, "project": agent.memory_tool, "skills": agent.skill_tool}
    corrections = note_blocks.corrections(state, settings)
    leading = note_uses.leading(state.db, projects.visible(state.db, context.project), context.now, room // 20)
    is_loaded = already_loaded(writer)
    notes = (note for note in map(state.get, leading) if isinstance(note, Note) and not is_loaded(note))
    skills: list[Skill] = []
    if lists_skills:
        from lorelog.decide.skills import latest

        skills = latest(state, context.project, _MOST_SKILLS)
    return Shown(
        memory_limit=settings.memory.memory_char_limit,
        user_limit=settings.memory.user_char_limit,
        guidance=tuple(topic for topic, wanted in topics.items() if wanted and agent.guidance),
        causes=settings.rules.expire_days if settings.rules.learns_causes else 0,
        project=context.project,
        notes=tuple(note.id for note in note_blocks.fitting(notes, note_blocks.remarks_on(corrections), room)),
        skills=tuple(skill.id for skill in skills),
        corrections=tuple(proposal.id for proposal in corrections),
    )


def _frozen(state: State, session: str) -> View | None:
    """What the session was shown, unless that no longer stands. An erasure needs no check: it rewrites the past."""
    if not (shown := reviews.last_mark(state.db, session, "session.shown")):
        return None
    view = View.of(state, shown)
    if changes.latest(state.db, "change.undone") > shown.pos:
        items: list[Item] = [*view.state.all(Entry), *view.notes, *view.skills, *view.corrections]
        if any(_was_undone(state, item, shown.pos) for item in items if not item.held):
            return None
    return view


def _was_undone(state: State, item: Item, since: int) -> bool:
    if same(item, state.get(item.id)):
        return False
    later = history.touching(state.db, item.id, since, state.pos)
    undos = [history.load(state.db, change, state.pos) for change in later if changes.is_undo(state.db, change)]
    return any(item.change in undo.undoes or any(same(s.before, item) for s in undo.steps) for undo in undos)
