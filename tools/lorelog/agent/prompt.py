"""A session's system prompt. It is frozen by logging when it was made, and reading the past from there."""

import sys
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from typing import cast

from lorelog.decide.capacity import Usage
from lorelog.decide.context import Context
from lorelog.fail_open import fail_open
from lorelog.files.survey import Scope
from lorelog.text.injected import fence
from lorelog.writer import Writer
from lorelog_eventlog.events.base import NewEvent, same
from lorelog_eventlog.events.memory import TARGETS, Entry, Target
from lorelog_eventlog.events.reviews import Shown
from lorelog_projections import changes, history, memory_file, reviews
from lorelog_projections.state import State

_TITLES: dict[Target, str] = {"memory": "MEMORY (your personal notes)", "user": "USER PROFILE (who the user is)"}
_GUIDANCE = {
    "notes": "These are notes kept from earlier sessions. They may be out of date, and what the user says now comes "
    "first. They stay as they are for this session; what is saved meanwhile appears in the next.",
    "memory": "Save with the `memory` tool only what will change how you work later: above all the user's "
    "corrections and preferences, then lasting facts about the environment. Keep each entry short, in the language "
    "of the conversation, and free of secrets and of passing state. Replace an outdated entry rather than adding its "
    "opposite, and shorten or merge entries when space runs low.",
    "skills": "After work that took many steps, a detour or a correction, save the procedure that worked with "
    "`skill_learn`. Improve a skill that exists rather than making a second.",
}


def system_prompt(writer: Writer, max_chars: int | None = None) -> str:
    with writer.read() as state:
        if (text := _frozen(state, writer.session_id, max_chars)) is not None:
            return text
    if writer.session_id:
        with fail_open(writer.home, "system_prompt"):  # a store that cannot be written still has its memory to show
            writer.refresh(Scope(TARGETS, TARGETS))
            writer.commit_routine(_show)
    with writer.read(None if writer.session_id else Scope(TARGETS, TARGETS)) as state:
        text = _frozen(state, writer.session_id, max_chars)
        return _render(state, _shape(writer.context()), max_chars) if text is None else text


def _show(state: State, context: Context) -> list[NewEvent]:
    return [NewEvent("session.shown", _shape(context))] if _frozen(state, context.session) is None else []


def _shape(context: Context) -> Shown:
    agent, memory = context.settings.agent, context.settings.memory
    topics = {"notes": True, "memory": agent.memory_tool, "skills": agent.skill_tool}
    return Shown(
        memory_limit=memory.memory_char_limit,
        user_limit=memory.user_char_limit,
        guidance=tuple(topic for topic, wanted in topics.items() if wanted and agent.guidance),
        project=context.project,
    )


def _frozen(state: State, session: str, max_chars: int | None = None) -> str | None:
    """What the session was shown, unless that no longer stands. An erasure needs no check: it rewrites the past."""
    if not (shown := reviews.last_mark(state.db, session, "session.shown")):
        return None
    then = State(state.db, shown.pos)
    if changes.latest(state.db, "change.undone") > shown.pos and any(
        _was_undone(state, entry, shown.pos) for entry in then.all(Entry) if not entry.held
    ):
        return None
    return _render(then, cast(Shown, shown.body()), max_chars)


def _was_undone(state: State, entry: Entry, since: int) -> bool:
    if same(entry, state.get(entry.id)):
        return False
    later = history.touching(state.db, entry.id, since, state.pos)
    undos = [history.load(state.db, change, state.pos) for change in later if changes.is_undo(state.db, change)]
    return any(entry.change in undo.undoes or any(same(s.before, entry) for s in undo.steps) for undo in undos)


def _render(state: State, shown: Shown, max_chars: int | None) -> str:
    """If it must be cut, each memory keeps the whole entries that fit within one size, as large as can be."""
    memories = {target: state.entries(target) for target in TARGETS}

    def within(room: int) -> str:
        limits: dict[Target, int] = {"memory": shown.memory_limit, "user": shown.user_limit}
        blocks = [_block(memories[target], target, limit, room) for target, limit in limits.items()]
        guidance = [_GUIDANCE[topic] for topic in shown.guidance if topic != "notes" or any(blocks)]
        text = "\n\n".join(filter(None, [*blocks, *guidance]))
        return fence("memory", text) if text else ""

    whole = within(sys.maxsize)
    if max_chars is None or len(whole) <= max_chars:
        return whole
    return within(bisect(range(1, max_chars), max_chars, key=lambda room: len(within(room))))


def _block(entries: Sequence[Entry], target: Target, limit: int, room: int) -> str:
    usage = Usage(len(memory_file.render(entries)), limit)
    offered = [entry for entry in entries if not entry.held]
    fitting = bisect(list(accumulate(len(entry.text) for entry in offered)), room)
    text = memory_file.render(offered[:fitting])
    if rest := len(offered) - fitting:
        text += f"\n[{rest} more did not fit here; the `memory` tool lists them.]"
    return f"## {_TITLES[target]} [{usage.percent}% — {usage}]\n{text}" if text else ""
