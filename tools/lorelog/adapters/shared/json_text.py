"""Changing one member of a JSON object, while every other byte of the file stays."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lorelog_eventlog.error import Error

Members = dict[str, Any]

_GAP = re.compile(r"[\s,:]*")


class _Span(NamedTuple):
    name: str
    start: int
    end: int


def parsed(text: str, path: Path) -> Members:
    try:
        document = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as failure:
        hint = "Correct it, then try again; the client takes no comments or trailing commas there."
        raise Error("bad-config", f"{path} is not valid JSON: {failure}.", hint) from None
    if not isinstance(document, dict):
        raise Error("bad-config", f"{path} is not a JSON object.", "Correct it, then try again.")
    return document


def edited(text: str, path: Path, name: str, change: Callable[[Members], Members]) -> str:
    """`change` is given the object under `name`. An empty result removes that member, and an empty file is ""."""
    old = parsed(text, path).get(name) or {}
    if not isinstance(old, dict):
        raise Error("bad-config", f"In {path}, {name} is not an object.", "Correct it, then try again.")
    if (new := change(old)) == old:
        return text
    spans = [*_spans(text)] if text.strip() else []
    indent = found[1] if (found := re.match(r"\s*\{\s*\n([ \t]+)", text)) else "  "
    member = f'"{name}": {json.dumps(new, indent=indent, ensure_ascii=False)}'.replace("\n", f"\n{indent}")
    member = member.encode(errors="backslashreplace").decode()
    if all(span.name == name for span in spans):
        return f"{{\n{indent}{member}\n}}\n" if new else ""
    if not (places := [place for place, span in enumerate(spans) if span.name == name]):
        return f"{text[: spans[-1].end]},\n{indent}{member}{text[spans[-1].end :]}"
    place = places[-1]  # of a name that is given twice, the last counts
    _, start, end = spans[place]
    if new:
        return text[:start] + member + text[end:]
    return text[: spans[place - 1].end] + text[end:] if place else text[:start] + text[spans[1].start :]


def outline(text: str) -> list[str]:
    """A line for each setting two levels down, such as one hook or one server, however the file is laid out."""

    def lines(names: tuple[str, ...], value: object) -> list[str]:
        if isinstance(value, dict) and len(names) < 2:
            return [line for name, part in value.items() for line in lines((*names, name), part)]
        parts = value if isinstance(value, list) else [value]
        return [f"{'.'.join(names)}: {json.dumps(part, ensure_ascii=False)}" for part in parts]

    return lines((), json.loads(text.strip() or "{}"))


def _spans(text: str) -> Iterator[_Span]:
    def skip_gap(place: int) -> int:
        gap = _GAP.match(text, place)
        return gap.end() if gap else place

    decoder, end = json.JSONDecoder(), text.index("{") + 1
    while text[start := skip_gap(end)] != "}":
        name, end = decoder.raw_decode(text, start)
        _, end = decoder.raw_decode(text, skip_gap(end))
        yield _Span(name, start, end)
