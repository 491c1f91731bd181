"""Whether a line of shell runs a command that a person named, however it is spelled."""

import re
from collections.abc import Iterator
from itertools import pairwise

from lorelog_projections.shell_syntax import Command, commands, program

_SHORT_OPTIONS = re.compile(r"-[A-Za-z]{1,4}")  # a longer one, as in `find -delete`, is a name of its own
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*")
_LAUNCHER = re.compile(
    r"(?:uv|poetry|pipenv|pdm|hatch|pipx|conda) run$|(?:bundle|npm|pnpm|yarn) exec$|python[\d.]* -m$|(?:np|uv|bun)x\b"
)
_MOST_OPTIONS = 20


def named(line: str) -> list[Command]:
    """The commands that a person's line names; those that they run in turn are part of their words."""
    return [command for command in commands(line) if not command.depth]


def runs(script: str, line: str) -> bool:
    """Whether `script` runs each command of `line`, in that order, perhaps with more options and operands."""
    wanted, run = named(line), (each for command in commands(script) for each in (command, *_launched(command)))
    return bool(wanted) and all(any(_is(command, each) for command in run) for each in wanted)


def _launched(command: Command) -> Iterator[Command]:
    """What it may start in a project's environment. A word after an option may be that option's value, or not."""
    if launcher := _LAUNCHER.match(" ".join((program(command), *command.words[1:2]))):
        rest = command.words[len(launcher[0].split()) :]
        for place, word in enumerate(rest[:_MOST_OPTIONS]):
            if not word.startswith("-"):
                yield command._replace(words=rest[place:])
                if not (place and rest[place - 1].startswith("-") and rest[place - 1] != "--"):
                    return


def _is(command: Command, wanted: Command) -> bool:
    if program(command) != program(wanted) or not set(wanted.extras) <= set(command.extras):
        return False
    (options, operands), (wanted_options, wanted_operands) = _sorted_out(command), _sorted_out(wanted)
    present, remaining = [word for word, _ in operands], (word for word, _ in operands)
    has_operands = all(word in (present if movable else remaining) for word, movable in wanted_operands)
    return wanted_options <= options and has_operands and _leads(command, wanted)


def _sorted_out(command: Command) -> tuple[set[str], list[tuple[str, bool]]]:
    """Its options, with `-rf` as `-r` and `-f`, and its operands, each with whether it may be a long option's value."""
    options: set[str] = set()
    operands: list[tuple[str, bool]] = []
    for previous, word in pairwise(command.words):
        if "--" in options or not word.startswith("-"):
            operands.append((word.rstrip("/") or word, previous.startswith("--")))
        elif _SHORT_OPTIONS.fullmatch(word):
            options.update(f"-{letter}" for letter in word[1:])
        else:
            name, _, value = word.partition("=")
            options.add(name)
            operands += [(value, True)] if value else []
    return options - {"--"}, operands


def _leads(command: Command, wanted: Command) -> bool:
    """Only options and their values may come before a subcommand: `git -C x push` pushes, `git stash push` does not."""
    if len(wanted.words) < 2 or not _SUBCOMMAND.fullmatch(verb := wanted.words[1]):
        return True
    previous = ""
    for word in command.words[1:]:
        if word == verb:
            return True
        if not word.startswith(("-", "+")) and (not previous.startswith("-") or "=" in previous):
            return False
        previous = word
    return False
