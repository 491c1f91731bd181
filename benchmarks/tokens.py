"""The cost of a turn: the tokens that lorelog adds to a request, beside those that Hermes's own learning adds.

GPT-2's tokenizer counts them. Schemas are counted as compact JSON, and both sides have the same full memory files.
"""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import lorelog
from hermes_home import HermesHome, long_lived
from lorelog.adapters.hook.conversation import MCP_SERVER
from lorelog.adapters.hook.events import answer
from model_server import ModelServer, text_of
from stores import sentence
from timing import Row

MOST_FOR_SCHEMAS = 900
_REQUEST = "Why does the billing job need a clean checkout?"
_WITHOUT_LEARNING = {"disabled_toolsets": ["memory", "skills", "session_search"], "skip_memory": True}


def rows() -> Iterable[Row]:
    tokenizer = Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json")).compile()

    def count(value: object) -> int:
        text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
        return len(tokenizer.encode(text).ids)

    with tempfile.TemporaryDirectory() as folder:
        home, project = Path(folder, "store"), Path(folder, "shop")
        _fill(home, project)
        schemas, texts = _in_claude_code(home, project, count)
        their_schemas, their_texts = _in_hermes(Path(folder), home, count)
    against = f"Hermes's own, {their_schemas:,}"
    yield Row(
        "tool schemas in each request", f"{schemas:,} tokens", against, schemas, " tokens", None, MOST_FOR_SCHEMAS
    )
    ours, theirs = schemas + texts, their_schemas + their_texts
    work = "all in a request: those, guidance, full memory, notes, known errors"
    yield Row(work, f"{ours:,} tokens", f"Hermes's own, {theirs:,}", ours / theirs, note="Hermes lacks the last two")


def _fill(home: Path, project: Path) -> None:
    """Enough to fill each block's default room."""
    subprocess.run(["git", "init", "-q", project], check=True)
    with lorelog.open(home) as store:
        for target, numbers in (("memory", range(30)), ("user", range(30, 49))):
            for number in numbers:
                store.memory.add(sentence(number), target=target)
        for number in range(100, 400):
            store.notes.add(sentence(number), project=project)
        for number in range(100, 120):
            store.notes.pin(sentence(number), project=project)
        for number in range(60):
            session = store.session(f"past-{number}", project)
            session.after_tool(
                "Bash", {"command": f"tool{number % 20} a"}, f"bash: tool{number % 20}: command not found"
            )
            session.after_tool("Bash", {"command": f"npx tool{number % 20} a"})


def _in_claude_code(home: Path, project: Path, count: Callable[[object], int]) -> tuple[int, int]:
    """Of the schemas, under the names that the client gives them, and of all that the hooks say."""
    with lorelog.open(home) as store:
        tools = store.session("now", project, source="claude-code").tools()
    said = ""
    for event in ("SessionStart", "UserPromptSubmit"):
        payload = {"hook_event_name": event, "session_id": "now", "cwd": str(project), "prompt": _REQUEST}
        said += answer("claude-code", home, payload)["hookSpecificOutput"]["additionalContext"]
    assert "## NOTES" in said and "<lorelog-causes" in said and "<lorelog-notes" in said
    return count([tool.anthropic | {"name": f"mcp__{MCP_SERVER}__{tool.name}"} for tool in tools]), count(said)


def _in_hermes(scratch: Path, store: Path, count: Callable[[object], int]) -> tuple[int, int]:
    """What its first request loses when memory, skills and session search are switched off. It has no skills."""
    with ModelServer() as server:
        home = HermesHome(scratch / "hermes", server, store)
        shutil.copytree(store / "memories", home.path / "memories")

        def sizes(session: str, options: dict[str, Any]) -> tuple[int, int]:
            hermes(home, "turn", session=session, text=_REQUEST, options=options)
            request = server.requests[-1]
            return count([tool["function"] for tool in request["tools"]]), count(text_of(request))

        with long_lived(home) as hermes:
            learning, bare = sizes("learning", {}), sizes("bare", _WITHOUT_LEARNING)
        assert sentence(0) in text_of(server.requests[0]) and sentence(0) not in text_of(server.requests[-1])
    return learning[0] - bare[0], learning[1] - bare[1]
