"""The `skill_learn` tool. It takes no path: settings decide where skills are written."""

from typing import Literal

import attrs

from lorelog.agent.caller import Caller
from lorelog.agent.tool import Result, Tool, argument
from lorelog.agent.tools.outcome import outcome
from lorelog.core.textfile import read_bytes
from lorelog.decide import skills
from lorelog.decide.context import Context
from lorelog.files.skill_copies import copies, own_checkout
from lorelog.text.checks import checked
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.skills import SKILL_FILE, Skill
from lorelog_projections.state import State


@attrs.frozen
class Arguments:
    name: str = argument("Like ship-docs")
    body: str = argument("Markdown steps, pitfalls, checks")
    description: str = argument("When to use it; needed to create", "")
    mode: Literal["create", "replace", "append"] = argument("Default create", "create")
    scope: Literal["project", "global"] = argument("Default project", "project")
    reason: str = argument("Why", "")


def run(session: Caller, arguments: Arguments) -> Result:
    name, mode = checked(arguments.name, "skill name", 255), arguments.mode

    def decide(state: State, context: Context) -> list[NewEvent]:
        if mode != "create" and not skills.find(state, name, context.project):
            raise Error("not-found", f"There is no skill {name!r}.", "Check its name, or use the mode create.")
        project = "" if (mode, arguments.scope) == ("create", "global") else None
        return skills.learn(state, context, name, arguments.description, arguments.body, mode, project=project)

    change = session.commit(decide, arguments.reason, [name])
    skill = change.steps[-1].after if change else None
    if not isinstance(skill, Skill):
        return outcome(session, change, "", "The skill already says that.") | {"name": name, "mode": mode}
    path, outdated = _paths(session, skill)
    note = f" {outdated} is not lorelog's to change, and was left as it is." if outdated else ""
    result = outcome(session, change, f"Saved the skill {skill.name} as {path}.{note}", "")
    return result | {"name": skill.name, "mode": mode, "path": path, "chars": len(skill.text)}


def skill_path(session: Caller, skill: Skill) -> str:
    """The copy that this session's host loads, or else the store's own."""
    return _paths(session, skill)[0]


def _paths(session: Caller, skill: Skill) -> tuple[str, str]:
    """A file that holds the skill, and the host's if that does not: git may have taken it away or changed it."""
    writer = session.writer
    roots = tuple(root for root in writer.settings.skills.roots if root.host == session.source)
    with writer.read() as state:
        here = own_checkout(state, writer.context())
        alone = len(skills.named(state, skill.name)) == 1
    own, *hosts = (c.folder / SKILL_FILE for c in copies(skill, writer.home, roots, [here], alone))
    if current := [path for path in hosts if read_bytes(path, skills.MAX_BYTES) == skill.text.encode()]:
        return str(current[0]), ""
    return str(own), str(hosts[0]) if hosts else ""


TOOL = Tool(
    "skill_learn",
    "Save a procedure that worked, or improve a skill.",
    Arguments,
    run,
    lambda settings: settings.agent.skill_tool,
)
