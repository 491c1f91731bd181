"""One message of a conversation, as adapters hand it in."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, Protocol

import attrs

from lorelog_eventlog.error import Error

HOW_TO_PASS = "Pass a list of lorelog.Message, or of OpenAI's or Anthropic's messages. Nothing was recorded."


@attrs.frozen
class Message:
    """Each `tool` message is one step. One with an `id` is recorded once; one without is always appended.

    A step's `text` is the tool's output. Give its `arguments` and whether it `failed` too, so that `lorelog learn`
    can tell what went wrong and what then worked. A `failed` of None says that the call was refused or interrupted.
    """

    role: Literal["user", "assistant", "tool"]
    text: str
    time: datetime | float | None = None  # a number is seconds since 1970
    tool: str | None = None
    id: str | None = None
    arguments: Any = None
    failed: bool | None = False


class SdkObject(Protocol):
    def model_dump(self) -> Mapping[str, Any]: ...


ChatMessage = Message | Mapping[str, Any] | SdkObject


def as_list(messages: Iterable[ChatMessage]) -> list[Any]:
    is_single = isinstance(messages, str | bytes | Mapping) or hasattr(messages, "model_dump")
    if is_single or not isinstance(messages, Iterable):
        raise Error("bad-argument", f"`messages` must be a list, not {type(messages).__name__}.", HOW_TO_PASS)
    return list(messages)
