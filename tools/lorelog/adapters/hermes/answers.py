"""Hermes's `memory` and `session_search` tools. An empty answer leaves the call to Hermes."""

from typing import Any

import tools.write_approval as write_approval

from lorelog.adapters.hermes import host, results
from lorelog.adapters.hermes.turns import hidden_by_hermes, memory_is_on
from lorelog.agent.session import Session
from lorelog.agent.tool import Result
from lorelog.agent.tools import memory as memory_tool
from lorelog.agent.tools import search as search_tool
from lorelog.fail_open import STORE_FAILURES
from lorelog_eventlog.error import Error

_WITHOUT_MEMORY = ("cron", "subagent", "curator")
_MOST_REFUSALS = 3


def memory(session: Session, turn_id: str, args: dict[str, Any]) -> Result:
    turn = host.turn(turn_id)
    if turn.platform in _WITHOUT_MEMORY or not memory_is_on():  # Hermes's own tool then says so
        return {}
    call = _known(args, memory_tool.TOOL.schema) | {"target": args.get("target") or "memory"}
    parsed = memory_tool.TOOL.parse(call)
    if parsed.action in ("list", "search") and not parsed.operations:
        found = session.call("memory", call)
        return {key: found[key] for key in ("ok", "message")}
    steps = parsed.operations or (parsed,)
    detail = "\n".join(f"{step.action}: {' -> '.join(filter(None, [step.old_text, step.content]))}" for step in steps)
    result = writer(session, turn_id, write_approval.MEMORY, f"change {parsed.target}", detail).call("memory", call)
    turn.memory_refusals = 0 if result["ok"] else turn.memory_refusals + 1
    if turn.memory_refusals > _MOST_REFUSALS:
        raise Error("gave-up", "Memory has refused too many writes this turn.", "Leave it, and answer the user.")
    if not result["ok"]:
        return {key: result[key] for key in ("ok", "code", "message")}
    done = "User profile updated" if parsed.target == "user" else "Memory updated"
    answer = results.written(result, f"{done} with a note" if result["notes"] else done)
    in_files = {step.content.strip() for step in steps} & {entry["text"] for entry in result.get("entries", ())}
    if hidden := ", ".join(filter(None, map(hidden_by_hermes, sorted(in_files)))):
        answer["warning"] = (
            f"Hermes's own scanner ({hidden}) will hide this entry from Hermes's prompts. "
            "Replace it with other wording if you need to see it in later sessions."
        )
    return answer | {"target": parsed.target} | ({"usage": result["usage"]} if "usage" in result else {})


def search(session: Session, _turn_id: str, args: dict[str, Any]) -> Result:
    """Hermes's own search serves another profile, and stands in while ours is off or failing."""
    if args.get("profile") or "/" in str(args.get("session_id")):
        return {}
    result = session.call("session_search", _known(args, search_tool.TOOL.schema))
    if result.get("code") in (*STORE_FAILURES, "failed", "unknown-tool"):
        return {}
    answer = {key: result[key] for key in ("ok", "message")}
    return answer | {"note": "Give a seq as around_message_id."} if result.get("count") else answer


def writer(session: Session, turn_id: str, subsystem: str, summary: str = "", detail: str = "") -> Session:
    """The session to write with, once Hermes's `write_approval` has had its say. It may ask the user."""
    if session.review_id and not session.writer.settings.review.enabled:
        raise Error("forbidden", "The user has switched the review's writes off.", "Save nothing.")
    gate = write_approval.evaluate_gate(subsystem, inline_summary=summary, inline_detail=detail)
    if gate.blocked:
        raise Error("forbidden", gate.message)
    gated = host.session(session.id, turn_id, staged=not gate.allow)
    assert gated is not None
    return gated


def _known(args: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Hermes ignores an argument that is unknown or left empty."""
    return {key: value for key, value in args.items() if key in schema["properties"] and value not in ("", None)}
