"""Every tool call: the guard before it, our answer in place of Hermes's, and its outcome afterwards."""

import json
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

import tools.write_approval as write_approval

from lorelog.adapters.hermes import answers, host, results, skills
from lorelog.adapters.hermes.link import NAME
from lorelog.agent.session import Session
from lorelog.agent.tools import attempt, doctor, log, recipe

_ANSWERS = {
    "memory": answers.memory,
    "session_search": answers.search,
    "skill_manage": skills.manage,
    "skill_view": skills.view,
}
_running: ContextVar[object] = ContextVar("running", default=None)


def guard(*, tool_name: str, args: object, session_id: str = "", turn_id: str = "", **_: object) -> object:
    session = host.session(session_id, turn_id)
    reason = session and not session.review_id and session.before_tool(tool_name, args)
    return {"action": "block", "message": reason} if reason else None


def execute(
    *,
    tool_name: str,
    args: dict[str, Any],
    next_call: Callable[[Any], Any],
    session_id: str = "",
    turn_id: str = "",
    tool_call_id: str = "",
    **_: object,
) -> Any:
    """A call that was blocked never gets here. One that runs in parallel gets here twice, nested."""
    call = session_id, tool_name, tool_call_id
    if _running.get() == call or (session := host.session(session_id, turn_id)) is None:
        return next_call(args)
    # Nothing may be raised, or Hermes would run its own tool, outside our rules.
    if tool_name in _ANSWERS and (answer := attempt(session, partial(_ANSWERS[tool_name], session, turn_id, args))):
        return results.for_hermes(answer)
    token = _running.set(call)
    try:
        result = next_call(args)
    finally:
        _running.reset(token)
    if session.review_id or not tool_call_id or results.never_ran(result):
        return result
    error = results.error_of(result)
    session.after_tool(tool_name, args, error)
    return result if error is None else results.with_advice(result, session.unseen_context())


def register_tools(ctx: Any) -> None:
    """Those of our tools that Hermes has no twin of."""
    for tool in (recipe.TOOL, log.TOOL, doctor.TOOL):
        schema = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
        ctx.register_tool(tool.name, NAME, schema, partial(_run, tool.name), partial(_is_offered, tool.name))


def _is_offered(name: str) -> bool:
    session = host.session("")
    return session is not None and any(tool.name == name for tool in session.tools())


def _run(name: str, args: object, session_id: str = "", **_: object) -> str:
    staged = any(map(write_approval.write_approval_enabled, (write_approval.MEMORY, write_approval.SKILLS)))
    session: Session | None = host.session(session_id, staged=staged)
    if session is None:
        return json.dumps({"success": False, "error": "lorelog is not attached to this profile."})
    answer = session.call(name, args)
    return results.for_hermes({key: answer[key] for key in ("ok", "message")})
