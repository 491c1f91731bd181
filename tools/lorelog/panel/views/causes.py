"""The errors that each project has met, and what then worked."""

import attrs

from lorelog.panel import background
from lorelog.panel.items import Done, saved
from lorelog.panel.visit import Context, Visit
from lorelog.store import Store
from lorelog_projections.causes import KnownCause

CAUSES = 20


def causes(visit: Visit) -> Context:
    found = background.answer(visit, _matching, visit.projects.chosen, visit.text("q").strip().casefold())
    matching, total = found.value or ([], 0)
    return {
        "answer": found,
        "page": visit.page(matching, CAUSES),
        "total": total,
        "is_on": visit.store.settings.rules.learns_causes,
    }


def _matching(store: Store, project: str | None, text: str) -> tuple[list[KnownCause], int]:
    every = store.causes.list(project)
    return [c for c in every if text in f"{c.signature}\n{c.call}\n{c.worked}".casefold()], len(every)


@attrs.frozen
class Dismissal:
    id: str


def dismiss(store: Store, form: Dismissal) -> Done:
    return saved(store.causes.dismiss(form.id), "dismiss")
