"""Lessons and recipes."""

from typing import Literal

import attrs

from lorelog.decide.graduation import skill_from
from lorelog.panel.items import Done, saved, unchanged
from lorelog.panel.visit import Context, Visit
from lorelog.projects import require_project
from lorelog.store import Store, writer_of
from lorelog.subjects.lessons import Lessons, Recipes
from lorelog_eventlog.events.lessons import Advice, Lesson, Recipe

ITEMS = 30

_KINDS: dict[str, type[Advice]] = {Lesson.NOUN: Lesson, Recipe.NOUN: Recipe}


def _shelf(store: Store, noun: str) -> Lessons | Recipes:
    return store.recipes if noun == Recipe.NOUN else store.lessons


def advice(visit: Visit) -> Context:
    kind = _KINDS.get(visit.text("noun"), Lesson)
    shelf, text = _shelf(visit.store, kind.NOUN), visit.text("q").strip().casefold()
    every: list[Advice] = visit.projects.narrowed(shelf.list())
    found = sorted((item for item in every if text in " ".join(item.words()).casefold()), key=lambda item: -item.at)
    page = visit.page(found, ITEMS)
    with writer_of(visit.store).read() as state:
        skills = {item.id: skill_from(state, item) for item in page.rows if isinstance(item, Recipe)}
    return {
        "kind": kind,
        "page": page,
        "skills": skills,
        "total": len(every),
        "hits": shelf.hits(),
        "drafts": len(shelf.drafts()),
    }


@attrs.frozen
class AdviceForm:
    """A field that is left out stays as it is."""

    noun: Literal["lesson", "recipe"]
    title: str | None = None
    remedy: str | None = None
    trouble: str | None = None
    scope: str | None = None
    keywords: str | None = None
    trigger: str | None = None
    project: str | None = None
    id: str = ""  # none adds one
    seen: str = ""


def save_advice(store: Store, form: AdviceForm) -> Done:
    shelf, kind = _shelf(store, form.noun), _KINDS[form.noun]
    given = {name: getattr(form, name) for name in ("title", "scope", "keywords", "project")}
    given |= zip(kind.PARTS, (form.trouble, form.remedy), strict=True)
    if kind is Lesson:
        given["trigger"] = form.trigger
    fields = {name: value for name, value in given.items() if value is not None}
    if not form.id:
        project = require_project(writer_of(store), fields.get("project", "").strip())
        return saved(shelf.add(**{"title": ""} | fields | {"project": project}), "added")
    with unchanged(store, kind, form.id, form.seen) as item:
        if fields.get("project", item.project) != item.project:  # which may be on another machine
            fields["project"] = require_project(writer_of(store), fields["project"].strip())
        return saved(shelf.edit(form.id, **fields))
