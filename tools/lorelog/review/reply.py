"""Reading what a model answered. One bad part does not spoil the others."""

import json
import re
from typing import Any, Literal, TypeVar, get_args

import attrs

from lorelog.core.boundary import structure, without_nulls
from lorelog.decide.memory import Destination
from lorelog.text import skill_text
from lorelog.text.reasoning import answer_of
from lorelog_eventlog.error import Error

T = TypeVar("T")

MAX_REPLY = 200_000
MOST_ENTRIES = 3

_FIELDS = {
    "skill": ("name", "description", "body"),
    "lesson": ("title", "mistake", "prevention", "keywords", "trigger"),
    "recipe": ("title", "problem", "solution", "keywords"),
}
_LONGEST_REPAIRED = 30_000
_STRING = re.compile(r'''"(?:[^"\\]|\\.)*+"''', re.DOTALL)
_OPENING = re.compile(r'\{\s*"\w{1,40}"\s*:')
_WHOLE_FENCE = re.compile(r"(?s)(`{3,}+)(?:markdown|md|json)?[ \t]*\r?\n(.*)\n\1")


@attrs.frozen
class Reply:
    memory: list[Any] = attrs.Factory(list)
    skill: Any = None
    lesson: Any = None
    recipe: Any = None
    reason: str = ""


@attrs.frozen
class MemoryPart:
    action: Literal["add", "replace", "remove"] = "add"
    target: Destination | None = None
    content: str = ""
    old_text: str = ""
    expires: str = ""
    quote: str = ""
    kind: str = ""  # a model that must say what it is writing admits more often that it will not last

    @property
    def lasts(self) -> bool:
        return self.kind not in ("task", "chat")

    @property
    def is_sorted_add(self) -> bool:
        return bool(self.kind) and self.action == "add"


@attrs.frozen
class Sorting:
    answer: str


@attrs.frozen
class SkillPart:
    """Its action is not read: whether the skill exists decides between creating and improving."""

    name: str
    body: str
    description: str = ""
    quote: str = ""


@attrs.frozen
class LessonPart:
    title: str
    prevention: str
    mistake: str = ""
    trigger: str = ""
    keywords: str = ""
    quote: str = ""


@attrs.frozen
class RecipePart:
    title: str
    solution: str
    problem: str = ""
    keywords: str = ""
    quote: str = ""


def schema(parts: list[str], may_edit: bool) -> dict[str, Any]:
    """In the strict form, where every key is required. A model writes the keys in order, so the quote comes first."""
    text, optional = {"type": "string"}, {"type": ["string", "null"]}
    fact = {
        "quote": text,
        "kind": _one_of("rule", "fact", "task", "chat"),
        "content": text,
        "target": _one_of(*get_args(Destination)),
        "expires": optional,
    }
    edit = {"action": _one_of("add", "replace", "remove"), "old_text": optional} if may_edit else {}
    others = {name: _object(dict.fromkeys(("quote", *_FIELDS[name]), text)) for name in parts}
    return _object(
        {"memory": {"type": "array", "items": _object(fact | edit), "maxItems": MOST_ENTRIES}}
        | {name: {"anyOf": [{"type": "null"}, other]} for name, other in others.items()}
    )


def sorting_schema() -> dict[str, Any]:
    return _object({"answer": _one_of("task", "convention")})


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _one_of(*values: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


def parse(answer: object) -> Reply:
    return parse_as(answer, Reply)


def parse_as(answer: object, kind: type[T]) -> T:
    """The JSON object in an answer, whatever prose or fence is around it."""
    text = _text(answer)
    try:
        data = without_nulls(_read(text, kind))
    except (ValueError, RecursionError):
        raise _bad("It holds no whole JSON object of the form that was asked for.") from None
    return structure(data, kind, code="bad-reply", what="The reply", extra=True)


def _read(text: str, kind: type) -> dict[str, Any]:
    """A reply that is untidy is repaired. One that breaks off is not, since half a sentence can say the opposite."""
    try:
        return _outermost(text, kind)
    except ValueError:
        span = text[text.index("{") :]
        bare = _STRING.sub("", span)
        if len(span) > _LONGEST_REPAIRED or any(bare.count(a) != bare.count(b) for a, b in ("{}", "[]")):
            raise
    import json_repair

    if not (repaired := _outermost(json.dumps(json_repair.loads(span[: span.rindex("}") + 1])), kind)):
        raise ValueError
    return repaired


def _outermost(text: str, kind: type) -> dict[str, Any]:
    """The first object that has a key of a reply, or that one wraps. A part of a reply is never taken for it."""
    start, decode = 0, json.JSONDecoder(strict=False).raw_decode
    while found := _OPENING.search(text, start):
        data, start = decode(text, found.start())
        for each in (data, *data.values()):
            if isinstance(each, dict) and each.keys() & attrs.fields_dict(kind).keys():
                return each
    if start or decode(text, text.index("{"))[0]:
        raise ValueError
    return {}


def part(data: object, kind: type[T]) -> T:
    if isinstance(data, dict) and isinstance(listed := data.get("keywords"), list):  # as models often write them
        data = data | {"keywords": ", ".join(word for word in listed if isinstance(word, str))}
    return structure(data, kind, code="bad-reply", what="Wrong form", extra=True)


def merged_body(answer: object) -> str:
    """The body of a skill, without the fence, frontmatter or JSON that a model may have put around it."""
    text = _text(answer, prose=True)
    if fenced := _WHOLE_FENCE.fullmatch(text):
        text = fenced[2].strip()
    if text.startswith("{"):
        try:
            data = json.loads(text)
            return part((data.get("skill") or data) | {"name": ""}, SkillPart).body
        except (ValueError, TypeError, RecursionError):
            raise _bad("It is not the body of a skill.") from None
    return skill_text.parse(text).body if re.match(r"---\s*\n(?:name|description):", text) else text


def _text(answer: object, prose: bool = False) -> str:
    if not isinstance(answer, str):
        raise _bad(f"The model returned {type(answer).__name__}, not text.")
    if len(answer) > MAX_REPLY:
        raise _bad(f"It has {len(answer):,} characters; the limit is {MAX_REPLY:,}.")
    if not (text := answer_of(answer, prose=prose)):
        raise _bad("It is empty.")
    return text


def _bad(why: str) -> Error:
    return Error("bad-reply", f"The reply could not be used. {why}", "If this goes on, choose a stronger model.")
