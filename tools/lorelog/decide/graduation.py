"""Turning a recipe into a skill."""

from lorelog.decide import skills
from lorelog.decide.context import Context
from lorelog.decide.proposals import propose
from lorelog.text import skill_text
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.lessons import Mention, Recipe
from lorelog_eventlog.reasons import because
from lorelog_projections import advice
from lorelog_projections.state import State
from lorelog_projections.tokens import is_unspaced, words


def names(recipe: Recipe) -> list[str]:
    """The names that its skill may get, best first. A title that loses words in Latin letters gets the id too."""
    slug = skill_text.suggest_name(recipe.title)
    unique = f"{slug[: skill_text.MAX_NAME - 9].rstrip('-') or 'recipe'}-{recipe.id[:8]}"
    whole = all(not is_unspaced(word) and skill_text.suggest_name(word) for word in words(recipe.title))
    return [slug, unique] if slug and whole else [unique]


def graduate(state: State, context: Context, recipe: Recipe, name: str = "") -> list[NewEvent]:
    """Create a skill from it, unless that was done. No other skill is ever touched."""
    if recipe.held:
        raise Error("unsafe", f"The scanner holds this recipe ({recipe.flag}).", "Edit or clear it first.")
    description = brief(f"{recipe.title}. Use when: {recipe.problem}" if recipe.problem else recipe.title, 500)
    sections = {"Problem": recipe.problem, "Solution": recipe.solution, "Scope": recipe.scope}
    body = "\n\n".join([f"# {recipe.title}", *(f"## {title}\n\n{text}" for title, text in sections.items() if text)])
    for candidate in [name] if name else names(recipe):
        taken = skills.rival(state, candidate, recipe.project)
        if not taken:
            break
        if taken.text == skill_text.compose(candidate, description, body):
            return []
    events = skills.learn(state, context, candidate, description, body, project=recipe.project)
    return [*events, NewEvent("advice.nominated", Mention(item=recipe.id))] if events else []


def is_due(state: State, context: Context, recipe: Recipe) -> bool:
    settings = context.settings.lessons
    earned = advice.hits(state.db).get(recipe.id, 0) >= settings.graduation_hits
    return settings.graduation and earned and not advice.is_nominated(state.db, recipe.id)


def nominate(state: State, context: Context, recipe: Recipe) -> list[NewEvent]:
    """Propose it as a skill, once: whatever the person decides, they are not asked again."""
    if not is_due(state, context, recipe):
        return []
    if recipe.by_agent and skill_text.powers(skill_text.compose("recipe", "A recipe", recipe.solution)):
        return []
    why = because("recipe-in-use", recipe=recipe.id[:8])
    proposal = propose(state, context, graduate(state, context, recipe), why)
    return [*proposal, NewEvent("advice.nominated", Mention(item=recipe.id))]
