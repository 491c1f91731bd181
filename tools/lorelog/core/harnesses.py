"""Where a harness is registered. All else that is known about it is in its folder of `lorelog.adapters`."""

from importlib import import_module
from typing import Any, Literal, get_args

from lorelog_eventlog.error import Error

HarnessName = Literal["dsh", "hermes", "claude-code", "codex"]
HARNESSES: tuple[str, ...] = get_args(HarnessName)
WITH_SKILL_CATEGORIES = ("hermes",)  # these keep each skill in a folder of its category

# The modules of a harness's folder, each imported only when it is needed. The last two are optional.
Part = Literal[
    "install",  # HARNESS: what attaching it changes
    "skill_rules",  # HOST: its home, where it looks for skills, and which it loads
    "history",  # import_history and IMPORT_HELP: its saved conversations
    "importer",  # import_home: what it has learned by itself
    "hooks",  # Conversation: its dialect of command hooks
]


def part(harness: str, name: Part) -> Any:
    return import_module(_module(harness, name))


def having(name: Part) -> list[str]:
    from importlib.util import find_spec

    return [harness for harness in HARNESSES if find_spec(_module(harness, name))]


def _module(harness: str, name: Part) -> str:
    if harness not in HARNESSES:
        raise Error("unknown-host", f"There is no harness called {harness!r}.", f"Use one of {', '.join(HARNESSES)}.")
    return f"lorelog.adapters.{harness.replace('-', '_')}.{name}"
