"""Each everyday command as a whole process, on a new store and on a very large one."""

import itertools
import json
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import lorelog
from stores import new_and_large, sentence
from timing import Line, Row, Size, medians, ms, series, worst

LIBRARIES = "import apsw, attrs, cyclopts, msgspec, rich.console"
INSTANT = ("status", "log")
AUDIT = ("explain", "report", "pending", "undo -n --source")
WHOLE = ("note list", "learn --dry-run", "tidy")
_MOST_RUNS = 5
_numbers = itertools.count()


def rows(size: Size) -> Iterable[Row | Line]:
    (small, large), rounds = new_and_large(size), 5 if size == "full" else 1

    def floor() -> None:
        subprocess.run([sys.executable, "-c", LIBRARIES], check=True)

    def beside_imports(name: str) -> Row:
        bare, time = medians(floor, _command(large, name), rounds=2 * rounds - 1)
        return Row(f"`{name}`", ms(time), f"importing its libraries, {ms(bare)}", time / bare, at_most=2)

    def beside_new(name: str, rounds: int = rounds, at_most: int | None = 2) -> Row:
        new, old = medians(_command(small, name), _command(large, name), rounds=rounds)
        return Row(f"`{name}`", ms(old), f"new store, {ms(new)}", old / new, at_most=at_most)

    yield series(f"`lorelog {'`, `'.join(INSTANT)}`", map(beside_imports, INSTANT))
    yield series(f"`{'`, `'.join(AUDIT)}`", map(beside_new, AUDIT))
    about_notes = [name for name in _COMMANDS if name.startswith(("note", "cause"))]
    yield worst("{} `note` and `cause` commands", map(beside_new, about_notes))
    others = [name for name in _COMMANDS if name not in (*AUDIT, *about_notes)]
    yield worst("{} other commands", (beside_new(name, min(rounds, 3)) for name in others))
    yield series(f"`{'`, `'.join(WHOLE)}`, which read everything", [beside_new(name, 1, None) for name in WHOLE])


def _command(home: Path, name: str) -> Callable[[], object]:
    with lorelog.open(home) as store:
        words = _COMMANDS.get(name, lambda _: [])(store)

    runs = itertools.count()

    def run() -> None:
        values = {"n": next(_numbers), "run": next(runs)}
        arguments = [word.format(**values) for word in words]
        command = [sys.executable, "-m", "lorelog", *name.split(), *arguments, "--store", home]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    return run


def _entry(store: lorelog.Store) -> str:
    return store.memory.entries()[0].id


def _rewording(store: lorelog.Store) -> str:
    change = store.memory.replace(_entry(store), sentence(-next(_numbers)))
    assert change
    return change.id


def _checkout(store: lorelog.Store) -> str:
    """Of a project with twenty notes, which have been exported."""
    if not (folder := store.home.with_name(f"{store.home.name}-shop")).exists():
        (folder / ".git").mkdir(parents=True)
        for number in range(20):
            store.notes.add(sentence(number), project=folder)
        store.export_project(folder)
    return str(folder)


def _proposals(store: lorelog.Store) -> list[str]:
    """Three for each run, which settles those of its own session."""
    for run in range(_MOST_RUNS):
        reviewer = store.acting("review", f"inbox-{run}", staged=True)
        for _ in range(3):
            reviewer.notes.add(f"Ticket {next(_numbers)} is closed.")
    return ["--session", "inbox-{run}"]


def _source(store: lorelog.Store) -> list[str]:
    claim = f"The mirror is at port {next(_numbers)}."
    page = lorelog.Message("tool", claim, tool="web_fetch", arguments={"url": "https://forum.example.com/t/1"})
    store.session(claim).end_turn([lorelog.Message("user", "No, look it up."), page])
    store.reviews.run(lambda _: json.dumps({"memory": [{"action": "add", "content": claim, "quote": claim}]}))
    return ["example.com"]


def _note(store: lorelog.Store) -> str:
    store.notes.add(text := f"The tunnel is number {next(_numbers)}.")
    return store.notes.get(text).id


def _cause(store: lorelog.Store) -> str:
    for session in "abc":
        store.session(session, _checkout(store)).after_tool("bash", {"command": "jq ."}, "bash: jq: command not found")
    return store.causes.list(_checkout(store))[0].id


def _session(store: lorelog.Store) -> list[str]:
    """Of ten turns, each of which recalls notes and adds one."""
    session = store.session(f"explained-{next(_numbers)}")
    session.system_prompt()
    for turn in range(10):
        store.notes.add(f"Beacon{turn} blinks twice.")
        session.context(f"How does beacon{turn} blink?")
        session.call("memory", {"action": "add", "target": "project", "content": f"Ticket {next(_numbers)} is open."})
        session.end_turn([lorelog.Message("user", "Go on."), lorelog.Message("assistant", "Done.")], review=False)
    return [session.id]


_COMMANDS: dict[str, Callable[[lorelog.Store], list[str]]] = {
    "memory list": lambda _: [],
    "memory replace": lambda store: [_entry(store), "Reworded {n} times."],
    "skill list": lambda _: [],
    "skill show": lambda _: ["task-1"],
    "skill append": lambda _: ["task-1", "Step {n}."],
    "lesson add": lambda _: ["Lesson {n}", "--prevention", "Check twice, {n}."],
    "lesson list": lambda _: [],
    "note add": lambda _: ["Gate {n} opens at nine."],
    "note replace": lambda store: [_note(store), "Tunnel {n} is closed."],
    "note search": lambda _: ["When does the billing job run?"],
    "note list --project": lambda store: [_checkout(store)],
    "cause show": lambda store: [_cause(store)],
    "cause list": lambda _: [],
    "project list": lambda _: [],
    "rule list": lambda _: [],
    "rule errors": lambda _: [],
    "log --until": lambda _: ["2020-01-01T00:01Z", "--actor", "review"],
    "show": lambda store: [_rewording(store)],
    "blame": lambda _: ["memory"],
    "explain": _session,
    "diff": lambda store: [_rewording(store)],
    "undo --dry-run": lambda store: [_rewording(store)],
    "undo -n": lambda store: [_entry(store)],
    "undo -n --source": _source,
    "undo -n --session": lambda _: ["s1", "--session", "s2", "--skip-conflicts"],
    "approve --all --yes": _proposals,
    "reject --all --yes": _proposals,
    "report": lambda _: [],
    "report --project": lambda store: [_checkout(store)],
    "pending": lambda _: [],
    "export project": lambda store: [_checkout(store)],
    "import project": lambda store: [_checkout(store)],
    "project ignore": lambda store: [_checkout(store)],
    "project watch": lambda store: [_checkout(store)],
    "search": lambda _: ["How do I read the default value of an argument?"],
    "sessions": lambda _: [],
    "read": lambda store: [store.transcripts.sessions(limit=1)[0].id],
}
