"""`lorelog-hook` as a whole process, for each event, on a new store and on a very large one."""

import itertools
import json
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import lorelog
from stores import new_and_large, sentence
from timing import Line, Row, Size, medians, ms, series

FLOOR = "import apsw, msgspec"
HOOK = Path(sysconfig.get_path("scripts"), "lorelog-hook")
_COMMAND = "python3 report.py"
_ROOT_OPTIONS = 'project_path = ".claude/skills"\nadopt = true\n'
_numbers = itertools.count()


def rows(size: Size) -> Iterable[Row | Line]:
    homes, rounds = new_and_large(size), 15 if size == "full" else 3
    sessions = [_Session(_as_installed(home)) for home in homes]

    def floor() -> None:
        subprocess.run([sys.executable, "-c", FLOOR], check=True)

    def timed(work: Callable[["_Session"], None], at_most: float) -> list[Row]:
        """On the new store, and on the large one."""
        bare, *times = medians(floor, *(partial(work, session) for session in sessions), rounds=rounds)
        return [Row(work.__name__, ms(time), f"`{FLOOR}`", time / bare, at_most=at_most) for time in times]

    with ExitStack() as stack:
        for home in homes:
            stack.enter_context(lorelog.open(home))  # as the client's MCP server has it
            stack.callback((home / "config.toml").unlink)  # other benchmarks use these stores
        around = [timed(work, 1.5)[1] for work in (_Session.before, _Session.before_in_codex, _Session.after)]
        yield series("hook before a call, the same in Codex, after one that worked", around)
        opening = _Session.prompt, _Session.failure, _Session.stopped, _Session.start, _Session.stop
        new, large = zip(*(timed(work, 1.8) for work in opening), strict=True)
        yield series("hook with a prompt, after a failure, stopping a call, at start, at stop", new)
        yield series("the same on the large store", large)


def _as_installed(home: Path) -> Path:
    """With the config.toml of `lorelog install`, and notes, rules and lessons. Its sessions work in a repository."""
    subprocess.run(["git", "init", "-q", home.parent / "shop"], check=True)
    root = json.dumps(str(home.with_name(f"{home.name}-skills")))
    (home / "config.toml").write_text(f'[[skills.roots]]\npath = {root}\nhost = "claude-code"\n{_ROOT_OPTIONS}')
    with lorelog.open(home) as store:
        store.refresh()
        for number in range(200):
            store.notes.add(f"{sentence(number)} Ask desk {number}.", project=home.parent / "shop")
        for number in range(20):
            store.rules.add("Bash", {"command": f"make job-{number}"}, mode="deny", reason="It is gone.")
            store.lessons.add(
                title=f"Build step {number}", mistake=sentence(number), prevention="Check the build first."
            )
        for number in range(300):  # and causes, many of them met with the command that is timed
            session = store.session(f"past-{number}", home.parent / "shop")
            for command, error in (
                (f"tool{number % 30} a.txt", f"bash: tool{number % 30}: command not found"),
                (f"python3 job{number}.py", f"KeyError: 'field{number % 50}'"),
                (f"PYTHONPATH=src python3 job{number}.py", None),
            ):
                session.after_tool("Bash", {"command": command}, error)
    return home


class _Session:
    def __init__(self, home: Path) -> None:
        self._home, self._id = home, f"session-{home.name}-{next(_numbers)}"
        self._transcript, self._rollout = (home.with_name(f"{self._id}.{kind}.jsonl") for kind in ("claude", "codex"))
        self._desks = itertools.count(100)
        self._send("SessionStart", source="startup")

    def before(self) -> None:
        assert not self._send("PreToolUse", **_call(_COMMAND))

    def before_in_codex(self) -> None:
        """The rollout has gained a call that worked."""
        call = {"call_id": f"call-{next(_numbers)}", "name": "exec_command", "arguments": '{"cmd": "ls"}'}
        result = {"call_id": call["call_id"], "output": f"Process exited with code 0\nOutput:\n{sentence(0) * 50}"}
        for kind, item in (("function_call", call), ("function_call_output", result)):
            _append(self._rollout, {"type": "response_item", "payload": {"type": kind} | item})
        assert not self._send("PreToolUse", "codex", transcript_path=str(self._rollout), **_call("ls"))

    def after(self) -> None:
        self._send("PostToolUse", tool_response={"stdout": sentence(0) * 50}, **_call(_COMMAND))

    def failure(self) -> None:
        self._send("PostToolUseFailure", error="Exit code 2\nNo such target", **_call(f"make step-{next(_numbers)}"))

    def stopped(self) -> None:
        assert b"deny" in self._send("PreToolUse", **_call("make job-1"))

    def start(self) -> None:
        said = self._send("SessionStart", source="startup", session_id=f"{self._id}-{next(_numbers)}")
        assert b"MEMORY" in said and b"lorelog-causes" in said

    def prompt(self) -> None:
        """It brings notes that the session has not been given."""
        assert b"lorelog-notes" in self._send("UserPromptSubmit", prompt=f"Who sits at desk {next(self._desks)}?")

    def stop(self) -> None:
        """The transcript has gained a turn of ten steps."""
        steps = [
            [{"type": "tool_result", "tool_use_id": next(_numbers), "content": sentence(n) * 20}] for n in range(10)
        ]
        for content in ("Fix the build", *steps):
            record = {"type": "user", "sessionId": self._id, "uuid": f"u{next(_numbers)}"}
            _append(self._transcript, record | {"message": {"content": content}})
        self._send("Stop")

    def _send(self, event: str, client: str = "claude-code", **fields: object) -> bytes:
        where = {"session_id": self._id, "transcript_path": str(self._transcript), "cwd": f"{self._home.parent}/shop"}
        payload = json.dumps(where | {"hook_event_name": event} | fields).encode()
        done = subprocess.run([HOOK, client, "--store", self._home], input=payload, stdout=subprocess.PIPE, check=True)
        assert not (self._home / "failures.log").exists()
        return done.stdout


def _call(command: str) -> dict[str, object]:
    return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"call-{next(_numbers)}"}


def _append(path: Path, record: object) -> None:
    with path.open("a") as file:
        print(json.dumps(record), file=file)
