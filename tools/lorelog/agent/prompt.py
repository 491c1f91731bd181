"""A session's system prompt. It is frozen by logging when it was made, and reading the past from there."""

import sys
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import accumulate
from typing import cast

from lorelog.agent.instructions import already_loaded
from lorelog.core.times import day
from lorelog.decide import cause_blocks, note_blocks
from lorelog.decide.capacity import Usage
from lorelog.decide.context import Context
from lorelog.decide.memory import waits_only_for_room
from lorelog.fail_open import fail_open
from lorelog.files.survey import Scope
from lorelog.text.checks import brief
from lorelog.text.injected import fence
from lorelog.writer import Writer
from lorelog_eventlog.events.base import Item, NewEvent, same
from lorelog_eventlog.events.memory import TARGETS, Entry, Target
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.reviews import Shown
from lorelog_eventlog.events.skills import Skill
from lorelog_projections import causes, changes, history, memory_file, note_uses, projects, reviews
from lorelog_projections.rules import DAY
from lorelog_projections.state import State

_MOST_SKILLS = 30
_MEETINGS_READ = 500  # the latest failures, from which the brief of causes is made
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


def system_prompt(writer: Writer, max_chars: int | None = None, lists_skills: bool = False) -> str:
    with _view(writer, lists_skills) as view:
        return view.render(max_chars)


def supplement(writer: Writer, with_files: bool) -> str:
    with _view(writer) as view:
        if with_files:
            return view.render(None, about_tools=False)
        corrected = [entry for entry in view.state.all(Entry) if entry.id in view.remarks and not entry.held]
        lines = "\n".join(f"- {entry.text}{view.remarks[entry.id]}" for entry in corrected)
        text = "\n\n".join(filter(None, [lines and f"## CORRECTED ENTRIES\n{lines}", view.notes_block(sys.maxsize)]))
        return "\n\n".join(filter(None, [text and fence("memory", text), view.causes_block(sys.maxsize)]))


class _View:
    """What a session is shown: the state when it began, and what was chosen from it."""

    def __init__(self, state: State, shown: Shown, at: int) -> None:
        self.state, self.shown, self.at = state, shown, at
        self.notes = [note for note in map(state.get, shown.notes) if isinstance(note, Note)]
        self.skills = [skill for skill in map(state.get, shown.skills) if isinstance(skill, Skill)]
        self.corrections = [item for item in map(state.get, shown.corrections) if isinstance(item, Proposal)]
        self.remarks = note_blocks.remarks_on(self.corrections)

    def render(self, max_chars: int | None, about_tools: bool = True) -> str:
        """If it must be cut, each block keeps the whole items that fit within one size, as large as can be."""
        limits: dict[Target, int] = {"memory": self.shown.memory_limit, "user": self.shown.user_limit}
        memories = {target: self.state.entries(target) for target in TARGETS}
        project = brief(projects.name(self.state.db, self.shown.project))
        values = {"today": day(self.at), "place": f"the project {project}" if project else "no project"}

        def within(room: int) -> str:
            blocks = [self._file_block(memories[target], target, limit, room) for target, limit in limits.items()]
            blocks += [self.notes_block(room), self._skills_block(room)]
            topics = [topic for topic in self.shown.guidance if (any(blocks) if topic == "notes" else about_tools)]
            text = "\n\n".join(filter(None, [*blocks, *(_GUIDANCE[topic].format_map(values) for topic in topics)]))
            return "\n\n".join(filter(None, [text and fence("memory", text), self.causes_block(room)]))

        whole = within(sys.maxsize)
        if max_chars is None or len(whole) <= max_chars:
            return whole
        return within(bisect(range(1, max_chars), max_chars, key=lambda room: len(within(room))))

    @cached_property
    def _causes(self) -> list[causes.KnownCause]:
        if not self.shown.causes:
            return []
        since = self.at - self.shown.causes * DAY
        return causes.known(self.state.db, self.shown.project, since, self.state.pos, limit=_MEETINGS_READ)

    def causes_block(self, room: int) -> str:
        return cause_blocks.summary(self._causes, room)

    def notes_block(self, room: int) -> str:
        text = _lines_within([note_blocks.line(note, self.remarks) for note in self.notes], room)
        return text and f"## NOTES (others are recalled when they bear on the work)\n{text}"

    def _skills_block(self, room: int) -> str:
        text = _lines_within(self._skill_lines, room)
        return text and f"## SKILLS (read one with `skill_read` before such work; it also lists the older ones)\n{text}"

    @cached_property
    def _skill_lines(self) -> list[str]:
        if not self.skills:
            return []
        from lorelog.agent.tools.skill_read import lines  # it loads YAML, and the hook must start quickly

        return lines(self.skills)

    def _file_block(self, entries: Sequence[Entry], target: Target, limit: int, room: int) -> str:
        usage = Usage(len(memory_file.render(entries)), limit)
        offered = [entry.text + self.remarks.get(entry.id, "") for entry in entries if not entry.held]
        fitting = bisect(list(accumulate(map(len, offered))), room)
        text = memory_file.DELIMITER.join(offered[:fitting])
        if rest := len(offered) - fitting:
            text += f"\n[{rest} more did not fit here; the `memory` tool lists them.]"
        return f"## {_TITLES[target]} [{usage.percent}% — {usage}]\n{text}" if text else ""


def _lines_within(lines: list[str], room: int) -> str:
    return "\n".join(lines[: bisect(list(accumulate(map(len, lines))), room)])


@contextmanager
def _view(writer: Writer, lists_skills: bool = False) -> Iterator[_View]:
    with writer.read() as state:
        if view := _frozen(state, writer.session_id):
            yield view
            return
        lacks_room = any(map(waits_only_for_room, state.all(Proposal)))
    if writer.session_id:
        with fail_open(writer.home, "system_prompt"):  # a store that cannot be written still has its memory to show
            writer.refresh(Scope(TARGETS, TARGETS))
            if lacks_room:
                from lorelog.review.room import keep_as_notes

                keep_as_notes(writer)
            writer.commit_routine(partial(_show, writer, lists_skills=lists_skills))
    with writer.read(None if writer.session_id else Scope(TARGETS, TARGETS)) as state:
        frozen = _frozen(state, writer.session_id)
        yield frozen or _View(state, _choose(writer, state, writer.context(), lists_skills), writer.clock())


def _show(writer: Writer, state: State, context: Context, lists_skills: bool) -> list[NewEvent]:
    return (
        []
        if _frozen(state, context.session)
        else [NewEvent("session.shown", _choose(writer, state, context, lists_skills))]
    )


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


def _frozen(state: State, session: str) -> _View | None:
    """What the session was shown, unless that no longer stands. An erasure needs no check: it rewrites the past."""
    if not (shown := reviews.last_mark(state.db, session, "session.shown")):
        return None
    view = _View(State(state.db, shown.pos), cast(Shown, shown.body()), shown.at)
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
