"""Hermes's `memory` and `session_search` tools. An empty answer leaves the call to Hermes."""

from functools import lru_cache
from typing import Any

import attrs

from lorelog.adapters.hermes import results
from lorelog.adapters.hermes.host import Host
from lorelog.adapters.hermes.writes import with_content
from lorelog.agent.session import Session
from lorelog.agent.tool import Result, Tool
from lorelog.agent.tools import attempt
from lorelog.agent.tools import memory as memory_tool
from lorelog.agent.tools import search as search_tool
from lorelog.fail_open import STORE_FAILURES
from lorelog_eventlog.error import Error

_WITHOUT_MEMORY = ("cron", "subagent", "curator")
_MOST_REFUSALS = 3
_MOST_EXCLUDED = 20  # sessions, as in Hermes


@attrs.define
class _Refusals:
    in_a_row: int = 0


@lru_cache(maxsize=1024)
def _refusals(turn_id: str) -> _Refusals:
    return _Refusals()


def memory(host: Host, args: dict[str, Any]) -> Result:
    session, refusals = host.session, _refusals(host.turn.id)
    if host.turn.platform in _WITHOUT_MEMORY or not host.ask("memory_is_on"):  # Hermes's own tool then says so
        return {}
    call = _known(with_content(args), memory_tool.TOOL) | {"target": args.get("target") or "memory"}
    parsed = memory_tool.TOOL.parse(call)
    if parsed.action in ("list", "search") and not parsed.operations:
        found = session.call("memory", call)
        return {key: found[key] for key in ("ok", "message")}
    steps = parsed.operations or (parsed,)
    detail = "\n".join(f"{step.action}: {' -> '.join(filter(None, [step.old_text, step.content]))}" for step in steps)
    result = writer(host, "memory", f"change {parsed.target}", detail).call("memory", call)
    refusals.in_a_row = 0 if result["ok"] else refusals.in_a_row + 1
    if refusals.in_a_row > _MOST_REFUSALS:
        raise Error("gave-up", "Memory has refused too many writes this turn.", "Leave it, and answer the user.")
    if not result["ok"]:
        return {key: result[key] for key in ("ok", "code", "message")}
    done = "User profile updated" if parsed.target == "user" else "Memory updated"
    answer = results.written(result, f"{done} with a note" if result["notes"] else done)
    written = [step.content.strip() for step in steps if step.content]
    in_files = [entry["text"] for entry in result.get("entries", ()) if any(text in entry["text"] for text in written)]
    if hidden := ", ".join(filter(None, host.ask("hidden", in_files))):
        answer["warning"] = (
            f"Hermes's own scanner ({hidden}) will hide this entry from Hermes's prompts. "
            "Replace it with other wording if you need to see it in later sessions."
        )
    return answer | {"target": parsed.target} | ({"usage": result["usage"]} if "usage" in result else {})


def search(host: Host, args: dict[str, Any]) -> Result:
    """Hermes's own search serves another profile, and stands in while ours is off or failing."""
    if args.get("profile") or "/" in str(args.get("session_id")):
        return {}
    session, tool = host.session, search_tool.TOOL

    def run() -> Result:
        """Later versions of Hermes add after, before and exclude_session_ids."""
        if not tool.enabled(session.writer.settings):
            return {}
        bounds = {"since": args.get("after"), "until": args.get("before")} if args.get("query") else {}
        excluded = ids[:_MOST_EXCLUDED] if isinstance(ids := args.get("exclude_session_ids"), list) else []
        call = tool.parse(_known(bounds | args, tool))
        return {"ok": True, **search_tool.run(session, call, list(map(str, excluded)))}

    if not (result := attempt(session, run)) or result.get("code") in (*STORE_FAILURES, "failed"):
        return {}
    answer = {key: result[key] for key in ("ok", "message")}
    return answer | {"note": "Give a seq as around_message_id."} if result.get("count") else answer


def writer(host: Host, section: str, summary: str = "", detail: str = "") -> Session:
    """The session to write with, once Hermes's `write_approval` has had its say. It may ask the user."""
    if host.turn.review and not host.session.writer.settings.review.enabled:
        raise Error("forbidden", "The user has switched the review's writes off.", "Save nothing.")
    gate = host.ask("approval", section, summary, detail)
    if gate["refusal"]:
        raise Error("forbidden", gate["refusal"])
    return host.writing(gate["staged"])


def _known(args: dict[str, Any], tool: Tool[Any]) -> dict[str, Any]:
    """Hermes ignores an argument that is unknown or left empty."""
    return {key: value for key, value in args.items() if key in tool.accepted and value not in ("", None)}
