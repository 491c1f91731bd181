"""An agent tool, defined once for every harness: its schema and its validation come from one attrs class."""

import json
import typing
from collections.abc import Callable, Mapping
from types import NoneType, UnionType
from typing import Any, Generic, Literal, TypeVar, cast

import attrs

from lorelog.agent.caller import Caller
from lorelog.core.boundary import structure, without_nulls
from lorelog.core.settings import Settings
from lorelog_eventlog.error import Error

A = TypeVar("A")
Result = dict[str, Any]

MAX_ARGUMENTS = 2_000_000  # characters, when they arrive as JSON text
_JSON_TYPES: dict[object, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}


def argument(description: str | None, default: Any = attrs.NOTHING, between: tuple[int, int] | None = None) -> Any:
    """A field of a tool's arguments, required unless it has a default.

    Every request pays for the schema, so be brief. With a description of None it is accepted, but left out of that.
    """

    def check(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        if between and value is not None and not between[0] <= value <= between[1]:
            raise ValueError(f"{field.name} must be from {between[0]} to {between[1]}")

    return attrs.field(default=default, validator=check, metadata={"description": description})


@attrs.frozen
class Tool(Generic[A]):
    """`run` returns plain data, or raises `Error`; the session adds "ok".

    Its "message" must hold all that the model needs, because some hosts show nothing else.
    """

    name: str
    description: str
    arguments: type[A]
    run: Callable[[Caller, A], Result]
    enabled: Callable[[Settings], bool]

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON schema of its arguments."""
        return _schema(self.arguments)

    @property
    def accepted(self) -> list[str]:
        """The names of its arguments, with those that the schema leaves out."""
        return list(attrs.fields_dict(cast(Any, self.arguments)))

    @property
    def openai(self) -> Any:
        """Its entry in `tools=` of OpenAI's Chat Completions."""
        function = {"name": self.name, "description": self.description, "parameters": self.schema}
        return {"type": "function", "function": function}

    @property
    def openai_responses(self) -> Any:
        return {"type": "function", **self.openai["function"], "strict": False}

    @property
    def anthropic(self) -> Any:
        return {"name": self.name, "description": self.description, "input_schema": self.schema}

    def parse(self, given: object) -> A:
        """Typed arguments from an object or its JSON text. Null counts as absent, as strict providers mean it."""
        hint = f"Call {self.name} again with arguments from: {', '.join(self.schema['properties'])}."
        try:
            if isinstance(given, str) and len(given) <= MAX_ARGUMENTS:
                given = json.loads(given or "{}")
            given = without_nulls({} if given is None else given)
        except (ValueError, RecursionError):
            raise Error("bad-argument", "The arguments are not a plain JSON object.", hint) from None
        return structure(given, self.arguments, code="bad-argument", what="Bad arguments", hint=hint)


def _schema(kind: Any) -> dict[str, Any]:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (UnionType, typing.Union):
        return _schema(next(part for part in parts if part is not NoneType))
    if origin is Literal:
        return {"type": "string", "enum": list(parts)}
    if origin in (list, tuple):
        return {"type": "array", "items": _schema(parts[0])}
    if not attrs.has(kind):
        return {"type": _JSON_TYPES[kind]}
    fields = [field for field in attrs.fields(kind) if field.metadata["description"] is not None]
    required = [field.name for field in fields if field.default is attrs.NOTHING]
    return {
        "type": "object",
        "properties": {field.name: _schema(field.type) | _given(field.metadata) for field in fields},
        **_given({"required": required}),
        "additionalProperties": False,
    }


def _given(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keywords.items() if value}


def refusal(error: Error) -> Result:
    """Of an error's data only plain values pass, since the items in it may be held."""
    data = {key: value for key, value in error.data.items() if isinstance(value, str | int)}
    message = f"{error.message}\n{error.hint}".strip()
    return {**data, "ok": False, "code": error.code, "message": message, "hint": error.hint}
