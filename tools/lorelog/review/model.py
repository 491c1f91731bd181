"""A model is any callable from a request to text."""

from collections.abc import Awaitable, Callable
from typing import Any, Self

import attrs

from lorelog.text.checks import brief
from lorelog_eventlog.error import Error


@attrs.frozen
class Request:
    """One call without tools. `str()` gives the whole text, for a model that takes a single prompt."""

    system: str
    prompt: str
    max_tokens: int
    timeout: float  # seconds; keeping to it is the model's job
    purpose: str = "review"  # or "sort" or "merge"
    session: str = ""  # for a host that routes each session to its own model
    schema: dict[str, Any] | None = attrs.field(default=None, hash=False)  # of the JSON asked for; it may be ignored
    examples: tuple[tuple[str, str], ...] = ()  # prompts with their answers, for a small model; they may be ignored

    def __str__(self) -> str:
        return f"{self.system}\n\n{self.prompt}"


class Answer(str):
    """Text from a model that knows how many tokens the call took, in and out. For plain text they are estimated."""

    tokens: int

    def __new__(cls, text: str, tokens: int = 0) -> Self:
        answer = super().__new__(cls, text)
        answer.tokens = tokens
        return answer


Model = Callable[[Request], str]  # raises if it has no answer, or only one that was cut off
AsyncModel = Callable[[Request], Awaitable[str]]


def cut_off() -> Error:
    return Error("bad-reply", "The reply was cut off.", "Raise the model's limit on output tokens.")


def name_of(model: object) -> str:
    return brief(str(getattr(model, "name", "") or getattr(model, "__name__", type(model).__name__)))
