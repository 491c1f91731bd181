"""RULES.md: the lessons, recipes and rules, for reading."""

import re
from collections.abc import Iterable, Sequence
from typing import cast

from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.lessons import Advice, Lesson, Recipe
from lorelog_eventlog.events.rules import Rule
from lorelog_projections.history import Step
from lorelog_projections.state import State

_COLUMNS: dict[type[Item], tuple[str, ...]] = {
    **{kind: ("id", "title", *kind.PARTS, "scope", "keywords", "project", "state") for kind in (Lesson, Recipe)},
    Rule: ("id", "call", "why", "mode", "project", "state"),
}
NOUNS = tuple(kind.NOUN for kind in _COLUMNS)

_HEADER = """# Lessons, recipes and rules

lorelog rewrites this file, so edits to it are lost. Use `lorelog lesson`, `lorelog recipe` and `lorelog rule`.
"""
_WITHHELD = "(held by the scanner)"
_MARKUP = re.compile(r"[\\|`*_<&\[]")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def render(state: State) -> str:
    """The file's text; "" while there is nothing to show."""
    tables = [_table(kind, state.all(kind)) for kind in _COLUMNS]
    return "".join((_HEADER, *tables)) if any(tables) else ""


def patch(data: bytearray, steps: Iterable[Step]) -> int | None:
    """Turn the file as it was before these steps into the file after them, and return the first offset that changed.

    None if a whole table comes or goes, which takes a `render`.
    """
    changed = len(data)
    for step in (step for step in steps if type(step.item) in _COLUMNS):
        head = _head(type(step.item)).encode()
        if (start := data.find(head)) < 0:
            return None
        start += len(head)
        if (end := data.find(b"\n\n", start - 1) + 1) == 0:
            end = len(data)
        old, new = (_row(item).encode() if item else b"" for item in (step.before, step.after))
        found = data.find(b"\n" + old, start - 1, end) + 1 if old else end
        if not found or (not new and len(old) == end - start):
            return None
        data[end:end] = new  # the latest written comes last
        del data[found : found + len(old)]
        changed = min(changed, found)
    return changed


def _table(kind: type[Item], items: Sequence[Item]) -> str:
    return _head(kind) + "".join(map(_row, items)) if items else ""


def _head(kind: type[Item]) -> str:
    return f"\n## {kind.NOUN.title()}s\n\n{_line(_COLUMNS[kind])}{_line(['---'] * len(_COLUMNS[kind]))}"


def _row(item: Item) -> str:
    return _line(_rule(item) if isinstance(item, Rule) else _advice(cast(Advice, item)))


def _advice(item: Advice) -> tuple[str, ...]:
    words = (_WITHHELD, *[""] * 4) if item.held else (item.title, item.trouble, item.remedy, item.scope, item.keywords)
    state = ("on" if item.enabled else "off") + (", the agent's" if item.by_agent else "")
    return item.id[:8], *words, item.project or "all", state


def _rule(rule: Rule) -> tuple[str, ...]:
    call, why = (_WITHHELD, "") if rule.held else (rule.label, rule.reason or rule.cause)
    why += f" (see lesson {rule.lesson[:8]})" if rule.lesson else ""
    state = ("on" if rule.enabled else "off") + (", automatic" if rule.automatic else "")
    return rule.id[:8], call, why, rule.mode or "default", "all" if rule.everywhere else rule.project or "none", state


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(map(_cell, cells)) + " |\n"


def _cell(text: str) -> str:
    return _MARKUP.sub(lambda mark: f"\\{mark[0]}", _CONTROL.sub(" ", text)).replace("\n", "<br>")
