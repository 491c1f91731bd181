"""The YAML block that opens a SKILL.md: find it, read it within limits, and change one value in place."""

import json
import re
from functools import cache
from typing import Any

import attrs

from lorelog_eventlog.error import Error, phrase

MAX_CHARACTERS = 32_768
MAX_DEPTH = 20
MAX_ALIASES = 16

_OPENING = re.compile(r"\ufeff?(?:[ \t]*\r?\n)*+---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_SPACING = re.compile(r"(?<=[^ \t\r\n])[ \t]+|^[ \t]++(?=\r?$)", re.MULTILINE)
_UNPRINTABLE = r"\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
# Words that YAML 1.1 or 1.2 reads as something other than text.
_NOT_A_KEYWORD = r"(?!(?i:true|false|null|yes|no|on|off|y|n)(?![\w-]))"
_BARE_WORD = re.compile(rf"{_NOT_A_KEYWORD}[a-z][a-z0-9-]*")
_SIMPLE_LINE = re.compile(
    rf"(?P<key>{_NOT_A_KEYWORD}[a-z][\w-]{{0,63}}): "
    rf'(?:"(?P<quoted>[^"\\{_UNPRINTABLE}]*)"'
    rf"|(?P<plain>{_NOT_A_KEYWORD}[^\W\d_](?:[^:#{_UNPRINTABLE}]|:(?=\S))*(?<! )))\r?"
)


@attrs.frozen
class Parts:
    """A file cut at its fences; the four parts add up to the file."""

    opening: str
    yaml: str
    closing: str
    rest: str

    @property
    def newline(self) -> str:
        return "\r\n" if self.opening.endswith("\r\n") else "\n"

    @property
    def text(self) -> str:
        return self.opening + self.yaml + self.closing + self.rest


@attrs.frozen
class Span:
    """Where a top-level key and its value are written, as offsets into `Parts.yaml`."""

    key_end: int
    start: int
    end: int
    style: str  # a quote, "|", ">", or "" for anything else


def split(text: str) -> Parts:
    """Cut a file at its fences, which may follow a BOM and blank lines and may end in spaces."""
    opening = _OPENING.match(text)
    if not opening:
        raise _refusal("the file does not open with a line of ---", "Put name and description between two --- lines.")
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise _refusal("no second line of --- closes it", "Add a line of --- after the last key.")
    return Parts(opening[0], text[opening.end() : closing.start()], closing[0], text[closing.end() :])


def load(parts: Parts) -> dict[Any, Any]:
    """The keys and values, by the rules of YAML 1.2."""
    if len(parts.yaml) > MAX_CHARACTERS:
        raise _past_limit(phrase("it is longer than {n} characters", n=MAX_CHARACTERS))
    # The YAML parser is slow to import and to run, and most files hold only one-line text values.
    lines = parts.yaml.split("\n")[:-1]
    simple = {m["key"]: m["plain"] or m["quoted"] for line in lines if (m := _SIMPLE_LINE.fullmatch(line))}
    return simple if len(simple) == len(lines) else _parse(parts)[0]


def spans(parts: Parts) -> dict[str, Span]:
    """The place of each top-level key of a block that `load` accepts."""
    node = _parse(parts)[1]
    return {str(key.value): _span(parts.yaml, key, value) for key, value in (node.value if node else ())}


def quote(value: str) -> str:
    """The value as a one-line scalar that every YAML version reads back as the same text."""
    if _BARE_WORD.fullmatch(value) and "---" not in value:
        return value
    # Several hosts take the first --- anywhere for the closing fence.
    risky = rf"[{_UNPRINTABLE}]|(?<=--)-"
    return re.sub(risky, lambda m: f"\\u{ord(m[0]):04x}", json.dumps(value, ensure_ascii=False))


def with_value(parts: Parts, key: str, value: str) -> Parts:
    """The same file with one top-level key set to a text; refused if any other value would change."""
    expected = load(parts) | {key: value}
    yaml, scalar = parts.yaml, quote(value)
    if span := spans(parts).get(key):
        written = yaml[span.start : span.end]
        if not written:
            start = end = yaml.find(":", span.key_end) + 1
            scalar = " " + scalar
        else:
            start, end = span.start, span.end
        if span.style in ("|", ">") and (comment := re.match(r"[^\n#]*?([ \t]+#[^\r\n]*)", written)):
            scalar += comment[1]
        yaml = yaml[:start] + scalar + yaml[end:]
    else:
        yaml += f"{key}: {scalar}{parts.newline}"
    changed = attrs.evolve(parts, yaml=yaml)
    try:
        if repr(load(changed)) == repr(expected):  # repr, because NaN is not equal to itself
            return changed
    except Error:
        pass
    raise _refusal(f"its {key} cannot be changed without changing other keys", f"Edit the {key} in the file itself.")


def _span(yaml: str, key: Any, value: Any) -> Span:
    start, end = value.start_mark.index, value.end_mark.index
    if start < key.end_mark.index:  # an alias, whose node is written where its anchor is
        alias = re.compile(r"\*[^\s,\]}]+").search(yaml, key.end_mark.index)
        start, end = alias.span() if alias else (start, end)
    end = start + len(yaml[start:end].rstrip(" \t\r\n"))
    return Span(key.end_mark.index, start, end, getattr(value, "style", None) or "")


def _parse(parts: Parts) -> tuple[dict[Any, Any], Any]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    reader = YAML(typ="safe", pure=True)
    reader.Composer, reader.Constructor = _bounded_classes()
    try:
        # YAML allows a tab after a line's indentation, but this parser does not; a space keeps the offsets.
        node = reader.compose(_SPACING.sub(lambda m: " " * len(m[0]), parts.yaml))
        values = reader.constructor.construct_document(node) if node else {}
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        line = parts.opening.count("\n") + mark.line + 1 if mark else None
        cause = (getattr(error, "problem", None) or str(error)).partition("\n")[0][:120]
        where = phrase(" on line {line}", line=line) if line else ""
        hint = "Correct the YAML; a value that holds a colon or opens with a symbol needs quotes."
        invalid = phrase("it is not valid YAML{where} ({fault})", where=where, fault=cause)
        raise _refusal(invalid, hint, line=line) from None
    if not isinstance(values, dict):
        raise _refusal("it is not a mapping of keys to values", "Write one `key: value` to a line.")
    return values, node


@cache
def _bounded_classes() -> tuple[Any, Any]:
    from ruamel.yaml.composer import Composer
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.events import AliasEvent

    class BoundedComposer(Composer):
        nesting = aliases = 0

        def compose_node(self, parent: Any, index: Any) -> Any:
            self.warn_double_anchors = False
            is_alias = self.parser.check_event(AliasEvent)
            self.aliases += is_alias
            self.nesting += 1
            if self.nesting > MAX_DEPTH:
                raise _past_limit(phrase("it is nested more than {n} levels deep", n=MAX_DEPTH))
            if self.aliases > MAX_ALIASES:
                raise _past_limit(phrase("it uses more than {n} aliases", n=MAX_ALIASES))
            node = super().compose_node(parent, index)
            if is_alias and node.end_mark is None:
                raise _past_limit("an alias refers to the value that holds it")
            self.nesting -= 1
            return node

    class CoreConstructor(SafeConstructor):
        """YAML 1.2 has no dates, so they stay text."""

    for tag in ("timestamp", "value"):
        CoreConstructor.add_constructor(f"tag:yaml.org,2002:{tag}", SafeConstructor.construct_yaml_str)
    return BoundedComposer, CoreConstructor


def _past_limit(cause: str) -> Error:
    return _refusal(cause, "Keep the frontmatter short and flat, and move the rest into the body.", limit=True)


def _refusal(cause: str, hint: str, **data: Any) -> Error:
    message = phrase("The skill's frontmatter cannot be used: {cause}.", cause=cause)
    return Error("bad-frontmatter", message, hint, cause=cause, **data)
