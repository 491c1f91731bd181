"""Where a harness is registered. All else that is known about it is in its folder of `lorelog.adapters`."""

import os
from importlib import import_module
from typing import Any, Literal, get_args

from lorelog_eventlog.error import Error

HarnessName = Literal["dsh", "hermes", "claude-code", "codex"]
HARNESSES: tuple[str, ...] = get_args(HarnessName)
WITH_SKILL_CATEGORIES = ("hermes",)  # these keep each skill in a folder of its category
REVIEWING = "LORELOG_REVIEWING"  # set for a harness that runs a review, so that no hook learns from that

# The modules of a harness's folder, each imported only when it is needed. Only the first four are required.
Part = Literal[
    "install",  # HARNESS: what attaching it changes
    "skill_rules",  # HOST: its home, where it looks for skills, and which it loads
    "history",  # import_history and IMPORT_HELP: its saved conversations
    "activity",  # activity: when its latest sessions began, and its version
    "instructions",  # NAMES and loaded: the files, such as AGENTS.md, that it puts before its model
    "importer",  # import_home: what it has learned by itself
    "hooks",  # Conversation: its dialect of command hooks
    "reviewer",  # PROGRAM and ask: a review through its own program
]


def part(harness: str, name: Part) -> Any:
    if harness not in HARNESSES:
        raise Error("unknown-host", f"There is no harness called {harness!r}.", f"Use one of {', '.join(HARNESSES)}.")
    return import_module(f"lorelog.adapters.{harness.replace('-', '_')}.{name}")


def has(harness: str, name: Part) -> bool:
    """It imports nothing, as the hook asks this at every start."""
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "adapters", harness.replace("-", "_"), name)
    return harness in HARNESSES and (os.path.exists(f"{path}.py") or os.path.isdir(path))


def having(name: Part) -> list[str]:
    return [harness for harness in HARNESSES if has(harness, name)]
