"""Hermes's hooks and middleware. Whenever the child has no answer, the turn goes on without it."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

import hermes_cli

from . import asking, commands, engine, private
from .asking import ask
from .link import NAME
from .relay import Json
from .services import is_on, memory_is_on

_WRITES = ("memory", "skill_manage")
_ANSWERED = (*_WRITES, "session_search", "skill_view")  # Hermes's own tools, which the child answers
_NO_ANSWER = json.dumps({"success": False, "error": "lorelog did not answer. Carry on without it."})
_SUMMARY = "[CONTEXT COMPACTION"
_LOADING = 5  # seconds that Hermes's start waits for the child

_running: ContextVar[object] = ContextVar("running", default=None)
_offered: set[str] = set()


def register(ctx: Any) -> None:
    ctx.register_hook("pre_llm_call", partial(begin, ctx))
    ctx.register_middleware("llm_execution", ask_model)
    ctx.register_hook("on_session_end", end)  # which, despite its name, follows every turn
    ctx.register_hook("on_session_finalize", end)
    ctx.register_hook("pre_tool_call", guard)
    ctx.register_middleware("tool_execution", execute)
    commands.register(ctx)
    engine.register(ctx)
    _offered.clear()
    _offer_tools(ctx)


def begin(
    ctx: Any,
    *,
    session_id: str = "",
    turn_id: str = "",
    user_message: object = "",
    conversation_history: Sequence[Json] = (),
    platform: str = "",
    **_: object,
) -> Any:
    """What to append to the user's message."""
    asking.about_turn(turn_id)["platform"] = platform
    _offer_tools(ctx)
    summaries, seen = _summaries(conversation_history), _memo(session_id).get("summaries", set())
    answer = ask(
        "begin",
        session_id,
        turn_id,
        request=user_message if isinstance(user_message, str) else None,
        compacted=bool(summaries - seen),
        staged=is_on("memory", "write_approval"),
    )
    if answer is not None:
        _memo(session_id)["summaries"] = summaries | seen
    # Hermes's index of skills ignores the files' times, so the next session would list one that has been undone.
    private.clear_index()
    return answer or None


def ask_model(
    *, request: Json, next_call: Callable[[Any], Any], session_id: str = "", turn_id: str = "", **_: object
) -> Any:
    """The child is sent only the parts that it edits. If it has no answer, its last for the same parts stands."""
    messages = request.get("messages") or []
    opening = [first for first in messages[:1] if first.get("role") in ("system", "developer")]
    head = {key: request[key] for key in ("system", "instructions", "tools", "toolConfig") if request.get(key)}
    head["messages"], memo = opening, _memo(session_id)
    edited = ask("request", session_id, turn_id, head=head, memory_is_on=memory_is_on())
    if edited is not None:
        memo["head"], memo["edited"] = head, edited
    elif memo.get("head") == head and asking.relay():
        edited = memo["edited"]
    if edited and "messages" in edited:
        edited = edited | {"messages": [*edited["messages"], *messages[len(opening) :]]}
    return next_call(request | (edited or {}))


def end(*, session_id: str | None = None, turn_id: str = "", **_: object) -> None:
    if session_id:
        ask("end", session_id, turn_id, version=_version(), lost=private.lost())
        private.clear_index()


def guard(*, tool_name: str = "", args: object = None, session_id: str = "", turn_id: str = "", **_: object) -> object:
    """Nothing may be raised here, since Hermes would block the tool."""
    reason = ask("before_tool", session_id, turn_id, name=tool_name, arguments=args)
    return {"action": "block", "message": reason} if reason else None


def execute(
    *,
    tool_name: str,
    args: Json,
    next_call: Callable[[Any], Any],
    session_id: str = "",
    turn_id: str = "",
    tool_call_id: str = "",
    **_: object,
) -> Any:
    """A call that was blocked never gets here. One that runs in parallel gets here twice, nested."""
    call = session_id, tool_name, tool_call_id
    if _running.get() == call or not asking.relay():
        return next_call(args)
    if tool_name in _ANSWERED:
        answer = _call_tool(tool_name, args, session_id, turn_id)
        if answer is None and tool_name in _WRITES:  # Hermes's own tool would write outside our rules
            return _NO_ANSWER
        if answer:
            return answer
    token = _running.set(call)
    try:
        result = next_call(args)
    finally:
        _running.reset(token)
    if not tool_call_id:
        return result
    text = result if isinstance(result, str) else ""
    return ask("after_tool", session_id, turn_id, name=tool_name, arguments=args, result=text) or result


def _call_tool(name: str, args: object, session_id: str, turn_id: str = "") -> Any:
    return ask("tool", session_id, turn_id, name=name, arguments=args)


def _offer_tools(ctx: Any) -> None:
    """Those of our tools that Hermes has no twin of."""
    if (relay := asking.relay()) and relay.ready(_LOADING):
        for tool in relay.hello["tools"]:
            if (name := tool["name"]) not in _offered:
                _offered.add(name)
                ctx.register_tool(name, NAME, tool, partial(_run, name), partial(_is_offered, name))


def _is_offered(name: str) -> bool:
    return name in (ask("offered") or ())


def _run(name: str, args: object, session_id: str = "", **_: object) -> str:
    return str(_call_tool(name, args, session_id) or _NO_ANSWER)


def _summaries(history: Sequence[Json]) -> set[int]:
    """Hermes's own compressor fires no hook, but it leaves a summary."""
    return {
        hash(str(content))
        for message in history
        if (content := message.get("content"))
        if message.get("_compressed_summary") or (isinstance(content, str) and content.startswith(_SUMMARY))
    }


@lru_cache(maxsize=256)
def _memo(session_id: str) -> Json:
    return {}


@lru_cache(maxsize=1)
def _version() -> str:
    """Later versions give a placeholder as `__version__` when they run from a checkout."""
    with suppress(Exception):
        return str(import_module("hermes_cli.version_info").get_version_info().base_version)
    return str(getattr(hermes_cli, "__version__", ""))
