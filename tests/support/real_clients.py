"""Drives fresh copies of Claude Code and Codex against a `ModelServer`. Only a test marked `sandboxed` may.

client = ClaudeCode(server, store.home, project)  # or Codex
client.install()                                  # the real `lorelog install`
server.script += [client.shell("ls"), client.tool("memory", action="list"), "Done."]
client.ask("Look around.")                        # the real `claude -p`, as a new session
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import sandbox
from model_server import Reply
from peers import CLIENTS

PATIENCE = 120  # seconds; only a failing test waits this long


class _Client:
    def __init__(self, server, store, cwd):
        assert sandbox.inside(), "mark the test as sandboxed"
        self.server, self.store, self.cwd = server, store, cwd
        [self.program] = (path.resolve() for path in CLIENTS.glob(self.PROGRAM))
        self.home = Path.home() / self.FOLDER
        self.env = dict(os.environ)
        self.piped = ""  # its standard input
        for folder in (self.home, cwd):
            folder.mkdir(parents=True, exist_ok=True)

    def install(self, *options):
        return self.lorelog("install", self.NAME, *options)

    def lorelog(self, *words, code=0):
        return self._run([sys.executable, "-m", "lorelog", "--store", self.store, *words], code)

    def run(self, *words):
        return self._run([self.program, *words])

    def transcripts(self):
        """Oldest first."""
        return sorted(self.home.glob(self.TRANSCRIPTS), key=lambda path: path.stat().st_mtime)

    def _run(self, command, code=0):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(list(map(str, command)), env=self.env, cwd=self.cwd, text=True, **pipes) as self.process:
            try:
                output = "".join(self.process.communicate(self.piped, PATIENCE))
            finally:
                self.process.kill()
        assert self.process.returncode == code, output
        return output


class ClaudeCode(_Client):
    NAME, FOLDER = "claude-code", ".claude"
    PROGRAM, TRANSCRIPTS = "@anthropic-ai/claude-code-linux-*/claude", "projects/**/*.jsonl"

    def __init__(self, server, store, cwd):
        super().__init__(server, store, cwd)
        self.env |= {
            "ANTHROPIC_BASE_URL": server.url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "MCP_CONNECT_TIMEOUT_MS": "30000",  # its own 5 s are too few on a busy machine
        }

    def ask(self, text, *options):
        return self.run("-p", text, "--allowedTools", "Bash mcp__lorelog", *options)

    def converse(self, text, decide):
        """One turn, as an editor drives it. `decide(request, say)` answers each permission prompt and question."""
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        command = [self.program, "-p", *streams, "--permission-mode", "manual", "--permission-prompt-tool", "stdio"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=self.env, cwd=self.cwd, **pipes) as process:

            def send(kind, **fields):
                print(json.dumps({"type": kind, **fields}), file=process.stdin, flush=True)

            def say(words):
                send("user", message={"role": "user", "content": words})

            say(text)
            for event in map(json.loads, process.stdout):
                if event["type"] == "control_request":
                    answer = {"request_id": event["request_id"], "response": decide(event["request"], say)}
                    send("control_response", response={"subtype": "success", **answer})
                elif event["type"] == "result":
                    process.stdin.close()

    def fork(self, session, text):
        return self.ask(text, "--resume", session, "--fork-session")

    def shell(self, command):
        return Reply(tool_calls=[("Bash", {"command": command})])

    def tool(self, name, /, **arguments):
        return Reply(tool_calls=[(f"mcp__lorelog__{name}", arguments)])


class Codex(_Client):
    NAME, FOLDER = "codex", ".codex"
    PROGRAM, TRANSCRIPTS = "@openai/codex-linux-*/vendor/*/bin/codex", "sessions/**/*.jsonl"
    MODEL, CODE_MODE_MODEL = "gpt-5.5", "gpt-6.3-astra"  # Codex chooses its tools by the model's name

    def __init__(self, server, store, cwd):
        super().__init__(server, store, cwd)
        settings = {"model": self.MODEL, "model_provider": "scripted", "analytics.enabled": False}
        provider = {"name": "scripted", "base_url": server.url, "wire_api": "responses", "request_max_retries": 0}
        settings |= {f"model_providers.scripted.{key}": value for key, value in provider.items()}
        (self.home / "config.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()))

    def ask(self, text, *options):
        """The test's sandbox stands in for Codex's own, and nobody is there to trust the hooks."""
        trusting = ["--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust", "--skip-git-repo-check"]
        return self.run("exec", *trusting, *options, text)

    def fork(self, session, text):
        return self.ask(text, "fork", session)

    def shell(self, command):
        return Reply(tool_calls=[("exec_command", {"cmd": command})])

    def tool(self, name, /, **arguments):
        return Reply(tool_calls=[(f"mcp__lorelog.{name}", arguments)])
