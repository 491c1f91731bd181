"""Every tool call: the guard before it, our answer in place of Hermes's, and its outcome afterwards."""

from functools import partial
from typing import Any

from lorelog.adapters.hermes import answers, held_skills, results, skills
from lorelog.adapters.hermes.host import Host
from lorelog.agent.tool import Result, Tool
from lorelog.agent.tools import attempt, doctor, log, recipe

TOOLS: list[Tool[Any]] = [recipe.TOOL, log.TOOL, doctor.TOOL]  # those of ours that Hermes has no twin of

_ANSWERS = {
    "memory": answers.memory,
    "session_search": answers.search,
    "skill_manage": skills.manage,
    "skill_view": skills.view,
}


def offered(host: Host) -> list[str]:
    return [tool.name for tool in host.session.tools()]


def before(host: Host, name: str, arguments: object) -> str | None:
    return None if host.turn.review else host.session.before_tool(name, arguments)


def answer(host: Host, name: str, arguments: dict[str, Any]) -> str:
    """An empty answer leaves the call to Hermes."""
    result = attempt(host.session, partial(_ANSWERS.get(name, partial(_run, name)), host, arguments))
    return results.for_hermes(result) if result else ""


def after(host: Host, name: str, arguments: object, result: str) -> str | None:
    """The result with advice added or held skills left out, if that changes it."""
    if name == "skills_list" and (listed := held_skills.out_of_list(host.session, result)):
        return listed
    if host.turn.review or results.never_ran(result):
        return None
    error = results.error_of(result)
    host.session.after_tool(name, arguments, error)
    advice = "" if error is None else host.session.unseen_context()
    return results.with_advice(result, advice) if advice else None


def _run(name: str, host: Host, arguments: object) -> Result:
    staged = any(host.ask("is_on", section, "write_approval") for section in ("memory", "skills"))
    result = host.writing(staged).call(name, arguments)
    return {key: result[key] for key in ("ok", "message")}
