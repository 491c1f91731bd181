"""`lorelog lesson` and `lorelog recipe`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

from lorelog.cli import render
from lorelog.cli.common import COMMON, At, Common, Reason
from lorelog.cli.output import Part, say, table
from lorelog.core.plain import plain
from lorelog.decide.blocks import record
from lorelog.projects import name_of, require_project
from lorelog.store import Store, writer_of
from lorelog.text.checks import brief
from lorelog_eventlog.events.lessons import Advice

if TYPE_CHECKING:
    from lorelog.store import Store
    from lorelog.subjects.lessons import Lessons, Recipes

Keywords = Annotated[str, Parameter(help="Words or phrases that bring it up, separated by commas.")]
Scope = Annotated[str, Parameter(help="The tool or area that it applies to.")]
Project = Annotated[str, Parameter(help="Apply it only in this project: its name, or a folder in it.")]
Id = Annotated[str, Parameter(name="id", help="Its id, or the first four or more characters.")]

lesson_app = App(help="Mistakes, each with its prevention.")
recipe_app = App(help="Fixes that worked.")


def add_verbs(app: App, noun: str, verbs: dict[str, str]) -> None:
    """Commands that only pass an id to the method of the same name."""

    def make(verb: str) -> Callable[..., None]:
        def command(reference: Id, *, reason: Reason = "", common: Common = COMMON) -> None:
            with common.open() as store:
                common.emit_change(getattr(getattr(store, f"{noun}s"), verb)(reference, reason=reason))

        command.__doc__ = f"{verbs[verb]}\n\nExample: `lorelog {noun} {verb} 3fa2`"
        return command

    for verb in verbs:
        app.command(make(verb), name=verb)


def _add_shared(app: App, noun: str, of: "Callable[[Store], Lessons | Recipes]") -> None:
    def list_all(*, at: At = None, common: Common = COMMON) -> None:
        with common.open(at) as store:
            items, hits, drafts = of(store).list(), of(store).hits(), of(store).drafts()
        rows: list[list[Any]] = [
            [render.short(i.id), render.actor(i.actor), str(hits.get(i.id, 0)), [*_marks(i), brief(i.title)]]
            for i in items
        ]
        rows += [
            [
                render.short(d.id),
                render.actor(d.change.actor),
                "",
                [("[draft] ", "magenta"), brief(d.edits[0].item.label)],
            ]
            for d in drafts
        ]
        common.emit(
            [plain(item) | {"hits": hits.get(item.id, 0), "draft": ""} for item in items]
            + [plain(draft.edits[0].item) | {"hits": 0, "draft": draft.id} for draft in drafts],
            lambda _: table(rows, ("id", "by", "hits", "title")) if rows else say(f"No {noun}s yet."),
        )

    def show(reference: Id, *, at: At = None, common: Common = COMMON) -> None:
        with common.open(at) as store:
            item = of(store).get(reference)
            project = name_of(writer_of(store), item.project)
        details = {"Keywords": item.keywords, "Trigger": getattr(item, "trigger", ""), "Project": project}
        more = [f"\n{name}: {text}" for name, text in details.items() if text]
        heading = render.short(item.id), " ", render.actor(item.actor), " ", *_marks(item)
        common.emit(item, lambda _: say(*heading, "\n", record(item), *more))

    list_all.__doc__ = f"List the {noun}s, their hits and their drafts.\n\nExample: `lorelog {noun} list`"
    show.__doc__ = f"Print a whole {noun}.\n\nExample: `lorelog {noun} show 3fa2`"
    app.command(list_all, name="list")
    app.command(show)
    verbs = {
        "confirm": "Approve a draft, or vouch for what the agent recorded.",
        "enable": f"Offer a {noun} again.",
        "disable": f"Keep a {noun}, but stop offering it.",
        "clear": f"Let a {noun} that the scanner holds back into prompts.",
        "remove": f"Remove a {noun}.",
    }
    add_verbs(app, noun, verbs)


def _marks(item: Advice) -> list[Part]:
    marks = {"[off] ": not item.enabled, "[unconfirmed] ": item.by_agent}
    return [*render.held(item), *((mark, "dim") for mark, applies in marks.items() if applies)]


def _given(store: Store, project: str | None, **fields: str | None) -> dict[str, str]:
    fields["project"] = project and require_project(writer_of(store), project)
    return {name: text for name, text in fields.items() if text is not None}


@lesson_app.command(name="add")
def add_lesson(
    title: str,
    *,
    prevention: Annotated[str, Parameter(help="What to do instead.")],
    mistake: Annotated[str, Parameter(help="What went wrong.")] = "",
    scope: Scope = "",
    keywords: Keywords = "",
    trigger: Annotated[str, Parameter(help="Commands before which it is given, separated by commas.")] = "",
    project: Project = "",
    reason: Reason = "",
    common: Common = COMMON,
) -> None:
    """Add a confirmed lesson.

    Example: `lorelog lesson add "Check the branch" --prevention "Run git status first." --keywords "push, branch"`
    """
    with common.open() as store:
        fields = _given(store, project, mistake=mistake, prevention=prevention, scope=scope, keywords=keywords)
        common.emit_change(
            store.lessons.add(title, **fields, trigger=trigger, reason=reason), "That lesson is already there."
        )


@recipe_app.command(name="add")
def add_recipe(
    title: str,
    *,
    solution: Annotated[str, Parameter(help="What fixed it.")],
    problem: Annotated[str, Parameter(help="What went wrong.")] = "",
    scope: Scope = "",
    keywords: Keywords = "",
    project: Project = "",
    reason: Reason = "",
    common: Common = COMMON,
) -> None:
    """Add a recipe.

    Example: `lorelog recipe add "Clear the cache" --problem "Stale build" --solution "Delete .cache, then make."`
    """
    with common.open() as store:
        fields = _given(store, project, problem=problem, solution=solution, scope=scope, keywords=keywords)
        common.emit_change(store.recipes.add(title, **fields, reason=reason), "That recipe is already there.")


@lesson_app.command(name="edit")
def edit_lesson(
    reference: Id,
    *,
    title: str | None = None,
    mistake: str | None = None,
    prevention: str | None = None,
    scope: str | None = None,
    keywords: str | None = None,
    trigger: str | None = None,
    project: str | None = None,
    reason: Reason = "",
    common: Common = COMMON,
) -> None:
    """Change the fields that are given.

    Example: `lorelog lesson edit 3fa2 --keywords "push, merge"`
    """
    with common.open() as store:
        fields = _given(
            store, project, title=title, mistake=mistake, prevention=prevention, scope=scope, keywords=keywords
        )
        fields |= _given(store, None, trigger=trigger)
        common.emit_change(store.lessons.edit(reference, **fields, reason=reason))


@recipe_app.command(name="edit")
def edit_recipe(
    reference: Id,
    *,
    title: str | None = None,
    problem: str | None = None,
    solution: str | None = None,
    scope: str | None = None,
    keywords: str | None = None,
    project: str | None = None,
    reason: Reason = "",
    common: Common = COMMON,
) -> None:
    """Change the fields that are given, which also confirms the recipe.

    Example: `lorelog recipe edit 3fa2 --solution "Run make clean."`
    """
    with common.open() as store:
        fields = _given(store, project, title=title, problem=problem, solution=solution, scope=scope, keywords=keywords)
        common.emit_change(store.recipes.edit(reference, **fields, reason=reason))


@recipe_app.command
def graduate(
    reference: Id,
    *,
    name: Annotated[str, Parameter(help="Of the skill; by default, made from the title.")] = "",
    reason: Reason = "",
    common: Common = COMMON,
) -> None:
    """Create a skill from a recipe. It never replaces another skill.

    Example: `lorelog recipe graduate 3fa2 --name clear-cache`
    """
    with common.open() as store:
        common.emit_change(store.recipes.graduate(reference, name, reason=reason), "It is a skill already.")


_add_shared(lesson_app, "lesson", lambda store: store.lessons)
_add_shared(recipe_app, "recipe", lambda store: store.recipes)
