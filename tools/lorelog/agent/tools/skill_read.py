"""The `skill_read` tool, and the prompt's list of skills: both for an agent whose harness loads none."""

from collections.abc import Iterable
from functools import lru_cache

import attrs

from lorelog.agent.caller import Caller
from lorelog.agent.tool import Result, Tool, argument
from lorelog.decide import skills
from lorelog.files.survey import Scope
from lorelog.text import skill_text
from lorelog.text.checks import brief, checked
from lorelog.text.injected import fence
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.skills import SKILL_FILE, Skill
from lorelog_projections import projects

_MOST_NAMES = 1000
_MOST_CHARS = 100_000
_DESCRIPTION_CHARS = 200


@attrs.frozen
class Arguments:
    name: str = argument("Omit to list all", "")
    file: str = argument("Another of its files", SKILL_FILE)


def run(session: Caller, arguments: Arguments) -> Result:
    name = checked(arguments.name, "skill name", 255)
    with session.writer.read(Scope(skills=[name] if name else None)) as state:
        if not name:
            names = ", ".join(skill.name for skill in skills.latest(state, session.project, _MOST_NAMES))
            return {"message": fence("skill", names) if names else "There are no skills yet."}
        visible = projects.visible(state.db, session.project)
        skill = next((each for each in skills.named(state, name) if each.project in visible and not each.held), None)
    if skill is None:
        raise Error("not-found", f"There is no skill {brief(name)!r}.", "Call skill_read without a name to list them.")
    readable = [path for path, file in skill.files.items() if not file.binary]
    if arguments.file not in readable:
        raise Error("not-found", "The skill has no such text file.", f"It has: {', '.join(readable)}.")
    text = skill.files[arguments.file].text
    rest = f"\n[{len(text) - _MOST_CHARS:,} more characters are left out.]" if len(text) > _MOST_CHARS else ""
    others = ", ".join(path for path in readable if path != arguments.file)
    files = f"\n\nIts other files: {others}" if others else ""
    return {"message": fence("skill", f"{text[:_MOST_CHARS]}{rest}{files}"), "name": skill.name}


def lines(listed: Iterable[Skill]) -> list[str]:
    return [f"- {skill.name}: {_description(skill.text)}" for skill in listed]


@lru_cache(maxsize=100)  # a prompt is made again for each request
def _description(text: str) -> str:
    return brief(skill_text.describe(text), _DESCRIPTION_CHARS)


TOOL = Tool(
    "skill_read",
    "Read a skill before such work.",
    Arguments,
    run,
    lambda settings: True,
)
