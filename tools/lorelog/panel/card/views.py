"""What the card draws, already in words. Each `form` is sent back with an action."""

import json
from itertools import filterfalse, islice
from typing import Any

import attrs

from lorelog.decide.context import MODELS
from lorelog.decide.lessons import text_fields
from lorelog.files.config import read_config
from lorelog.files.survey import Scope
from lorelog.panel import diffs, unread
from lorelog.panel.items import revision
from lorelog.panel.views import inbox as inbox_page
from lorelog.panel.views import lessons, settings
from lorelog.panel.views import undo as undo_page
from lorelog.panel.visit import Context, Page, Visit
from lorelog.panel.wording import Wording
from lorelog.store import Store, writer_of
from lorelog.subjects.proposals import Pending
from lorelog.text.checks import brief
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.lessons import Advice, Recipe
from lorelog_eventlog.events.memory import TARGETS, Entry, Target
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.reviews import Quote
from lorelog_projections import history
from lorelog_projections.history import Change, Filter, Step
from lorelog_projections.memory_file import NAMES

_RECENT = 6  # changes, besides those that are unread
_LINES = 4  # of one change
_OPTIONS = ("lessons", "rules")  # tables of the settings


def pulse(store: Store) -> str:
    """Differs whenever a view might. Unlike the panel's, it stands still while the agent merely works."""
    with writer_of(store).read(Scope(TARGETS)) as state:
        latest, read = history.find(state.db, Filter(), state.pos, 1), unread.position(store.home, state)
    return f"{latest} {read} {read_config(store.home).revision}"


def news(visit: Visit, t: Wording) -> Context:
    """The closed card."""
    store = visit.store
    with writer_of(store).read() as state:
        waiting, is_empty = len(state.all(Proposal)), not history.find(state.db, Filter(), state.pos, 1)
    new = [store.change(change) for change in _unread(visit)]
    steps = [step for change in new if not change.undone_by for step in change.steps if not _is_proposal(step)]
    told = []
    if steps and store.settings.agent.notify != "off":
        told = [*_line(steps[0], t), *([t("change.more", n=len(steps) - 1)] if steps[1:] else [])]
    return {
        "empty": is_empty,
        "line": " · ".join([t("card.waiting", n=waiting), *told] if waiting else told),
        "summary": t("card.summary", percent=store.memory.usage("memory").percent),
        "newest": new[0].id if new else "",
        "dismiss": t("do.mark-read") if told else "",
    }


def inbox(visit: Visit, t: Wording) -> Context:
    """The open card."""
    store = visit.store
    page = visit.page(store.proposals.pending(), inbox_page.PROPOSALS)
    with writer_of(store).read() as state:
        latest = [change for _, change in history.find(state.db, Filter(), state.pos, _RECENT + inbox_page.PROPOSALS)]
    recent = list(islice(filterfalse(_only_proposes, map(store.change, latest)), _RECENT))
    listed = {change.id: change for change in recent}
    earlier = (store.change(change) for change in _unread(visit) if change not in listed)
    listed |= {change.id: change for change in filterfalse(_only_proposes, earlier)}
    return {
        "proposals": [_proposal(pending, visit) for pending in page.rows],
        "pager": _pager(page, t),
        "files": [_file(visit, target) for target in TARGETS],
        "changes": [_change(visit, change, _byline(change, t), t) for change in listed.values()],
    }


def changes(visit: Visit, t: Wording) -> Context:
    """A learning row. It may stay on the page for hours, so it does not say how long ago it was."""
    found = map(visit.store.change, visit.text("ids").split())
    return {"changes": [_change(visit, change, _actor(change.actor, t), t) for change in found]}


def undo(visit: Visit, t: Wording) -> Context:
    shown = undo_page.undo(visit)
    plan, steps = shown["plan"], shown["steps"].rows
    warnings = [f"{_place(each.item, t)} {brief(each.item.label)} {t.said(each.why)}" for each in plan.conflicts]
    if left_out := len(plan.steps) - len(steps):
        warnings.insert(0, t("change.more", n=left_out))
    if plan.overflow:
        warnings.append(t("card.no-room", file=NAMES[plan.overflow.data["target"]], n=plan.overflow.data["shortfall"]))
    is_possible = plan.steps and not plan.overflow
    return {
        "lead": t("undo.plan" if plan.steps else "error.conflict" if plan.conflicts else "empty.undo"),
        "edits": [_edit(_line(step, t)[0], step.before, step.after, visit) for step in steps],
        "warnings": warnings,
        "confirm": t("undo.rest" if plan.conflicts else "undo.confirm") if is_possible else "",
        "form": attrs.asdict(shown["form"]) | {"skip": "yes" if plan.conflicts else ""},
    }


def advice(visit: Visit, t: Wording) -> Context:
    """Lessons or recipes, with their drafts and the fields of their editor."""
    shown = lessons.advice(visit)
    kind, noun = shown["kind"], shown["kind"].NOUN
    drafts = [each for each in visit.store.proposals.pending() if any(isinstance(e.item, kind) for e in each.edits)]
    fields = [
        {
            "name": name,
            "label": t(f"field.{field}"),
            "hint": t.get(f"hint.{field}", ""),
            "long": field in kind.PARTS,
            "required": name in ("title", "remedy"),
        }
        for name, field in _form_fields(kind(title="", **dict.fromkeys(kind.PARTS, ""))).items()
    ]
    return {
        "lead": t(f"{noun}.lead"),
        "add": t(f"{noun}.add"),
        "empty": t("empty.match" if shown["total"] else f"empty.{noun}"),
        "drafts": [_proposal(pending, visit) for pending in drafts[: inbox_page.PROPOSALS]],
        "items": [_advice(item, shown["hits"].get(item.id, 0), visit) for item in shown["page"].rows],
        "pager": _pager(shown["page"], t),
        "fields": fields,
    }


def options(visit: Visit, t: Wording) -> Context:
    def described(field: settings.Field) -> Context:
        return {
            **{name: getattr(field, name) for name in ("name", "control", "range")},
            "label": t.get(f"setting.{field.name}", field.name),
            "value": field.value if isinstance(field.value, str) else json.dumps(field.value),
            "choices": [(choice, t.get(f"choice.{choice}", choice)) for choice in field.choices],
        }

    seen, tables = read_config(visit.store.home).revision, settings.fields(visit.store.settings)
    return {
        "seen": seen,
        "tables": [{"title": t(f"table.{name}"), "fields": list(map(described, tables[name]))} for name in _OPTIONS],
    }


def _unread(visit: Visit) -> list[str]:
    read_up_to = visit.read_up_to
    with writer_of(visit.store).read() as state:
        return unread.changes(state, read_up_to, inbox_page.NEW)


def _is_proposal(step: Step) -> bool:
    return isinstance(step.item, Proposal)


def _only_proposes(change: Change) -> bool:
    return len(change.proposals) == len(change.steps)


def _place(item: Item, t: Wording) -> str:
    return NAMES[item.target] if isinstance(item, Entry) else t.get(f"noun.{item.NOUN}", item.NOUN)


def _line(step: Step, t: Wording) -> tuple[str, str]:
    """What happened, and to which words."""
    item = step.item.edits[0].item if isinstance(step.item, Proposal) and step.item.edits else step.item
    return f"{t.verb(step)} · {_place(item, t)}", brief(item.label, 160)


def _actor(actor: str, t: Wording) -> str:
    return t.get(f"actor.{actor}", actor)


def _byline(change: Change, t: Wording) -> str:
    return f"{_actor(change.actor, t)} · {t.ago(change.time)}"


def _change(visit: Visit, change: Change, byline: str, t: Wording) -> Context:
    steps = [step for step in change.steps if step.kind != "proposal.approved"]  # the others say what it did
    rest = [(t("change.more", n=len(steps) - _LINES), "")] if steps[_LINES:] else []
    flags = {"item.new": visit.is_new(change.actor, change.id), "change.undone": change.undone_by}
    return {
        "id": change.id,
        "lines": [*(_line(step, t) for step in steps[:_LINES]), *rest],
        "byline": " · ".join(filter(None, [byline, brief(t.reason(change.reason), 240)])),
        "tags": [t(key) for key, applies in flags.items() if applies],
        "undone": bool(change.undone_by),
        "undoable": visit.can_undo(change),
    }


def _tags(item: Item, visit: Visit) -> list[str]:
    t, project = visit.t, getattr(item, "project", "")
    where = [t("item.project", name=visit.projects.name(project))] if project else []
    return [*where, t("item.held-tag")] if item.held else where


def _held(item: Item | None, t: Wording) -> list[str]:
    return [t.held(item)] if item and item.held else []


def _edit(title: str, before: Item | None, after: Item | None, visit: Visit) -> Context:
    """The whole text, old and new."""
    t, named = visit.t, visit.projects.named
    rows = [
        {"sign": row.sign, "pieces": [(t(f"field.{row.pieces[0][0]}"), False)] if row.sign == "field" else row.pieces}
        for row in diffs.rows(named(before), named(after), None)
    ]
    item = after or before
    return {"title": title, "tags": _tags(item, visit) if item else [], "rows": rows}


def _proposal(pending: Pending, visit: Visit) -> Context:
    t = visit.t

    def title(action: str, item: Item) -> str:
        return t(f"propose.{action}-{item.NOUN}", file=_place(item, t), name=brief(item.label))

    held = [warning for edit in pending.edits for warning in _held(edit.after, t)]
    why = pending.why and t("inbox.why", why=t.reason(pending.why))
    return {
        "id": f"{pending.id}@{pending.version}",  # so a decision holds only for the version that is shown
        "edits": [_edit(title(edit.action, edit.item), edit.before, edit.after, visit) for edit in pending.edits],
        "quote": pending.quote and _quote(pending.quote, t),
        "warnings": [*held, t("card.stale")] if pending.stale else held,
        "reasons": list(filter(None, [t.reason(pending.change.reason), why])),
        "byline": _byline(pending.change, t),
        "stale": pending.stale,
    }


def _quote(quote: Quote, t: Wording) -> Context:
    return {"text": quote.text, "source": " · ".join(filter(None, [t(f"card.from-{quote.origin}"), quote.source]))}


def _file(visit: Visit, target: Target) -> Context:
    store, t = visit.store, visit.t
    usage = store.memory.usage(target)
    entries = [
        {"text": entry.text, "tags": _tags(entry, visit) + ([_actor(entry.actor, t)] if entry.actor in MODELS else [])}
        for entry in store.memory.entries(target)
    ]
    amount = t("memory.usage", used=usage.used, limit=usage.limit)
    return {"name": NAMES[target], "usage": amount, "percent": usage.percent, "entries": entries}


def _form_fields(item: Advice) -> dict[str, str]:
    """The item's fields, by their names in the form that edits it."""
    parts = dict(zip(item.PARTS, ("trouble", "remedy"), strict=True))
    return {parts.get(field, field): field for field in text_fields(item)}


def _advice(item: Advice, hits: int, visit: Visit) -> Context:
    t, fields = visit.t, _form_fields(item)
    texts = {field: getattr(item, field) for field in fields.values() if field not in ("title", "project")}
    flags = {"item.off": not item.enabled, "advice.unconfirmed": item.by_agent, "advice.hits": hits}
    verbs = {
        "clear": item.held,
        "confirm": item.by_agent,
        "graduate": isinstance(item, Recipe),
        "disable" if item.enabled else "enable": True,
        "remove": True,
    }
    form = {"noun": item.NOUN, "id": item.id, "seen": revision(item)}
    return {
        "title": item.title,
        "tags": [*(t(key, n=hits) for key, applies in flags.items() if applies), *_tags(item, visit)],
        "fields": [(t(f"field.{field}"), text) for field, text in texts.items() if text],
        "warnings": _held(item, t),
        "verbs": [verb for verb, applies in verbs.items() if applies],
        "form": form | {name: getattr(item, field) for name, field in fields.items()},
    }


def _pager(page: Page[Any], t: Wording) -> Context:
    return {"number": page.number, "count": page.count, "label": t("pager.place", number=page.number, count=page.count)}
