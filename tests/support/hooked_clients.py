"""Stand-ins for Claude Code and Codex: they send the payloads that the vendors document, and keep a transcript."""

import asyncio
import json
import subprocess
import sys
import sysconfig
from itertools import count
from pathlib import Path

import mcp

from lorelog.adapters.hook.events import answer

HOOK = str(Path(sysconfig.get_path("scripts"), "lorelog-hook"))
_numbers = count()


def run_hook(words, stdin, **options):
    """Whatever it is given, the hook exits 0 and prints one answer or nothing."""
    done = subprocess.run([HOOK, *map(str, words)], input=stdin, capture_output=True, timeout=60, **options)
    assert done.returncode == 0, done.stderr
    return harmless(json.loads(done.stdout or "{}"))


def harmless(reply):
    """It may add context or deny a call, and use no field that Codex would reject."""
    assert set(reply) <= {"hookSpecificOutput", "systemMessage"}
    specific = reply.get("hookSpecificOutput", {})
    assert set(specific) <= {"hookEventName", "additionalContext", "permissionDecision", "permissionDecisionReason"}
    assert specific.get("permissionDecision", "deny") == "deny"
    assert specific.get("hookEventName") not in ("Stop", "SubagentStop", "SessionEnd")
    assert len(context(reply).encode("utf-16-le")) <= 20_000
    return reply


def context(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def denial(reply):
    return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason")


def over_mcp(work, *words, command=None, cwd=None):
    """Run `await work(client)` with the official client against a server process."""
    command = command or [sys.executable, "-m", "lorelog", "mcp"]
    server = mcp.StdioServerParameters(command=command[0], args=[*command[1:], *map(str, words)], cwd=cwd)

    async def run():
        async with mcp.Client(server) as client:
            return await work(client)

    return asyncio.run(run())


class Client:
    """One session. `deliver(payload)` takes it to the hook; by default that is a call in this process."""

    def __init__(self, home, cwd, session="s1", deliver=None):
        self.session, self.cwd = session, cwd
        self.transcript = cwd / f"{session}.jsonl"
        self.deliver = deliver or (lambda payload: harmless(answer(self.NAME, home, payload)))

    def payload(self, event, **fields):
        where = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.cwd)}
        return where | {"hook_event_name": event, "permission_mode": "default"} | self.EXTRA | fields

    def send(self, event, **fields):
        reply = self.deliver(self.payload(event, **fields))
        assert reply.get("hookSpecificOutput", {}).get("hookEventName", event) == event
        return reply

    def start(self, source="startup"):
        return context(self.send("SessionStart", source=source))

    def prompt(self, text):
        reply = self.send("UserPromptSubmit", prompt=text)
        self.said("user", text)
        return reply

    def bash(self, command, output="", code=0):
        """The reply that stopped the call, or else the one that followed it."""
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"call_{next(_numbers)}"}
        before = self.send("PreToolUse", **call)
        return before if denial(before) else self.ran(call, output, code)

    def stop(self, text="Done."):
        self.said("assistant", text)
        return self.send("Stop", stop_hook_active=False, last_assistant_message=text)

    def write(self, record):
        with self.transcript.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"timestamp": "2026-08-22T10:00:00.000Z"} | record) + "\n")


class ClaudeCode(Client):
    NAME, EXTRA = "claude-code", {}

    def said(self, role, content, **more):
        where = {"uuid": f"u{next(_numbers)}", "sessionId": self.session, "cwd": str(self.cwd), "isSidechain": False}
        self.write(where | {"type": role, "message": {"role": role, "content": content}} | more)

    def ran(self, call, output, code):
        key, text = call["tool_use_id"], f"Exit code {code}\n{output}" if code else output
        self.said("assistant", [{"type": "tool_use", "id": key, "name": "Bash", "input": call["tool_input"]}])
        self.said("user", [{"type": "tool_result", "tool_use_id": key, "content": text, "is_error": bool(code)}])
        if code:
            return self.send("PostToolUseFailure", **call, error=text, is_interrupt=False)
        return self.send("PostToolUse", **call, tool_response={"stdout": output, "stderr": "", "interrupted": False})

    def mcp_meta(self, tool, arguments):
        call_id = f"toolu_{next(_numbers)}"
        self.send("PreToolUse", tool_name=f"mcp__lorelog__{tool}", tool_input=arguments, tool_use_id=call_id)
        return {"claudecode/toolUseId": call_id}


class Codex(Client):
    NAME, EXTRA = "codex", {"model": "toy-model", "turn_id": "t1"}

    def item(self, kind, **payload):
        if not self.transcript.exists():
            self.write({"type": "session_meta", "payload": {"id": self.session, "cwd": str(self.cwd)}})
        self.write({"type": kind, "payload": payload})

    def said(self, role, text):
        block = {"type": "input_text" if role == "user" else "output_text", "text": text}
        self.item("response_item", type="message", role=role, content=[block])

    def ran(self, call, output, code):
        """The hook is not told the exit code, and the rollout gets it only afterwards."""
        key, arguments = call["tool_use_id"], json.dumps({"cmd": call["tool_input"]["command"]})
        self.item("response_item", type="function_call", name="exec_command", arguments=arguments, call_id=key)
        reply = self.send("PostToolUse", **call, tool_response=output)
        header = f"Chunk ID: {key}\nWall time: 0.1 seconds\nProcess exited with code {code}\nOriginal token count: 9"
        self.item("response_item", type="function_call_output", call_id=key, output=f"{header}\nOutput:\n{output}")
        return reply

    def mcp_meta(self, tool, arguments):
        return {"threadId": self.session}
