"""What each hook event does. No answer ever allows a call, blocks a prompt or keeps a turn going."""

import zlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from lorelog.adapters.hook import handoff, unchecked
from lorelog.adapters.hook.conversation import MCP_SERVER, Conversation
from lorelog.core.harnesses import part
from lorelog.fail_open import fail_open
from lorelog_eventlog.error import Error

Answer = dict[str, Any]

HANDSHAKE = "LorelogHandshake"  # sent by `lorelog install`, never by a client
SERVER_CLOSED = "LorelogServerClosed"  # sent by the MCP server, if the client leaves it in the middle of a turn
# Characters of context in one answer. Past 10,000 UTF-16 units, Claude Code shows only a preview and a file's path.
MAX_CONTEXT = 9500

MEMORY_ROOM = MAX_CONTEXT - 2000  # the rest is for the lines below, the learning record and some advice
_NOTES_ROOM = 1500

# Stated as a fact, since a model may take bare instructions from a hook for an attack.
_SOURCE = (
    "<lorelog-source>\nThe user has attached lorelog, their own memory store, to this session. Blocks tagged lorelog "
    f"come from it, and the tools that they name belong to the MCP server {MCP_SERVER}.\n</lorelog-source>\n"
)
_REVISED = (
    "<lorelog-source>\nThe user's memory store has been corrected. The block below replaces the earlier "
    "lorelog-memory block, and entries that it lacks no longer hold.\n</lorelog-source>\n"
)


def answer(client: str, home: Path, payload: object, ready: Callable[[Answer], None] = lambda _: None) -> Answer:
    """`ready` is given the answer as soon as there is one, since the work that follows may outlast the hook."""
    if not isinstance(payload, dict) or not isinstance(event := payload.get("hook_event_name"), str):
        raise Error("bad-payload", "The payload has no hook_event_name.")
    if event in _HANDLERS:
        kind: type[Conversation] = part(client, "hooks").Conversation
        with fail_open(home, f"hook {event}"), closing(kind(home, payload)) as conversation:
            with fail_open(home, "hook look back"):
                conversation.look_back(event)
            ready(reply := _HANDLERS[event](conversation))
            if "ToolUse" not in event:
                _note_heard(conversation)
            if event == "SessionStart":
                _catch_up(conversation)
            return reply
    return {}


def _note_heard(conversation: Conversation) -> None:
    """The transcript's path tells which of the client's homes this is."""
    from lorelog.adapters.shared import heard

    folders = Path(conversation.text("transcript_path")).expanduser().parents
    if top := next((folder for folder in folders if folder.name == conversation.TRANSCRIPTS), None):
        heard.note(conversation.home, conversation.CLIENT, top.parent)


def _catch_up(conversation: Conversation) -> None:
    from lorelog.adapters.hook import turns

    with conversation.session.fail_open("hook SessionStart"):
        if conversation.text("source") in ("resume", "fork"):  # what came before is not to be reviewed as new
            turns.record(conversation)
        turns.start_review(conversation.session)


def _session_start(conversation: Conversation) -> Answer:
    from lorelog.adapters.hook import overflow
    from lorelog.files.skills import for_new_checkout
    from lorelog.files.survey import Scope

    session, source = conversation.session, conversation.text("source")
    if source in ("compact", "clear"):
        session.compacted()
    brings_skills = False
    with session.fail_open("hook SessionStart"):
        handoff.sweep(conversation.home)
        with session.writer.read() as state:
            brings_skills = bool(for_new_checkout(state, session.writer.context(), Scope()).skills)
        session.writer.refresh()  # a skill may have been edited by hand, or in another harness's root
    memory = session.system_prompt(MEMORY_ROOM)
    with session.fail_open("hook SessionStart"):
        _introduce(conversation, memory)
        if source in ("compact", "clear"):
            overflow.start_again(conversation)
    context = _context(conversation, memory and _SOURCE + memory)
    if brings_skills and conversation.ON_NEW_SKILLS:
        context = context or _specific(conversation)
        context["hookSpecificOutput"] |= conversation.ON_NEW_SKILLS
    if problems := session.writer.settings_problems:
        return context | {"systemMessage": f"lorelog: {problems[0].message} See `lorelog status`."}
    return context


def _subagent_start(conversation: Conversation) -> Answer:
    session = conversation.session
    memory = session.system_prompt(MEMORY_ROOM)
    with session.fail_open("hook SubagentStart"):
        _introduce(conversation, memory)
    text = "\n".join(filter(None, [memory, session.inherit(conversation.require("session_id"), _NOTES_ROOM)]))
    return _context(conversation, text and _SOURCE + text)


def _prompt(conversation: Conversation) -> Answer:
    from lorelog.adapters.hook import overflow

    session, parts = conversation.session, []
    with session.fail_open("hook UserPromptSubmit"):
        unchecked.note_prompt(conversation)
    with session.fail_open("hook UserPromptSubmit"):
        memory = session.system_prompt(MEMORY_ROOM)
        if introduction := _introduce(conversation, memory):
            parts.append(introduction + memory)
            overflow.start_again(conversation)
        else:
            parts.append(overflow.next_part(conversation, memory, MEMORY_ROOM))
    if learned := session.learning_record():
        parts.append(learned.row)
    room = max(500, MAX_CONTEXT - sum(len(text) + 1 for text in parts))
    parts.append(session.unseen_context(conversation.text("prompt"), room))
    context = _context(conversation, "\n".join(filter(None, parts)))
    return context | ({"systemMessage": learned.notice} if learned else {})


def _introduce(conversation: Conversation, memory: str) -> str:
    """Note that the conversation is given this memory. Returns the words to put before it, or "" if it has it."""
    slip, check = f"{conversation.id} memory", zlib.crc32(memory.encode())
    if not memory or (given := handoff.read(conversation.home, slip)) == check:
        return ""
    handoff.leave(conversation.home, slip, check)
    return _SOURCE if given is None else _REVISED


def _before_tool(conversation: Conversation) -> Answer:
    tool = conversation.require("tool_name")
    conversation.will_call(tool)
    with fail_open(conversation.home, "hook PreToolUse"):
        unchecked.note_call(conversation, tool)
    if reason := conversation.before_tool(tool, conversation.payload.get("tool_input")):
        return _specific(conversation, permissionDecision="deny", permissionDecisionReason=reason)
    return _advice_on_failure(conversation)


def _after_tool(conversation: Conversation) -> Answer:
    conversation.call_returned()
    return _advice_on_failure(conversation)


def _after_failure(conversation: Conversation) -> Answer:
    if not conversation.payload.get("is_interrupt"):
        conversation.report(conversation.text("error"))
    return _advice_on_failure(conversation)


def _stop(conversation: Conversation) -> Answer:
    from lorelog.adapters.hook import turns

    session = conversation.session
    with session.fail_open("hook Stop"):
        turns.end_turn(conversation)
        unchecked.take_open_turn(conversation.home, conversation.id)
    learned = session.learning_record(row=False)  # what the review learns is left for the next prompt, which has a row
    with session.fail_open("hook Stop"):
        turns.start_review(session)
    return {"systemMessage": learned.notice} if learned else {}  # context here would resume the turn


def _record(conversation: Conversation) -> Answer:
    from lorelog.adapters.hook import turns

    turns.record(conversation)
    return {}


def _session_end(conversation: Conversation) -> Answer:
    from lorelog.adapters.hook import turns

    turns.record(conversation)
    conversation.session.end()
    unchecked.take_open_turn(conversation.home, conversation.id)
    turns.start_review(conversation.session)
    return {}


def _server_closed(conversation: Conversation) -> Answer:
    from lorelog.adapters.hook import turns

    turns.record_unfinished(conversation)
    conversation.session.end()
    return {}


def _handshake(conversation: Conversation) -> Answer:
    try:
        conversation.session.writer.context()  # which reads the settings
        with conversation.session.writer.read():
            return {"store": str(conversation.home)}
    except Error as error:
        return {"error": f"{error.message} {error.hint}"}


def _advice_on_failure(conversation: Conversation) -> Answer:
    advice = conversation.session.unseen_context(max_chars=MAX_CONTEXT) if conversation.saw_failure else ""
    return _context(conversation, advice)


def _context(conversation: Conversation, text: str) -> Answer:
    return _specific(conversation, additionalContext=text) if text else {}


def _specific(conversation: Conversation, **fields: str) -> Answer:
    return {"hookSpecificOutput": {"hookEventName": conversation.text("hook_event_name"), **fields}}


_HANDLERS: dict[str, Callable[[Conversation], Answer]] = {
    "SessionStart": _session_start,
    "SubagentStart": _subagent_start,
    "UserPromptSubmit": _prompt,
    "PreToolUse": _before_tool,
    "PostToolUse": _after_tool,
    "PostToolUseFailure": _after_failure,
    "Stop": _stop,
    "SubagentStop": _record,
    "SessionEnd": _session_end,
    HANDSHAKE: _handshake,
    SERVER_CLOSED: _server_closed,
}
