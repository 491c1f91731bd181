"""Measures, divides and reads a history of messages in the OpenAI chat format."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lorelog.decide.message import Message
from lorelog.text.injected import fence
from lorelog_eventlog.error import Error

Chat = dict[str, Any]

BYTES_A_TOKEN = 4
_PICTURE_TOKENS = 1000
_INSTRUCTIONS = ("system", "developer")
_ROLES = (*_INSTRUCTIONS, "user", "assistant", "tool")
_PREFACE = (
    "This summary stands for the earlier part of the conversation. It is background, not a new request. "
    "Carry on with the work from where it ends."
)


class Division(NamedTuple):
    instructions: list[Chat]
    old: list[Chat]
    recent: list[Chat]


def estimate(history: Sequence[Chat]) -> int:
    """Roughly how many tokens the messages take."""
    return sum(map(_tokens, history))


def divide(history: Sequence[Chat], retain: int, most: int) -> Division:
    """Keep `retain` tokens of the end, or the last step if that is within `most`. A call stays with its results."""
    start, size, waiting = len(history), 0, set()
    for index in reversed(range(len(history))):
        message = history[index]
        size += _tokens(message)
        if size > (retain if start < len(history) else max(retain, most)):
            break
        if message["role"] == "tool":
            waiting.add(message.get("tool_call_id"))
        elif message["role"] == "assistant" and _calls(message):
            waiting.clear()
        if not waiting:
            start = index
    start = min(start, _unanswered(history))
    instructions = [message for message in history[:start] if message["role"] in _INSTRUCTIONS]
    old = [message for message in history[:start] if message["role"] not in _INSTRUCTIONS]
    return Division(instructions, old, list(history[start:]))


def stand_in(summary: str) -> Chat:
    """Fenced, so that a transcript leaves it out and a search finds only what was really said."""
    return {"role": "user", "content": fence("summary", f"{_PREFACE}\n\n{summary}")}


def unfenced(text: str) -> str:
    """An earlier summary as plain text, for the next one to build on."""
    return text.replace(f"<lorelog-summary>\n{_PREFACE}", "Earlier summary:").replace("</lorelog-summary>", "")


def messages(history: Sequence[Chat]) -> Iterator[Message]:
    tools: dict[object, str] = {}
    for message in history:
        text = _text(message)
        tools |= {identity: name for identity, name, _ in _calls(message)}
        if message["role"] == "tool":
            yield Message("tool", text, tool=tools.get(message.get("tool_call_id")))
        elif message["role"] not in _INSTRUCTIONS:
            yield Message(message["role"], text)


def spoken(message: Chat) -> str:
    """Its text, and the calls that it makes."""
    calls = (f"Calls {name} with {arguments}" for _, name, arguments in _calls(message))
    return "\n".join(filter(None, [_text(message), *calls]))


def _unanswered(history: Sequence[Chat]) -> int:
    """Where the last step starts if some of its results are still to come; otherwise the end."""
    index = len(history) - 1
    while index >= 0 and history[index]["role"] == "tool":
        index -= 1
    return index if index >= 0 and len(_calls(history[index])) > len(history) - 1 - index else len(history)


def _tokens(message: Chat) -> int:
    if not isinstance(message, dict) or message.get("role") not in _ROLES:
        hint = f"Pass chat messages: dicts with a role of {', '.join(_ROLES)}."
        raise Error("bad-argument", "The history holds something that is not a chat message.", hint)
    pictures = sum("text" not in part for part in _parts(message))
    return 4 + len(spoken(message).encode(errors="replace")) // BYTES_A_TOKEN + pictures * _PICTURE_TOKENS


def _parts(message: Chat) -> list[dict[str, Any]]:
    content = message.get("content") or []
    parts = content if isinstance(content, list) else [content]
    return [part if isinstance(part, dict) else {"text": part} for part in parts]


def _text(message: Chat) -> str:
    return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in _parts(message))


def _calls(message: Chat) -> list[tuple[object, str, object]]:
    try:
        calls = message.get("tool_calls") or ()
        return [(call.get("id"), call["function"]["name"], call["function"].get("arguments", "")) for call in calls]
    except (AttributeError, KeyError, TypeError):
        hint = 'Each is {"id": ..., "function": {"name": ..., "arguments": ...}}.'
        raise Error("bad-argument", "A message's tool_calls are not in the chat format.", hint) from None
