"""One message of a conversation, as adapters hand it in."""

from datetime import datetime
from typing import Any, Literal

import attrs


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
