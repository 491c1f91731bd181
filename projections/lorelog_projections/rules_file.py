"""RULES.md: the lessons, recipes and rules, for reading."""

import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO, cast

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
    return "".join(parts(state))


def parts(state: State) -> list[str]:
    """The header, then each table or ""."""
    tables = [_table(kind, state.all(kind)) for kind in _COLUMNS]
    return [_HEADER if any(tables) else "", *tables]


def patch(file: BinaryIO, sizes: list[int], step: Step) -> bool:
    """Apply a step to the file and to the sizes of its parts, touching nothing above the step's rows.

    Returns False if a whole table would come or go, which takes a `render`.
    """
    kind = type(step.item)
    part = 1 + NOUNS.index(kind.NOUN)
    old, new = (_row(item).encode() if item else b"" for item in (step.before, step.after))
    size = sizes[part] + len(new) - len(old)
    if not sizes[part] or size <= len(_head(kind)):
        return False
    start = file.seek(sum(sizes[:part]) + (0 if old else sizes[part]))
    rows, rest = file.read(sizes[part] if old else 0), file.read()
    if (found := rows.find(old)) < 0:
        return False
    file.seek(start + found)
    file.write(rows[found + len(old) :] + new + rest)  # the latest written comes last
    file.truncate()
    sizes[part] = size
    return True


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
