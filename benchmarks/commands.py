"""Each everyday command as a whole process, on a new store and on a very large one."""

import itertools
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import lorelog
from stores import new_and_large, sentence
from timing import Row, Size, medians, ms

LIBRARIES = "import apsw, attrs, cyclopts, msgspec, rich.console"
INSTANT = ("status", "log")
_numbers = itertools.count()


def rows(size: Size) -> Iterable[Row]:
    (small, large), rounds = new_and_large(size), 9 if size == "full" else 3

    def floor() -> None:
        subprocess.run([sys.executable, "-c", LIBRARIES], check=True)

    for name in INSTANT:
        bare, *times = medians(floor, _command(small, name), _command(large, name), rounds=rounds)
        for which, time in zip(("new", "large"), times, strict=True):
            yield Row(f"`lorelog {name}`, {which} store", ms(time), f"its imports, {ms(bare)}", time / bare, at_most=2)
    for name in _COMMANDS:
        new, old = medians(_command(small, name), _command(large, name), rounds=rounds)
        yield Row(f"`lorelog {name}`", ms(old), f"new store, {ms(new)}", old / new, at_most=2)


def _command(home: Path, name: str) -> Callable[[], object]:
    with lorelog.open(home) as store:
        words = _COMMANDS.get(name, lambda _: [])(store)

    def run() -> None:
        arguments = [word.format(n=next(_numbers)) for word in words]
        command = [sys.executable, "-m", "lorelog", *name.split(), *arguments, "--store", home]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    return run


def _entry(store: lorelog.Store) -> str:
    return store.memory.entries()[0].id


def _rewording(store: lorelog.Store) -> str:
    change = store.memory.replace(_entry(store), sentence(-next(_numbers)))
    assert change
    return change.id


_COMMANDS: dict[str, Callable[[lorelog.Store], list[str]]] = {
    "memory list": lambda _: [],
    "memory replace": lambda store: [_entry(store), "Reworded {n} times."],
    "skill list": lambda _: [],
    "skill show": lambda _: ["task-1"],
    "skill append": lambda _: ["task-1", "Step {n}."],
    "lesson add": lambda _: ["Lesson {n}", "--prevention", "Check twice, {n}."],
    "lesson list": lambda _: [],
    "rule list": lambda _: [],
    "rule errors": lambda _: [],
    "log --actor review --until 2020-01-01T00:01Z": lambda _: [],
    "show": lambda store: [_rewording(store)],
    "blame": lambda _: ["memory"],
    "diff": lambda store: [_rewording(store)],
    "undo --dry-run": lambda store: [_rewording(store)],
    "pending": lambda _: [],
    "search": lambda _: ["How do I read the default value of an argument?"],
    "sessions": lambda _: [],
    "read": lambda store: [store.transcripts.sessions(limit=1)[0].id],
}
