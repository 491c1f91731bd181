"""The `memory` tool. It takes the arguments of the tool of that name in Hermes too."""

from functools import partial
from typing import Literal

import attrs

from lorelog.agent.caller import Caller
from lorelog.agent.tool import Result, Tool, argument, refusal
from lorelog.agent.tools.outcome import outcome
from lorelog.decide import capacity, memory
from lorelog.decide.memory import Operation
from lorelog.files.survey import Scope
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import TARGETS, Entry, Target
from lorelog_projections.history import Change
from lorelog_projections.memory_file import NAMES

_CONTENT = "The whole text of the entry, for add and replace."
_OLD_TEXT = "For replace and remove: the entry's id, or a piece of text that only it holds."


@attrs.frozen
class Step:
    action: Literal["add", "replace", "remove"] = argument("What to do.")
    content: str = argument(_CONTENT, "")
    old_text: str = argument(_OLD_TEXT, "")


@attrs.frozen
class Arguments:
    action: Literal["add", "replace", "remove", "list"] | None = argument("What to do, if it is one thing.", None)
    target: Literal["memory", "user"] | None = argument("`user` for facts about the user, else `memory`.", None)
    content: str = argument(_CONTENT, "")
    old_text: str = argument(_OLD_TEXT, "")
    operations: tuple[Step, ...] = argument("Several steps, applied all or none; size is checked at the end.", ())
    reason: str = argument("Why, in a few words; kept in the log.", "")


def run(session: Caller, arguments: Arguments) -> Result:
    if arguments.operations:
        steps = arguments.operations
        beside = arguments.content, arguments.old_text
        if any(beside) and beside not in [(step.content, step.old_text) for step in steps]:
            raise Error("bad-argument", "Nothing was saved: one step is outside operations.", "Put them all inside it.")
    elif arguments.action == "list":
        return _with_files(session, arguments.target, outcome(session, None, "", ""), listed=True)
    elif arguments.action:
        steps = (Step(arguments.action, arguments.content, arguments.old_text),)
    else:
        raise Error("bad-argument", "Nothing was asked for.", "Give an action, or a list of operations.")
    operations = [Operation(step.action, step.content, step.old_text, arguments.target) for step in steps]
    try:
        change = session.commit(partial(memory.decide, operations=operations), arguments.reason)
    except Error as error:
        if error.code == "not-found":
            error.hint = "Name one of these entries by its id."
        elif error.code not in ("full", "ambiguous"):
            raise
        return _with_files(
            session, error.data.get("target", arguments.target), refusal(error), error.code == "not-found"
        )
    result = outcome(session, change, " ".join(["Saved.", *_warnings(change, operations)]), "It is already so.")
    written = [step.item.target for step in change.steps if isinstance(step.item, Entry)] if change else []
    return _with_files(session, next(iter(written), arguments.target or "memory"), result, listed=False)


def _warnings(change: Change | None, operations: list[Operation]) -> list[str]:
    steps = [step for step in change.steps if step.before and not step.before.held] if change else []
    pieces = [operation.old_text.strip() for operation in operations if operation.action == "replace"]
    return list(dict.fromkeys(filter(None, (memory.dropped_text(step, piece) for step in steps for piece in pieces))))


def _with_files(session: Caller, target: Target | None, result: Result, listed: bool) -> Result:
    """Add the usage and entries of one file, or of both; `listed` puts the entries into the message too."""
    targets = [target] if target else TARGETS
    with session.writer.read(Scope(TARGETS, TARGETS)) as state:
        files = [(t, capacity.usage(state, session.writer.settings, t), state.entries(t)) for t in targets]
    lines = [result["message"].strip()]
    for name, usage, entries in files:
        lines += [f"{NAMES[name]} is at {usage}.", capacity.listing(entries) if listed else ""]
    return result | {
        "message": "\n".join(filter(None, lines)),
        "target": targets[0],
        "usage": str(files[0][1]),
        "entries": [
            {"id": entry.id[:8], "target": entry.target, "text": entry.text}
            for _, _, entries in files
            for entry in entries
            if not entry.held
        ],
    }


TOOL = Tool(
    "memory",
    "Keep short, lasting notes that later sessions are shown: the user's preferences and corrections, and facts about "
    "the environment. Space is limited. Replace swaps a whole entry. To make room, remove and add in one call with "
    "`operations`. Never save secrets or passing state.",
    Arguments,
    run,
    lambda settings: settings.agent.memory_tool,
)
