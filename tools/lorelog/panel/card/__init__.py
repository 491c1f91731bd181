"""The panel's views and actions as JSON, for a card in a harness's own page. It needs no extra."""

from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

import lorelog
from lorelog.core.boundary import structure
from lorelog.fail_open import fail_open
from lorelog.panel import items, wording
from lorelog.panel.card import views
from lorelog.panel.items import Action, decoded, perform, refused
from lorelog.panel.views import inbox, lessons, settings, undo
from lorelog.panel.visit import Context, Visit
from lorelog.panel.wording import Wording
from lorelog.store import Store
from lorelog_eventlog.error import Error


@attrs.frozen
class Request:
    """For a view with its query string, or for an action with its form."""

    language: str = ""
    view: str = ""
    query: str = ""
    action: str = ""
    form: dict[str, Any] = attrs.Factory(dict)


_VIEWS = {
    view.__name__: view for view in (views.news, views.inbox, views.changes, views.undo, views.advice, views.options)
}
_ACTIONS: dict[str, Action] = {
    "decide": inbox.decide,
    "mark-read": inbox.mark_read,
    "take-back": undo.take_back,
    "act": items.act,
    "save-advice": lessons.save_advice,
    "save-settings": settings.save_settings,
}
_LABELS = (
    *(key for key in wording.strings() if key.startswith("do.")),
    *("card.recent", "card.more", "card.options", "pager.previous", "pager.next"),
    *("menu.lessons", "inbox.waiting", "advice.filter", "lesson.title", "recipe.title"),
)


class Card:
    def __init__(self, home: Path) -> None:
        self._home = home

    def answer(self, body: str) -> Context | None:
        """None after a failure that is no refusal, which `lorelog status` then shows."""
        t = Wording(wording.LANGUAGES[0])
        with fail_open(self._home, "card"):
            try:
                request = structure(decoded(body), Request, code="bad-argument", what="Bad request")
                t = Wording(wording.choose(request.language, ""))
                return {"ok": True, **self._serve(request, t)}
            except Error as error:
                return {"ok": False, **_visible(refused(error, t))}
        return None

    @cached_property
    def _store(self) -> Store:
        return lorelog.open(self._home)

    def _serve(self, request: Request, t: Wording) -> Context:
        if request.view == "pulse":
            return {"pulse": views.pulse(self._store)}
        if view := _VIEWS.get(request.view):
            labels = {key: t(key) for key in _LABELS}
            return {"words": labels, **_visible(view(Visit(self._store, request.query, t), t))}
        if action := _ACTIONS.get(request.action):
            done = perform(self._store, action, request.form)
            return {"message": t(f"done.{done.what}"), "change": done.change and done.change.id}
        raise Error("bad-argument", "The card has no such view or action.", "Restart the harness and reload its page.")


def _visible(value: Any) -> Any:
    """Spell out what could hide text, except in a form, which must hold its text exactly."""
    if isinstance(value, dict):
        return {name: each if name == "form" else _visible(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_visible(each) for each in value]
    return wording.visible(value) if isinstance(value, str) else value
