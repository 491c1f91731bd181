"""What each hook event does. No answer ever allows a call, blocks a prompt or keeps a turn going."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from lorelog.adapters.hook import rollout, slips
from lorelog.adapters.hook.conversation import Conversation
from lorelog.agent.fail_open import fail_open
from lorelog_eventlog.error import Error

Answer = dict[str, Any]

HANDSHAKE = "LorelogHandshake"  # sent by `lorelog install`, never by a client
MCP_SERVER = "lorelog"

# Stated as a fact, since a model may take bare instructions from a hook for an attack.
_SOURCE = (
    "<lorelog-source>\nThe user has attached lorelog, their own memory store, to this session. Blocks tagged lorelog "
    f"come from it, and the tools that they name belong to the MCP server {MCP_SERVER}.\n</lorelog-source>\n"
)


def answer(client: str, home: Path, payload: object) -> Answer:
    if not isinstance(payload, dict) or not isinstance(event := payload.get("hook_event_name"), str):
        raise Error("bad-payload", "The payload has no hook_event_name.")
    if event in _HANDLERS:
        with fail_open(home, f"hook {event}"), closing(Conversation(client, home, payload)) as conversation:
            if client == "codex" and event not in ("SessionStart", "SubagentStop"):
                with fail_open(home, "hook rollout"):
                    rollout.settle(conversation)
            return _HANDLERS[event](conversation)
    return {}


def _session_start(conversation: Conversation) -> Answer:
    from lorelog.adapters.hook import turns

    session, source = conversation.session, conversation.text("source")
    if source in ("compact", "clear"):
        session.compacted()
    memory = session.system_prompt(fits=lambda text: conversation.fits(_SOURCE + text))
    with session.fail_open("hook SessionStart"):
        slips.sweep(conversation.home)
        if conversation.client == "codex" and source in ("resume", "fork"):
            rollout.skip(conversation)
        turns.start_review(session)
    return _context(conversation, memory and _SOURCE + memory)


def _prompt(conversation: Conversation) -> Answer:
    session = conversation.session
    learned = session.learning_record()
    row = f"{learned.row}\n" if learned and learned.row else ""
    advice = session.unseen_context(conversation.text("prompt"), fits=lambda text: conversation.fits(row + text))
    return _context(conversation, (row + advice).strip()) | ({"systemMessage": learned.notice} if learned else {})


def _before_tool(conversation: Conversation) -> Answer:
    tool = conversation.require("tool_name")
    if tool.startswith(f"mcp__{MCP_SERVER}__") and (call_id := conversation.text("tool_use_id")):
        with fail_open(conversation.home, "hook PreToolUse"):  # MCP carries the call's id, but not the session's
            slips.leave(conversation.home, call_id, [conversation.id, conversation.cwd])
    if reason := conversation.before_tool(tool, conversation.payload.get("tool_input")):
        return _specific(conversation, permissionDecision="deny", permissionDecisionReason=reason)
    return _advice_on_failure(conversation)


def _after_tool(conversation: Conversation) -> Answer:
    response = conversation.payload.get("tool_response")
    if conversation.client == "codex":
        if ending := rollout.ending_of(response):
            _report(conversation, rollout.error_of(ending))
    elif not (_has(response, "interrupted", "backgroundTaskId") or _in_background(conversation)):
        _report(conversation, None)
    return _advice_on_failure(conversation)


def _after_failure(conversation: Conversation) -> Answer:
    if not conversation.payload.get("is_interrupt"):
        _report(conversation, conversation.text("error"))
    return _advice_on_failure(conversation)


def _stop(conversation: Conversation) -> Answer:
    from lorelog.adapters.hook import turns

    turns.end_turn(conversation)
    learned = conversation.session.learning_record()
    return {"systemMessage": learned.notice} if learned else {}  # context here would resume the turn


def _record(conversation: Conversation) -> Answer:
    from lorelog.adapters.hook import turns

    turns.record(conversation)
    return {}


def _handshake(conversation: Conversation) -> Answer:
    try:
        with conversation.session.store.read():
            return {"store": str(conversation.home), "review": conversation.session.store.settings.review.enabled}
    except Error as error:
        return {"error": f"{error.message} {error.hint}"}


def _report(conversation: Conversation, error: str | None) -> None:
    tool, arguments = conversation.require("tool_name"), conversation.payload.get("tool_input")
    conversation.after_tool(tool, arguments, error, conversation.text("tool_use_id"))


def _in_background(conversation: Conversation) -> bool:
    """A command that has only been started has not succeeded."""
    return _has(conversation.payload.get("tool_input"), "run_in_background")


def _has(value: object, *fields: str) -> bool:
    return isinstance(value, dict) and any(map(value.get, fields))


def _advice_on_failure(conversation: Conversation) -> Answer:
    advice = conversation.session.unseen_context(fits=conversation.fits) if conversation.saw_failure else ""
    return _context(conversation, advice)


def _context(conversation: Conversation, text: str) -> Answer:
    return _specific(conversation, additionalContext=text) if text else {}


def _specific(conversation: Conversation, **fields: str) -> Answer:
    return {"hookSpecificOutput": {"hookEventName": conversation.text("hook_event_name"), **fields}}


_HANDLERS: dict[str, Callable[[Conversation], Answer]] = {
    "SessionStart": _session_start,
    "UserPromptSubmit": _prompt,
    "PreToolUse": _before_tool,
    "PostToolUse": _after_tool,
    "PostToolUseFailure": _after_failure,
    "Stop": _stop,
    "SubagentStop": _record,
    "SessionEnd": _record,
    HANDSHAKE: _handshake,
}
