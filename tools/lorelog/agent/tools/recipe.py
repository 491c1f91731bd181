"""The `improve_record_recipe` tool."""

from functools import partial

import attrs

from lorelog.agent.caller import Caller
from lorelog.agent.tool import Result, Tool, argument
from lorelog.agent.tools.outcome import outcome
from lorelog.agent.tools.skill import skill_path
from lorelog.decide import graduation, lessons
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.lessons import Recipe
from lorelog_eventlog.events.skills import Skill


@attrs.frozen
class Arguments:
    title: str = argument("Short; reuse to correct")
    problem: str = argument("With the error text")
    solution: str = argument("With exact commands")
    scope: str = argument("Tool or area", "")
    keywords: str = argument("Comma separated", "")
    asSkill: bool = argument("Also save as skill", False)
    everywhere: bool = argument("For all projects", False)


def run(session: Caller, arguments: Arguments) -> Result:
    fields = attrs.asdict(arguments, filter=lambda _, value: isinstance(value, str))
    project = "" if arguments.everywhere else session.writer.project
    change = session.commit(partial(lessons.add_recipe, **fields, project=project))
    with session.writer.read() as state:
        recipe = lessons.twin(state, lessons.tidy(Recipe(**fields, project=project)), any_title=True)
    known = (
        f"That fix is already recorded, as recipe {recipe.id[:8]}." if recipe else "That fix already awaits approval."
    )
    result = outcome(session, change, "Recorded the recipe.", known) | {"id": recipe.id if recipe else None}
    if arguments.asSkill and recipe:
        skill = _graduate(session, recipe)
        return result | skill | {"message": f"{result['message']} {skill['message']}"}
    return result


def _graduate(session: Caller, recipe: Recipe) -> Result:
    """The recipe stays whatever becomes of the skill."""
    try:
        change = session.commit(partial(graduation.graduate, recipe=recipe), skills=graduation.names(recipe))
    except Error as refusal:
        return {"message": f"It was not saved as a skill: {refusal}"}
    skill = change.steps[-1].after if change else None
    if not isinstance(skill, Skill):
        return {"message": "The skill waits for the user's approval." if change else "It is a skill already."}
    path = skill_path(session, skill)
    return {"message": f"Saved the skill {skill.name} as {path}.", "skill": skill.name, "skillPath": path}


TOOL = Tool(
    "improve_record_recipe",
    "Record a fix that worked, for when the problem returns.",
    Arguments,
    run,
    lambda settings: settings.lessons.recipe_tool,
)
