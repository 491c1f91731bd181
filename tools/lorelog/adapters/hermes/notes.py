"""Adds notes to each of Hermes's requests: to its system prompt, and to the schema of its `memory` tool."""

import re
from typing import Any

from lorelog.agent.session import Session
from lorelog.agent.tools import memory as memory_tool

_IF_FULL = re.compile(r"IF FULL: .*")
_KEPT = "IF FULL: an add is kept as a note."
_NOTES = (
    "NOTES: target 'project' keeps what holds only for the project that you work in. It has no size limit, and its "
    "notes are recalled when they bear on a request. Action 'search' finds more. Write dates in full."
)
_FROM_OURS = ("action", "target", "query", "expires")


def with_prompt(request: dict[str, Any], text: str) -> dict[str, Any]:
    """With text after the system prompt, in the chat, Responses, Anthropic or Bedrock format."""
    if not text:
        return request
    for key in ("system", "instructions"):
        if request.get(key):
            return request | {key: _appended(request[key], text)}
    first, *rest = request.get("messages") or [{}]
    if first.get("role") not in ("system", "developer"):
        return request
    return request | {"messages": [first | {"content": _appended(first["content"], text)}, *rest]}


def with_tool(request: dict[str, Any], session: Session) -> dict[str, Any]:
    keeps = session.writer.settings.notes.keep_overflow
    return request | {key: _extended(request[key], keeps) for key in ("tools", "toolConfig") if request.get(key)}


def _appended(prompt: Any, text: str) -> Any:
    """The last text part takes it, so that a mark for the provider's cache still covers it."""
    if isinstance(prompt, str):
        return f"{prompt}\n\n{text}"
    last = max(index for index, part in enumerate(prompt) if "text" in part)
    return [*prompt[:last], prompt[last] | {"text": _appended(prompt[last]["text"], text)}, *prompt[last + 1 :]]


def _extended(value: Any, keeps_overflow: bool) -> Any:
    """Each format wraps a tool in its own way, so the one named memory is looked for at any depth."""
    if isinstance(value, list):
        return [_extended(part, keeps_overflow) for part in value]
    if not isinstance(value, dict):
        return value
    if "name" not in value:
        return {key: _extended(part, keeps_overflow) for key, part in value.items()}
    if value["name"] != "memory":
        return value
    described = _IF_FULL.sub(_KEPT, value["description"]) if keeps_overflow else value["description"]
    return {key: _with_arguments(part) for key, part in value.items()} | {"description": f"{described}\n\n{_NOTES}"}


def _with_arguments(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    if "properties" not in schema:
        return {key: _with_arguments(part) for key, part in schema.items()}
    theirs, ours = schema["properties"], memory_tool.TOOL.schema["properties"]
    added = {name: theirs.get(name, {}) | ours[name] for name in _FROM_OURS}
    # One version of Hermes describes `replace`, and another `patch`.
    added["action"] |= {"enum": [*theirs.get("action", {}).get("enum", ()), "list", "search"]}
    return schema | {"properties": theirs | added}
