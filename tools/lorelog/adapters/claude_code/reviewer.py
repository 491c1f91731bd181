"""A review through `claude -p`, with no tools, hooks, servers or saved session."""

import json
import os

from lorelog.review.client import Program
from lorelog.review.model import Answer, Request

PROGRAM = "claude"

_ALONE = ("--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence")
# These tie a process to the session whose hook started it.
_OF_THE_SESSION = (
    "CLAUDECODE", "CLAUDE_PID", "CLAUDE_ENV_FILE", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_", "CLAUDE_CODE_CHILD_", "CLAUDE_CODE_MESSAGING_", "CLAUDE_CODE_SSE_PORT",
)  # fmt: skip
_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def ask(program: Program, request: Request) -> Answer:
    environ = {name: value for name, value in os.environ.items() if not name.startswith(_OF_THE_SESSION)}
    environ["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"  # or an @path in a web page would have it read that file
    words = ["-p", *_ALONE, "--output-format", "json", "--system-prompt-file", program.file("system", request.system)]
    printed = json.loads(program.run(*words, *program.client.options, stdin=request.prompt, environ=environ))
    result = printed[-1] if isinstance(printed, list) else printed  # with `verbose` set, it prints every message
    if result.get("is_error"):
        raise program.failure(result.get("result") or result.get("subtype"))
    return Answer(result["result"], sum(result.get("usage", {}).get(name) or 0 for name in _TOKENS))
