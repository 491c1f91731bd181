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
    title: str = argument("A few words that name the fix.")
    problem: str = argument("What went wrong, with the telling words of the error.")
    solution: str = argument("What fixed it, with the exact commands.")
    scope: str = argument("The tool or area that it applies to, such as docker.", "")
    keywords: str = argument("Words of a request that should bring it up, separated by commas.", "")
    asSkill: bool = argument("Also save it as a skill.", False)
    everywhere: bool = argument("True if it holds in every project, not only this one.", False)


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
    "Record a fix that you have seen work, so that it is offered when the same problem comes again. "
    "To correct one of your own, record it again with the same title and problem.",
    Arguments,
    run,
    lambda settings: settings.lessons.recipe_tool,
)
