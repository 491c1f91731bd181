"""The agent's tools. None of them can approve, reject, undo or erase."""

from collections.abc import Callable
from typing import Any

from lorelog.agent.caller import Caller
from lorelog.agent.tool import Result, Tool, refusal
from lorelog.core.settings import Settings
from lorelog.fail_open import STORE_FAILURES, record_failure
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error


def enabled(settings: Settings, reads_skills: bool = True) -> list[Tool[Any]]:
    from lorelog.agent.tools import doctor, log, memory, recipe, search, skill, skill_read

    tools: list[Tool[Any]] = [memory.TOOL, skill.TOOL, doctor.TOOL, log.TOOL, recipe.TOOL, search.TOOL]
    tools += [skill_read.TOOL] if reads_skills else []
    return [tool for tool in tools if tool.enabled(settings)]


def call(session: Caller, name: str, arguments: object) -> Result:
    def run() -> Result:
        tool = _named(name, enabled(session.writer.settings))
        return {"ok": True, **tool.run(session, tool.parse(arguments))}

    return attempt(session, run)


def attempt(session: Caller, run: Callable[[], Result]) -> Result:
    """What `run` answers, or a refusal in place of whatever it raises."""
    try:
        return run()
    except Error as error:
        if error.code in STORE_FAILURES:
            record_failure(session.writer.home, "tool call", error)
        return refusal(error)
    except Exception as failure:
        record_failure(session.writer.home, "tool call", failure)
        hint = "Carry on without it; `lorelog status` shows the user what happened."
        return refusal(Error("failed", f"lorelog failed with {type(failure).__name__}.", hint))


def _named(name: str, tools: list[Tool[Any]]) -> Tool[Any]:
    for tool in tools:
        if tool.name == name:
            return tool
    hint = f"The tools that are switched on are: {', '.join(tool.name for tool in tools) or 'none'}."
    raise Error("unknown-tool", f"There is no tool {brief(str(name))!r}.", hint)
