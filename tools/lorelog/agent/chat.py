"""Reads the messages of OpenAI's Chat Completions and Responses, and of Anthropic's Messages."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from lorelog.decide.message import HOW_TO_PASS, ChatMessage, Message
from lorelog.importers.translation import MALFORMED, Record, Translator, text_of
from lorelog.text.injected import without_injected
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.messages import as_text

_PART_TYPES = "text|image|screenshot|audio|file|document"
_NOT_OUTPUT = ("id", "type", "status", "encrypted_content", "result")  # a hosted call's `result` is an image


def translate(messages: Iterable[ChatMessage]) -> list[Message]:
    """A call and its result become one step. System text, reasoning and images are left out."""
    translator, found = _Chat(), list[Message]()
    for place, message in enumerate(messages):
        try:
            found += [message] if isinstance(message, Message) else translator.feed(_plain(message))
        except MALFORMED:
            what = (
                f"messages[{place}], a {type(message).__name__}, is not a chat message with a known role and content."
            )
            raise Error("bad-argument", what, HOW_TO_PASS) from None
    return found


class _Chat(Translator):
    def feed(self, record: Record) -> list[Message]:
        match record:
            case {"role": "system" | "developer"}:
                return []
            case {"role": "tool" | "function", "content": output}:
                return self._result(record.get("tool_call_id", record.get("name")), output, record)
            case {"role": "user", "content": content}:
                return self._parts("user", content)
            case {"role": "assistant"} if record.keys() & {"content", "tool_calls", "function_call"}:
                said = self._parts("assistant", record.get("content") or record.get("refusal") or "")
                for call in record.get("tool_calls") or ():
                    body = call.get("function") or call["custom"]
                    self._call(call.get("id"), body["name"], body.get("arguments", body.get("input")))
                if old_style := record.get("function_call"):
                    self._call(old_style["name"], old_style["name"], old_style.get("arguments"))
                return said
            case {"type": "reasoning"}:
                return []
            case {"type": str(kind)} if not record.keys() & {"role", "text", "content"}:
                return self._item(kind, record)
        raise ValueError

    def _parts(self, role: str, content: object) -> list[Message]:
        if not isinstance(content, str | list):
            raise ValueError
        found, texts = list[Message](), list[str]()

        def end_text() -> None:
            if text := without_injected("\n".join(filter(None, texts))).strip():
                found.append(Message("user" if role == "user" else "assistant", text))
            texts.clear()

        for given in [content] if isinstance(content, str) else content:
            part: Record = {"text": given} if isinstance(given, str) else given
            kind = part.get("type", "text")
            if kind.endswith("tool_use"):
                self._call(part["id"], _on_server(part["name"], part.get("server_name")), part.get("input"))
            elif kind.endswith("tool_result"):
                end_text()
                output = part.get("content") if kind in ("tool_result", "mcp_tool_result") else _words(part["content"])
                found += self._result(part["tool_use_id"], output, {"is_error": bool(part.get("is_error"))})
            else:
                texts.append(part["refusal"] if kind == "refusal" else text_of(part))
        end_text()
        return found

    def _item(self, kind: str, item: Record) -> list[Message]:
        """One of the Responses API."""
        if kind.endswith("_call_output"):
            return self._result(item.get("call_id"), item.get("output"), item)
        if kind.endswith("_call"):
            name = _on_server(item.get("name") or kind.removesuffix("_call"), item.get("server_label"))
            arguments = item.get("arguments", item.get("input", item.get("action")))
            self._call(item.get("call_id"), name, arguments)
            if not item.get("call_id"):  # the provider ran it, and what it fetched must count as outside content
                return self._result(item.get("call_id"), _words(item), {})
        return []

    def _result(self, call_id: object, output: object, about: Record) -> list[Message]:
        """OpenAI's formats do not say whether a call failed, unless the caller adds `is_error`."""
        text = _output_text(output)
        failed = None if about.get("is_error") is None or "<lorelog-rule>" in text else bool(about["is_error"])
        (step,) = self._step(call_id, text, failed, None, "", about.get("name") or "unknown")
        return [Message("tool", step.text, tool=step.tool, arguments=step.arguments, failed=failed)]


def _on_server(tool: str, server: object) -> str:
    """An MCP server's `read_file` must not pass for a local tool."""
    return f"mcp__{server}__{tool}" if server else tool


def _output_text(output: object) -> str:
    """A tool may answer with content parts, or with any data."""
    if isinstance(output, list):
        return "\n".join(filter(None, map(_output_text, output)))
    is_part = isinstance(output, dict) and re.search(_PART_TYPES, str(output.get("type")))
    return text_of(output) if is_part else as_text(output)


def _words(value: object) -> str:
    parts = value if isinstance(value, list) else [value]
    kept = [{k: v for k, v in p.items() if k not in _NOT_OUTPUT} if isinstance(p, dict) else p for p in parts]
    return "\n".join(map(as_text, kept))


def _plain(value: Any) -> Any:
    """SDK objects may also lie inside a dict, as when a reply's `content` is passed on."""
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    if isinstance(value, Mapping):
        return {name: _plain(part) for name, part in value.items()}
    return [_plain(part) for part in value] if isinstance(value, list | tuple) else value
