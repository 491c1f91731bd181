"""RULES.md: the lessons, recipes and rules, for reading."""

import re
from collections.abc import Sequence

from lorelog_eventlog.events.lessons import Advice, Lesson, Recipe
from lorelog_eventlog.events.rules import Rule
from lorelog_projections.state import State

NOUNS = ("lesson", "recipe", "rule")

_HEADER = """# Lessons, recipes and rules

lorelog rewrites this file, so edits to it are lost. Use `lorelog lesson`, `lorelog recipe` and `lorelog rule`.
"""
_WITHHELD = "(held by the scanner)"
_MARKUP = re.compile(r"[\\|`*_<&\[]")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def render(state: State) -> str:
    """The file's text; "" while there is nothing to show."""
    tables = (
        _advice_table("Lessons", Lesson.PARTS, state.all(Lesson)),
        _advice_table("Recipes", Recipe.PARTS, state.all(Recipe)),
        _table("Rules", ("id", "call", "why", "mode", "project", "state"), [_rule(rule) for rule in state.all(Rule)]),
    )
    return "".join((_HEADER, *tables)) if any(tables) else ""


def _advice_table(title: str, parts: tuple[str, str], items: Sequence[Advice]) -> str:
    return _table(title, ("id", "title", *parts, "scope", "keywords", "project", "state"), [*map(_advice, items)])


def _advice(item: Advice) -> tuple[str, ...]:
    words = (_WITHHELD, *[""] * 4) if item.held else (item.title, item.trouble, item.remedy, item.scope, item.keywords)
    state = ("on" if item.enabled else "off") + (", the agent's" if item.by_agent else "")
    return item.id[:8], *words, item.project or "all", state


def _rule(rule: Rule) -> tuple[str, ...]:
    call, why = (_WITHHELD, "") if rule.held else (rule.label, rule.reason or rule.cause)
    why += f" (see lesson {rule.lesson[:8]})" if rule.lesson else ""
    state = ("on" if rule.enabled else "off") + (", automatic" if rule.automatic else "")
    return rule.id[:8], call, why, rule.mode or "default", "all" if rule.everywhere else rule.project or "none", state


def _table(title: str, headings: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = ("| " + " | ".join(map(_cell, row)) + " |\n" for row in (headings, ("---",) * len(headings), *rows))
    return f"\n## {title}\n\n{''.join(lines)}" if rows else ""


def _cell(text: str) -> str:
    return _MARKUP.sub(lambda mark: f"\\{mark[0]}", _CONTROL.sub(" ", text)).replace("\n", "<br>")
