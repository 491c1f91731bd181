"""`lorelog mcp` over stdio: its start, and each tool's call, on a new store and on a very large one."""

import itertools
import json
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from stores import new_and_large
from timing import Line, Row, Size, medians, ms, series, worst

FLOOR = "import mcp.server.lowlevel, mcp.server.stdio"
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "0"}}
_numbers = itertools.count()

Ask = Callable[..., dict[str, Any]]

# A tool's name, perhaps with words for the kind of call, and its arguments from a number that is never the same.
_CALLS: dict[str, Callable[[int], dict[str, object]]] = {
    "memory": lambda n: {"action": "replace", "target": "user", "old_text": "Reworded", "content": f"Reworded {n}."},
    "memory add note": lambda n: {"action": "add", "target": "project", "content": f"Beacon{n} blinks twice."},
    "memory search": lambda _: {"action": "search", "query": "When does the billing job run?"},
    "skill_learn": lambda n: {"name": "task-1", "mode": "append", "body": f"Step {n}."},
    "improve_record_recipe": lambda n: {"title": f"Fix {n}", "problem": f"Fault {n}", "solution": f"Run job {n}."},
    "evolution_log": lambda _: {},
}
# These have more to read in a large store, so they have no target.
_GROWING: dict[str, Callable[[int], dict[str, object]]] = {
    "session_search": lambda _: {"query": "How do I read the default value of an argument?"},
    "skill_doctor": lambda _: {},
}


def rows(size: Size) -> Iterable[Row | Line]:
    (small, large), rounds = new_and_large(size), 15 if size == "full" else 3

    def floor() -> None:
        subprocess.run([sys.executable, "-P", "-c", FLOOR], check=True)

    def start() -> None:
        with _server(large):
            pass

    bare, ours = medians(floor, start, rounds=min(rounds, 5))
    yield Row("MCP: start and exit", ms(ours), f"importing the SDK, {ms(bare)}", ours / bare)
    with _server(small) as new, _server(large) as old:
        for ask in (new, old):
            ask("tools/call", name="memory", arguments={"action": "add", "target": "user", "content": "Reworded."})

        def row(name: str, at_most: int | None) -> Row:
            first, second = medians(partial(_call, new, name), partial(_call, old, name), rounds=rounds)
            return Row(f"`{name}`", ms(second), f"new store, {ms(first)}", second / first, at_most=at_most)

        yield worst("MCP: {} calls, notes among them", [row(name, 2) for name in _CALLS])
        yield series(f"MCP: `{'`, `'.join(_GROWING)}`", [row(name, None) for name in _GROWING])


def _call(ask: Ask, name: str) -> None:
    ask("tools/call", name=name.split()[0], arguments=(_CALLS | _GROWING)[name](next(_numbers)))


@contextmanager
def _server(home: Path) -> Iterator[Ask]:
    command = [sys.executable, "-P", "-m", "lorelog", "mcp", "--store", str(home)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask(method: str, **params: object) -> dict[str, Any]:
            assert server.stdin and server.stdout
            request = {"jsonrpc": "2.0", "id": next(_numbers), "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            result = json.loads(server.stdout.readline())["result"]
            assert not result.get("isError"), result
            return dict(result)

        ask("initialize", **_HELLO)
        yield ask
