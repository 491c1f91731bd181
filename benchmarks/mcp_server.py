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
from timing import Row, Size, medians, ms

FLOOR = "import mcp.server.lowlevel, mcp.server.stdio"
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "0"}}
_numbers = itertools.count()

Ask = Callable[..., dict[str, Any]]

# Each tool's arguments, from a number that is never the same.
_CALLS: dict[str, Callable[[int], dict[str, object]]] = {
    "memory": lambda n: {"action": "replace", "target": "user", "old_text": "Reworded", "content": f"Reworded {n}."},
    "skill_learn": lambda n: {"name": "task-1", "mode": "append", "body": f"Step {n}."},
    "improve_record_recipe": lambda n: {"title": f"Fix {n}", "problem": f"Fault {n}", "solution": f"Run job {n}."},
    "evolution_log": lambda _: {},
    "session_search": lambda _: {"query": "How do I read the default value of an argument?"},
    "skill_doctor": lambda _: {},
}


def rows(size: Size) -> Iterable[Row]:
    (small, large), rounds = new_and_large(size), 15 if size == "full" else 3

    def floor() -> None:
        subprocess.run([sys.executable, "-P", "-c", FLOOR], check=True)

    def start() -> None:
        with _server(large):
            pass

    bare, ours = medians(floor, start, rounds=min(rounds, 5))
    yield Row("MCP server's start and exit", ms(ours), f"importing the SDK, {ms(bare)}", ours / bare)
    with _server(small) as new, _server(large) as old:
        for ask in (new, old):
            ask("tools/call", name="memory", arguments={"action": "add", "target": "user", "content": "Reworded."})
        for tool in _CALLS:
            first, second = medians(partial(_call, new, tool), partial(_call, old, tool), rounds=rounds)
            note = _NOTES.get(tool, "")
            against, limit = f"new store, {ms(first)}", None if note else 2
            yield Row(f"MCP `{tool}`", ms(second), against, second / first, at_most=limit, note=note)


_NOTES = {"skill_doctor": "It reads every skill.", "session_search": "It has far more messages to rank."}


def _call(ask: Ask, tool: str) -> None:
    ask("tools/call", name=tool, arguments=_CALLS[tool](next(_numbers)))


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
