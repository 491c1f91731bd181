"""One message of a conversation, as adapters hand it in."""

from datetime import datetime
from typing import Literal

import attrs


@attrs.frozen
class Message:
    """Each `tool` message is one step. One with an `id` is recorded once; one without is always appended."""

    role: Literal["user", "assistant", "tool"]
    text: str
    time: datetime | float | None = None  # a number is seconds since 1970
    tool: str | None = None
    id: str | None = None
