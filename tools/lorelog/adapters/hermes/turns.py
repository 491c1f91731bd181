"""The start and end of a turn, and each request to the model."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import tools.write_approval as write_approval
from agent.context_compressor import COMPRESSED_SUMMARY_METADATA_KEY, SUMMARY_PREFIX
from agent.prompt_builder import clear_skills_system_prompt_cache
from tools.threat_patterns import scan_for_threats

from lorelog.adapters.hermes import host, notes, prompt
from lorelog.agent.session import Session


def begin(
    *,
    session_id: str,
    turn_id: str = "",
    user_message: object = "",
    conversation_history: Sequence[dict[str, Any]] = (),
    platform: str = "",
    **_: object,
) -> str | None:
    """What to append to the user's message. Hermes keeps that in the history, so each lesson is given once."""
    host.turn(turn_id).platform = platform
    session = host.session(session_id, turn_id, staged=write_approval.write_approval_enabled(write_approval.MEMORY))
    if session is None or session.review_id:
        return None
    _take_in_files(session)
    if session.kind != "scheduled":  # Hermes gives its jobs no memory
        session.system_prompt()  # Hermes renders its own; this logs which entries the session was shown
    _notice_compaction(session, conversation_history)
    if not isinstance(user_message, str):  # Hermes appends nothing to a message with pictures
        return None
    learned = session.learning_record()
    return "\n\n".join(filter(None, [learned.row if learned else "", session.unseen_context(user_message)])) or None


def ask_model(
    *, request: dict[str, Any], next_call: Callable[[Any], Any], session_id: str = "", turn_id: str = "", **_: object
) -> Any:
    if session := host.session(session_id, turn_id):
        _record(session)
        with session.fail_open("hermes request"):
            request = prompt.edited(request, partial(prompt.corrected, session, hidden_by_hermes))
            if session.kind != "scheduled" and memory_is_on():
                # Hermes shows the files to a person's session, but not to a subagent.
                request = notes.with_prompt(request, session.supplement(with_files=session.kind == "subagent"))
                request = notes.with_tool(request, session)
    return next_call(request)


def end(*, session_id: str | None = None, turn_id: str = "", **_: object) -> None:
    """No review is queued: Hermes runs its own."""
    if session_id and (session := host.session(session_id, turn_id)):
        _record(session)
        _take_in_files(session)


def memory_is_on() -> bool:
    enabled = host.setting("memory", "memory_enabled") or host.setting("memory", "user_profile_enabled")
    return bool(enabled) and os.environ.get("HERMES_IGNORE_RULES") != "1"


def hidden_by_hermes(text: str) -> str:
    """What Hermes's scanner holds against an entry as it loads it, or ""."""
    return ", ".join(scan_for_threats(text, scope="strict"))


def _record(session: Session) -> None:
    if not session.review_id:
        with session.fail_open("hermes transcript"):
            host.record(session)


def _take_in_files(session: Session) -> None:
    """/memory approve, `hermes journey`, the curator and the file tools all write without a hook."""
    with session.fail_open("hermes files"):
        session.writer.refresh()
    # Hermes's index of skills ignores the files' times, so the next session would list one that has been undone.
    clear_skills_system_prompt_cache()


def _notice_compaction(session: Session, history: Sequence[dict[str, Any]]) -> None:
    """Hermes's own compressor fires no hook, but it leaves a summary."""
    for message in history:
        content = message.get("content")
        if message.get(COMPRESSED_SUMMARY_METADATA_KEY) or (
            isinstance(content, str) and content.startswith(SUMMARY_PREFIX)
        ):
            seen, summary = _summaries_seen(session.id), hash(str(content))
            if summary not in seen:
                seen.add(summary)
                session.compacted()


@lru_cache(maxsize=1024)
def _summaries_seen(session_id: str) -> set[int]:
    return set()
