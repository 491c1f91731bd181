"""The routes. A view reads and fills the template of its name; an action takes a form and writes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from lorelog.panel import items, wording
from lorelog.panel.items import Action, decoded, difference, perform, refused
from lorelog.panel.pages import render
from lorelog.panel.views import (
    causes,
    changes,
    inbox,
    lessons,
    memory,
    notes,
    report,
    rules,
    search,
    session,
    settings,
    skills,
    timeline,
    undo,
)
from lorelog.panel.visit import Context, Visit, link, pulse
from lorelog.panel.wording import Wording
from lorelog.store import Store
from lorelog_eventlog.error import Error

View = Callable[[Visit], Context]

# By path, each with the section of the menu that it lies in. No path has a second part, so all links are relative.
VIEWS: dict[str, tuple[View, str]] = {
    "": (inbox.inbox, "inbox"),
    "report": (report.report, "inbox"),
    "memory": (memory.memory, "memory"),
    "notes": (notes.notes, "notes"),
    "timeline": (timeline.timeline, "timeline"),
    "past": (timeline.past, "timeline"),
    "change": (changes.change, "timeline"),
    "history": (changes.history, "timeline"),
    "undo": (undo.undo, "timeline"),
    "skills": (skills.skills, "skills"),
    "skill": (skills.skill, "skills"),
    "lessons": (lessons.advice, "lessons"),
    "rules": (rules.rules, "lessons"),
    "rule": (rules.rule, "lessons"),
    "causes": (causes.causes, "lessons"),
    "search": (search.search, "search"),
    "session": (session.session, "search"),
    "settings": (settings.settings, "settings"),
}
ACTIONS: dict[str, Action] = {
    "decide": inbox.decide,
    "mark-read": inbox.mark_read,
    "act": items.act,
    "take-back": undo.take_back,
    "save-entry": memory.save_entry,
    "save-note": notes.save_note,
    "save-skill": skills.save_skill,
    "save-advice": lessons.save_advice,
    "add-rule": rules.add_rule,
    "set-mode": rules.set_mode,
    "dismiss": causes.dismiss,
    "save-settings": settings.save_settings,
    "save-config": settings.save_file,
}
_MEDIA = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
STATIC = {file.name: file for file in Path(__file__).with_name("static").iterdir() if file.suffix in _MEDIA}

_STATUS = {"not-found": 404, "forgotten": 404, "bad-argument": 400, "bad-time": 400, "busy": 503}


def application(store: Store) -> Starlette:
    routes = [
        *(Route(f"/{path}", partial(_show, store, *view)) for path, view in VIEWS.items()),
        *(Route(f"/{path}", partial(_act, store, action), methods=["POST"]) for path, action in ACTIONS.items()),
        *(Route(f"/{name}", partial(_static, file)) for name, file in STATIC.items()),
        Route("/pulse", lambda _: PlainTextResponse(pulse(store))),
    ]
    app = Starlette(routes=routes, exception_handlers={404: lambda request, _: _show(store, _nowhere, "", request)})
    app.router.redirect_slashes = False
    return app


def _show(store: Store, view: View, section: str, request: Request) -> Response:
    visit = Visit(store, request.url.query, _wording(request), request.cookies.get("lorelog-project", ""))
    frame = {"visit": visit, "section": section, "theme": request.cookies.get("lorelog-theme", "")}
    try:
        return HTMLResponse(render(view.__name__, visit.t, frame | view(visit)))
    except Error as error:
        return HTMLResponse(render("error", visit.t, frame | {"error": error}), _STATUS.get(error.code, 409))


def _nowhere(_: Visit) -> Context:
    raise Error("not-found", "The panel has no such page.")


async def _act(store: Store, action: Action, request: Request) -> Response:
    t = _wording(request)
    try:
        done = await run_in_threadpool(perform, store, action, decoded(await request.body()))
    except Error as error:
        rows = difference(error)
        drawn = render("difference", t, {"rows": rows, "style": ""}) if rows else None
        return JSONResponse({"ok": False, **refused(error, t), "difference": drawn}, _STATUS.get(error.code, 409))
    change = done.change
    return JSONResponse(
        {
            "ok": True,
            "message": t(f"done.{done.what}"),
            "undo": change and link("undo", change=change.id),
            "added": change.steps[-1].item.id if change and done.what == "added" else None,
            "next": done.next,
        }
    )


def _static(file: Path, _: Request) -> Response:
    return Response(file.read_bytes(), media_type=_MEDIA[file.suffix])


def _wording(request: Request) -> Wording:
    language = wording.choose(request.cookies.get("lorelog-language", ""), request.headers.get("accept-language", ""))
    return Wording(language, wording.zone_named(unquote(request.cookies.get("lorelog-zone", ""))))
