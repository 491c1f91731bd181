"""Lessons and recipes. A draft is a proposal, so every live lesson is one that a person confirmed."""

from collections.abc import Mapping
from typing import TypeVar

from lorelog.decide.admission import admit
from lorelog.decide.context import Context
from lorelog.decide.proposals import apply_or_propose
from lorelog.text.checks import brief, checked
from lorelog_eventlog.error import Error, phrase
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import Item, NewEvent, fold_text, same
from lorelog_eventlog.events.lessons import Advice, Lesson, Recipe
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.rules import Rule
from lorelog_eventlog.reasons import because
from lorelog_projections import advice, history, projects
from lorelog_projections.state import State

A = TypeVar("A", bound=Advice)
T = TypeVar("T", bound=Item)

LIMITS = {
    "title": 300, "mistake": 2000, "prevention": 2000, "problem": 2000, "solution": 4000,
    "scope": 500, "keywords": 1000, "trigger": 500, "project": 4096,
}  # fmt: skip
MAX_AGENT_RECIPES = 200


def add_lesson(
    state: State,
    context: Context,
    *,
    title: str,
    prevention: str,
    mistake: str = "",
    scope: str = "",
    keywords: str = "",
    trigger: str = "",
    project: str | None = None,
) -> list[NewEvent]:
    """It belongs to the writer's project unless `project` says otherwise; "" is everywhere."""
    lesson = Lesson(title=title, mistake=mistake, prevention=prevention, scope=scope, keywords=keywords)
    return _add(state, context, lesson.with_fields(trigger=trigger), project)


def add_recipe(
    state: State,
    context: Context,
    *,
    title: str,
    solution: str,
    problem: str = "",
    scope: str = "",
    keywords: str = "",
    project: str | None = None,
) -> list[NewEvent]:
    recipe = Recipe(title=title, problem=problem, solution=solution, scope=scope, keywords=keywords)
    return _add(state, context, recipe.with_fields(by_agent=context.actor == "agent"), project)


def _add(state: State, context: Context, item: Advice, project: str | None) -> list[NewEvent]:
    item = tidy(item.with_fields(id=context.new_id(), project=context.project if project is None else project))
    if twin(state, item, any_title=context.is_model):
        return []
    before = next(iter(state.keyed(type(item), item.key)), None)
    if before and not _may_correct(context, before, item):
        raise _exists(before)
    if item.by_agent and not before and advice.unconfirmed(state.db) >= MAX_AGENT_RECIPES:
        message = f"The agent already has {MAX_AGENT_RECIPES} recipes that nobody has confirmed."
        raise Error("full", message, "Ask the user to go through `lorelog recipe list`, and confirm or remove some.")
    return _write(state, context, before, item.with_fields(id=before.id, enabled=before.enabled) if before else item)


def twin(state: State, item: A, *, any_title: bool) -> A | None:
    """A live one that already says the same wherever this one would be offered."""
    if any_title:
        others = advice.with_remedy(state, type(item), item.remedy)
        visible = projects.visible(state.db, item.project)
        return next((other for other in others if other.project in visible), None)
    return next((other for other in state.keyed(type(item), item.key) if same(other, item)), None)


def _may_correct(context: Context, before: Advice, after: Advice) -> bool:
    """The agent may give its own recipe a better solution. Any other model's rewording waits for a person."""
    if after.by_agent:
        return before.by_agent and fold_text(before.trouble) == fold_text(after.trouble)
    return context.is_model


def edit(state: State, context: Context, before: Advice, fields: Mapping[str, str]) -> list[NewEvent]:
    context.require_person(f"edit a {before.NOUN}")
    if unknown := fields.keys() - set(text_fields(before)):
        hint = f"Use {', '.join(text_fields(before))}."
        raise Error("bad-argument", f"A {before.NOUN} has no field {brief(min(unknown))!r} to edit.", hint)
    after = tidy(before.with_fields(**fields, by_agent=False))
    if rival := next((other for other in state.keyed(type(after), after.key) if other.id != after.id), None):
        raise _exists(rival)
    return [] if same(before, after) else _write(state, context, before, after)


def _write(state: State, context: Context, before: Advice | None, after: Advice) -> list[NewEvent]:
    is_draft = context.is_model and not after.by_agent
    events = [transition(before, admit(context, after, before))]
    return apply_or_propose(state, context, events, because("draft", noun=after.NOUN) if is_draft else "")


def switch(context: Context, item: Advice | Rule, enabled: bool) -> list[NewEvent]:
    verb = "enable" if enabled else "disable"
    context.require_person(f"{verb} a {item.NOUN}")
    return [] if item.enabled == enabled else [NewEvent(f"{item.NOUN}.{verb}d", item.with_fields(enabled=enabled))]


def remove(context: Context, item: Advice | Rule) -> list[NewEvent]:
    context.require_person(f"remove a {item.NOUN}")
    return [transition(item, None)]


def require(state: State, kind: type[T], reference: str) -> T:
    """A live item by its id, the first four or more characters of that, or its whole title."""
    reference = checked(reference, "id", 10_000)
    if isinstance(item := state.get(history.item_id(state.db, reference) or reference), kind):
        return item
    if found := _only([item for item in state.all(kind) if fold_text(item.label) == fold_text(reference)], reference):
        return found
    if draft := find_draft(state, kind, reference):
        short = draft.id[:8]
        hint = f"Read it with `lorelog show {short}`, then `lorelog {kind.NOUN} confirm` or `lorelog reject` it."
        raise Error("not-found", f"The {kind.NOUN} {short} is still a draft.", hint)
    hint = f"`lorelog {kind.NOUN} list` shows them all."
    raise Error("not-found", f"There is no {kind.NOUN} {brief(reference)!r}.", hint)


def drafts(state: State, kind: type[Item]) -> list[Proposal]:
    """The proposals that would add or reword one."""
    return [draft for draft in state.all(Proposal) if any(isinstance(edit.after, kind) for edit in draft.edits)]


def find_draft(state: State, kind: type[Item], reference: str) -> Proposal | None:
    """By its proposal's id; or, if it would add a new one, by that one's id or title."""
    reference = checked(reference, "id", 10_000)
    wanted, title = history.item_id(state.db, reference), fold_text(reference)

    def is_named(draft: Proposal) -> bool:
        new = [edit.item for edit in draft.edits if not edit.before]
        return draft.id == wanted or any(item.id == reference or fold_text(item.label) == title for item in new)

    return _only(list(filter(is_named, drafts(state, kind))), reference)


def _only(found: list[T], reference: str) -> T | None:
    if len(found) > 1:
        ids = [item.id[:8] for item in found]
        raise Error("ambiguous", f"{brief(reference)!r} could be {', '.join(ids)}.", "Give the id.", candidates=ids)
    return next(iter(found), None)


def text_fields(item: Advice) -> tuple[str, ...]:
    return ("title", *item.PARTS, "scope", "keywords", *(["trigger"] if isinstance(item, Lesson) else []), "project")


def tidy(item: A) -> A:
    """The item with its text trimmed and within the limits. Nothing is ever cut."""
    fields = {name: checked(getattr(item, name), name, LIMITS[name]) for name in text_fields(item)}
    for name in item.PARTS:
        fields[name] = fields[name].replace("\r\n", "\n").strip()
    for name in fields.keys() & {"title", "scope", "keywords", "trigger"}:
        fields[name] = " ".join(fields[name].split())
    for name in ("title", item.PARTS[1]):
        if not fields[name]:
            raise Error("empty", phrase("A {noun} needs a {field}.", noun=item.NOUN, field=name), "Write one.")
    return item.with_fields(**fields)


def _exists(other: Advice) -> Error:
    noun, title = other.NOUN, brief(other.title)
    message = phrase("The {noun} {id} already has the title {title!r}.", noun=noun, id=other.id[:8], title=title)
    hint = phrase("Choose another title, or change that one with `lorelog {command} edit`.", command=noun)
    return Error("exists", message, hint, field="title")
