"""A difference as the panel shows it: fields under their names, and the words that changed marked within a line."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby, pairwise

import attrs

from lorelog.core.times import day
from lorelog.decide.lessons import text_fields
from lorelog.subjects.diffs import diff_lines
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.lessons import Advice
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.rules import Rule

_WORD = re.compile(r"[A-Za-z0-9_]+|.")
_LONGEST_COMPARED = 1000  # characters; comparing words takes quadratic time


@attrs.define
class Row:
    sign: str  # as in `diff_lines`, or "field" for the name of one
    pieces: list[tuple[str, bool]]  # each with whether it changed


def rows(before: Item | None, after: Item | None, context: int | None = 3) -> list[Row]:
    return _marked(_lines(before, after, context))


def of_texts(old: str, new: str) -> list[Row]:
    return _marked(_text_lines(old, new, 3))


def _marked(lines: Iterator[tuple[str, str]]) -> list[Row]:
    found = [Row(sign, [(line, False)]) for sign, line in lines]
    runs = [list(run) for _, run in groupby(found, lambda row: row.sign)]
    for gone, come in pairwise(runs):
        if (gone[0].sign, come[0].sign) == ("-", "+") and len(gone) == len(come):
            for old, new in zip(gone, come, strict=True):
                _mark(old, new)
    return found


def _lines(before: Item | None, after: Item | None, context: int | None) -> Iterator[tuple[str, str]]:
    if not isinstance(after or before, Advice | Note | Rule):
        yield from diff_lines(before, after, context)
        return
    old, new = _fields(before), _fields(after)
    for name in old | new:
        texts = old.get(name, ""), new.get(name, "")
        if texts[0] != texts[1]:
            yield from [("field", name)] if name else []
            yield from _text_lines(*texts, None)
        elif texts[0] and context is None:
            yield from [("field", name)] if name else []
            yield " ", texts[0]


def _text_lines(old: str, new: str, context: int | None) -> Iterator[tuple[str, str]]:
    return diff_lines(Entry(target="memory", text=old), Entry(target="memory", text=new), context)


def last_day(note: Note) -> str:
    """By the store's own clock, which is how a day that is given for it is read."""
    return "" if note.expires is None else day(note.expires - 1)


def _fields(item: Item | None) -> dict[str, str]:
    if isinstance(item, Note):
        return {"": item.text, "last-day": last_day(item), "pinned": "✓" if item.pinned else ""}
    if isinstance(item, Rule):
        return {"call": item.label, **{n: getattr(item, n) or "" for n in ("mode", "reason", "cause", "project")}}
    return {name: getattr(item, name) for name in text_fields(item)} if isinstance(item, Advice) else {}


def _mark(old: Row, new: Row) -> None:
    lines = old.pieces[0][0], new.pieces[0][0]
    if max(map(len, lines)) > _LONGEST_COMPARED:
        return
    was, now = map(_WORD.findall, lines)
    matcher = SequenceMatcher(str.isspace, was, now)
    if matcher.ratio() > 0.5:
        edits = matcher.get_opcodes()
        old.pieces = [("".join(was[start:end]), tag != "equal") for tag, start, end, _, _ in edits if start < end]
        new.pieces = [("".join(now[start:end]), tag != "equal") for tag, _, _, start, end in edits if start < end]
