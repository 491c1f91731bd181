"""How Codex's tool calls ended. Its hooks do not say, so the exit code is read from the session's rollout file.

The line that holds it may be written after PostToolUse, so each hook reads on from where the last one stopped.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lorelog.adapters.hook import handoff
from lorelog.adapters.hook.conversation import Conversation

_WINDOW = 4_000_000  # bytes that are read at most, and within which a call is looked for before its result
_HEADER = r"(?:(?:Chunk ID|Wall time|Command): .*\n){0,3}(?:Process exited with code|Exit code:?) (-?\d{1,10})\b"
_HEADER_END = r"(?:\n(?:Wall time|Original token count|Total output lines): .*)*(?:\n(?:Final o|O)utput:)?"
_SHELLS = ("shell", "shell_command", "exec_command", "local_shell", "container.exec")
_RESULTS = (b'_call_output"', b'"exec_command_end"', b'"CommandExecution"')

Ending = tuple[int, str]  # the exit code and the output


def settle(conversation: Conversation) -> None:
    """Report every call that has ended since the last look. One whose ending is unclear counts as nothing."""
    if not (path := conversation.file("transcript_path")):
        return
    size, seen = path.stat().st_size, handoff.read(conversation.home, _slip(path))
    if seen is None and conversation.subagent:  # it has no SessionStart, and may begin with its parent's history
        skip(conversation)
        return
    start = max(size - _WINDOW, seen if isinstance(seen, int) and seen <= size else 0)
    data = _read(path, start, size)
    if not (end := data.rfind(b"\n") + 1):
        return
    handoff.leave(
        conversation.home, _slip(path), start + end
    )  # first, or a store that fails would slow every later hook
    place = start
    for line in data[:end].splitlines(keepends=True):
        if any(sign in line for sign in _RESULTS):
            _report(conversation, _payload(line), path, place)
        place += len(line)


def skip(conversation: Conversation) -> None:
    """What the rollout holds so far is an earlier session's, and is not happening now."""
    if path := conversation.file("transcript_path"):
        handoff.leave(conversation.home, _slip(path), path.stat().st_size)


def ending_of(result: object) -> Ending | None:
    """From a tool's result, in any of the shapes that Codex has given it."""
    match result:
        case {"exit_code": int(code)} | {"metadata": {"exit_code": int(code)}}:
            assert isinstance(result, dict)
            parts = [result.get("aggregated_output")], [result.get(name) for name in ("output", "stdout", "stderr")]
            return code, "\n".join(p for p in (parts[0] if parts[0][0] else parts[1]) if p and isinstance(p, str))
        case {"content": list(blocks)}:  # of an MCP tool
            assert isinstance(result, dict)
            texts = [block.get("text") for block in blocks if isinstance(block, dict)]
            return int(result.get("isError") is True), "\n".join(text for text in texts if isinstance(text, str))
        case str() if header := re.match(_HEADER + _HEADER_END, result):
            return int(header[1]), result[header.end() :].strip()
        case str() if result.startswith("apply_patch verification failed"):
            return 1, result
        case str() if result.startswith("Success. Updated the following files"):
            return 0, result
    return None


def error_of(ending: Ending) -> str | None:
    return f"Exit code {ending[0]}\n{ending[1]}".strip() if ending[0] else None


def _report(conversation: Conversation, payload: dict[str, Any], path: Path, place: int) -> None:
    match payload:
        case {"type": "item_completed", "item": {"type": "CommandExecution", "id": str(call_id)} as event} | (
            {"type": "exec_command_end", "call_id": str(call_id)} as event
        ):
            by_agent = event.get("status") != "declined" and event.get("source") != "user_shell"
            ending, call = ending_of(event) if by_agent else None, _shell_call(event.get("command"))
        case {"type": "function_call_output" | "custom_tool_call_output", "call_id": str(call_id), "output": output}:
            ending, call = ending_of(_parsed(output) or output), None
        case _:
            return
    if ending and (call := call or next(_calls(path, place, call_id), None)):
        conversation.after_tool(call[0], {"command": call[1]}, error_of(ending), call_id)


def _calls(path: Path, before: int, call_id: str) -> Iterator[tuple[str, str]]:
    """The call with that id, under the name that hooks know it by. It is nearly always close by."""
    for window in (_WINDOW // 64, _WINDOW):
        for line in reversed(_read(path, max(0, before - window), before).splitlines()):
            match _payload(line) if call_id.encode(errors="replace") in line else {}:
                case {"call_id": other} if other != call_id:
                    continue
                case {"type": "custom_tool_call", "name": "apply_patch", "input": str(patch)}:
                    yield "apply_patch", patch
                case {"type": "function_call", "name": name, "arguments": text} if name in _SHELLS:
                    arguments = _parsed(text)
                    yield from filter(None, [_shell_call(arguments.get("cmd") or arguments.get("command"))])
                case {"type": "function_call" | "custom_tool_call"}:
                    return


def script_of(command: object) -> str | None:
    """The command as the model wrote it, without the shell that Codex puts around it."""
    match command:
        case str(script) | [_, *_, "-lc" | "-c" | "-Command", str(script)]:
            return script
        case [str(), *_]:
            import shlex

            return shlex.join(map(str, command))
    return None


def _shell_call(command: object) -> tuple[str, str] | None:
    return None if (script := script_of(command)) is None else ("Bash", script)


def _payload(line: bytes) -> dict[str, Any]:
    payload = _parsed(line).get("payload")
    return payload if isinstance(payload, dict) else {}


def _parsed(text: Any) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _read(path: Path, start: int, stop: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(start)
        return file.read(stop - start)


def _slip(path: Path) -> str:
    return f"rollout {path.name}"
