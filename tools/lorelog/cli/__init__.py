"""The `lorelog` command. Each verb's module is imported only when it is run."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Group, MissingArgumentError, Parameter

from lorelog.cli.output import print_error
from lorelog_eventlog.error import Error

# Each verb, by the heading that it has in --help, with the module and the name of its function or App.
COMMANDS = {
    "Start": {
        "demo": "demo:demo",
        "status": "status:status",
        "panel": "panel:panel",
        "completion": "completion:command",
    },
    "What was learned": {
        "memory": "memory:app",
        "note": "notes:app",
        "skill": "skills:app",
        "lesson": "lessons:lesson_app",
        "recipe": "lessons:recipe_app",
        "rule": "rules:app",
        "cause": "causes:app",
        "learn": "causes:learn",
        "project": "projects:app",
        "tidy": "tidy:tidy",
    },
    "Audit and undo": {
        "log": "audit:log",
        "show": "show:show",
        "blame": "audit:blame",
        "explain": "explain:explain",
        "report": "report:report",
        "diff": "audit:diff",
        "undo": "undo:undo",
        "pending": "proposals:pending",
        "approve": "proposals:approve",
        "reject": "proposals:reject",
        "review": "review:review",
    },
    "What was said": {
        "search": "search:search",
        "sessions": "search:sessions",
        "read": "search:read",
        "forget": "search:forget",
    },
    "Harnesses and machines": {
        "install": "install:install",
        "uninstall": "install:uninstall",
        "mcp": "mcp:mcp",
        "import": "transfer:import_app",
        "export": "transfer:export_app",
        "sync": "sync:sync",
    },
    "Care": {
        "verify": "care:verify",
        "rebuild": "care:rebuild",
        "embed": "tidy:embed",
        "backup": "care:backup",
        "restore": "care:restore",
        "salvage": "care:salvage",
        "erase": "care:erase",
    },
}


def build(only: str = "") -> App:
    """The application; with just one verb if `only` names one."""
    app = App(
        name="lorelog",
        help="Audit, undo and export what an AI agent has learned.\n\nStart with `lorelog demo`.",
        default_parameter=Parameter(negative=()),
        version=_version,
        result_action="return_value",
    )
    headings = {name: Group(name, sort_key=place) for place, name in enumerate(COMMANDS)}
    verbs = {verb: (headings[name], source) for name, group in COMMANDS.items() for verb, source in group.items()}
    for verb in [only] if only in verbs else verbs:
        heading, source = verbs[verb]
        module, name = source.split(":")
        command = getattr(import_module(f"lorelog.cli.{module}"), name)
        app.command(command(build) if verb == "completion" else command, name=verb)
        app[verb].group = heading
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """0 on success, 1 if refused or a check failed, 2 for wrong usage."""
    if arguments is None:
        atexit.register(gc.freeze)  # the interpreter's last collection would add a tenth to a short command
    words = _options_last(list(sys.argv[1:] if arguments is None else arguments))
    try:
        return int(build(words[0] if words else "")(words, exit_on_error=False, print_error=False) or 0)
    except CycloptsError as misuse:
        usage = " ".join(["lorelog", *(misuse.command_chain or ()), "--help"])
        print_error(Error("usage", _described(misuse), f"`{usage}` lists what it takes."), as_json="--json" in words)
        return 2
    except Error as error:
        print_error(error, as_json="--json" in words)
        return 2 if error.code == "usage" else 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _described(misuse: CycloptsError) -> str:
    """Cyclopts would call a missing positional argument by an option's name, which no example uses."""
    argument = misuse.argument
    if not (isinstance(misuse, MissingArgumentError) and argument and argument.index is not None) or misuse.keyword:
        return str(misuse)
    command, name = " ".join(["lorelog", *(misuse.command_chain or ())]), argument.name.lstrip("-").upper()
    choices = argument.get_choices()
    return f"`{command}` needs {name}" + (f": one of {', '.join(choices)}." if choices else ".")


def _options_last(words: list[str]) -> list[str]:
    """Lets --store and --json come before the verb, as they may with git."""
    start = 0
    while start < len(words) and words[start].partition("=")[0] in ("--store", "--json"):
        start += 2 if words[start] == "--store" else 1
    end = words.index("--") if "--" in words else len(words)
    return words[start:end] + words[:start] + words[end:]


def _version() -> str:
    from importlib.metadata import version

    return version("lorelog")
