"""The messages of transcripts. Each session is a chain of its own, so that it can be dropped whole."""

from typing import Any, Literal

import msgspec

from lorelog_eventlog.events.base import Body

Role = Literal["user", "assistant", "tool"]
SessionKind = Literal["human", "scheduled", "subagent"]


class InSession(Body, frozen=True, kw_only=True):
    number: int  # stands for the session, whose id is often longer than a short message

    @property
    def stream(self) -> str:
        return str(self.number)


class SessionDescribed(InSession, frozen=True, kw_only=True):
    """Comes before a session's first message, and again when more is known about it."""

    FACTS = ("number", "id", "kind")

    id: str
    kind: SessionKind = "human"
    project: str = ""
    source: str = ""


class MessageRecorded(InSession, frozen=True, kw_only=True):
    FACTS = ("number", "seq", "role", "time", "id", "failed")

    seq: int
    role: Role
    time: int | None = None  # milliseconds since 1970, if it was not said when it was recorded
    id: str = ""
    tool: str = ""
    text: str = ""
    arguments: str = ""  # of a tool's call, as a JSON object; "" if they are not known
    failed: bool | None = False  # None if the call never ran to its end

    @property
    def call(self) -> dict[str, Any] | None:
        try:
            return msgspec.json.decode(self.arguments, type=dict[str, Any]) if self.arguments else None
        except msgspec.DecodeError:  # an erasure has cut through them
            return {"input": self.arguments}

    @property
    def whole(self) -> str:
        """What is searched and shown: a call's arguments come before its output."""
        return f"{as_text(self.call)}\n{self.text}".strip() if self.arguments else self.text


def as_text(value: object) -> str:
    """JSON as lines of `name: value`, since escapes would glue words together and hide Chinese."""
    if isinstance(value, dict):
        return "\n".join(f"{name}: {as_text(part)}" for name, part in value.items() if part not in (None, ""))
    return " ".join(map(as_text, value)) if isinstance(value, list) else "" if value is None else str(value)


class SessionForgotten(Body, frozen=True, kw_only=True):
    """Outlives the session's chain, and keeps its messages from being recorded again."""

    FACTS = ("number", "id", "messages", "until")

    number: int
    id: str
    messages: int  # so that no seq is used twice
    until: int | None = None  # an expired session may go on with messages later than this


DESCRIBED, RECORDED, FORGOTTEN = "session.described", "message.recorded", "session.forgotten"
KINDS: dict[str, type[Body]] = {DESCRIBED: SessionDescribed, RECORDED: MessageRecorded, FORGOTTEN: SessionForgotten}
