"""Turning a recipe into a skill."""

from typing import cast

from lorelog.decide import skills
from lorelog.decide.context import Context
from lorelog.decide.proposals import propose
from lorelog.text import skill_text
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error, phrase
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.lessons import Mention, Recipe
from lorelog_eventlog.events.skills import Skill
from lorelog_eventlog.reasons import because
from lorelog_projections import advice, versions
from lorelog_projections.state import State
from lorelog_projections.tokens import is_unspaced, words


def names(recipe: Recipe) -> list[str]:
    """The names that its skill may get, best first. A title that loses words in Latin letters gets the id too."""
    slug = skill_text.suggest_name(recipe.title)
    unique = f"{slug[: skill_text.MAX_NAME - 9].rstrip('-') or 'recipe'}-{recipe.id[:8]}"
    whole = all(not is_unspaced(word) and skill_text.suggest_name(word) for word in words(recipe.title))
    return [slug, unique] if slug and whole else [unique]


def skill_from(state: State, recipe: Recipe) -> Skill | None:
    """The skill that was made from it, however either has been edited since."""
    for version in cast(list[Recipe], versions.select(state.db, "v.item = ?", recipe.id)) or [recipe]:
        for name in names(version):
            if skill := skills.rival(state, name, version.project):
                text = skill_text.compose(name, *_wording(version))
                if any(each.id == skill.id and each.text == text for each in [skill, *state.ever(Skill, skill.key)]):
                    return skill
    return None


def _wording(recipe: Recipe) -> tuple[str, str]:
    """The description and the body of its skill."""
    description = brief(f"{recipe.title}. Use when: {recipe.problem}" if recipe.problem else recipe.title, 500)
    sections = {"Problem": recipe.problem, "Solution": recipe.solution, "Scope": recipe.scope}
    parts = [f"# {recipe.title}", *(f"## {title}\n\n{text}" for title, text in sections.items() if text)]
    return description, "\n\n".join(parts)


def graduate(state: State, context: Context, recipe: Recipe, name: str = "") -> list[NewEvent]:
    """Create a skill from it, unless that was done and no other name is given. No other skill is ever touched."""
    if recipe.held:
        message = phrase("The scanner holds this recipe ({flag}).", flag=recipe.flag)
        raise Error("unsafe", message, "Edit or clear it first.")
    if not name and skill_from(state, recipe):
        return []
    description, body = _wording(recipe)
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
