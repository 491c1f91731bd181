"""Filling the templates. Every value is escaped, and characters that could hide or reorder text are spelled out."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain, pairwise

import jinja2
from markupsafe import Markup

from lorelog.panel import diffs
from lorelog.panel.items import revision
from lorelog.panel.visit import link
from lorelog.panel.wording import Wording, visible
from lorelog.text.checks import brief
from lorelog_projections.history import moment
from lorelog_projections.memory_file import NAMES
from lorelog_projections.search.query import parse
from lorelog_projections.search.snippets import Marker, best_start


def render(template: str, t: Wording, context: Mapping[str, object]) -> str:
    return _environment().get_template(f"{template}.html").render(context, t=t)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lorelog.panel"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(link=link, diff=diffs.rows, revision=revision, marked=_marked, FILES=NAMES)
    environment.filters.update(brief=brief, moment=moment)
    return environment


def _marked(text: str, query: str) -> Iterator[tuple[str, bool, bool]]:
    """The text in pieces, each with whether the query matches it, and whether the best match begins there."""
    spans, _ = Marker(parse(query)).spans(text) if query.strip() else ([], False)
    best = best_start(text, spans) if spans else 0
    edges = {edge for edge in chain(*spans) if not any(first < edge < last for first, last in spans)}
    for start, end in pairwise(sorted({0, best, len(text), *edges})):
        yield text[start:end], any(first <= start < last for first, last in spans), start == best


def _visible(value: object) -> object:
    """A form's field must hold its text exactly, so templates escape it themselves and it passes as markup."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return visible(value)
