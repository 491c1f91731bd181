"""Filling the templates. Every value is escaped, and characters that could hide or reorder text are spelled out."""

from collections.abc import Mapping
from functools import cache
from pathlib import PurePath

import jinja2
from markupsafe import Markup

from lorelog.panel import diffs
from lorelog.panel.items import revision
from lorelog.panel.visit import link
from lorelog.panel.wording import Wording, visible
from lorelog.text.checks import brief
from lorelog_projections.history import moment
from lorelog_projections.memory_file import NAMES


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
    environment.globals.update(link=link, diff=diffs.rows, revision=revision, FILES=NAMES)
    environment.filters.update(brief=brief, moment=moment, folder=lambda path: PurePath(path).name or path)
    return environment


def _visible(value: object) -> object:
    """A form's field must hold its text exactly, so templates escape it themselves and it passes as markup."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return visible(value)
