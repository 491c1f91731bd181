"""The hook as a client runs it. `run_hook` checks each time that it exits 0 and allows nothing."""

import ctypes
import json
import os
import re
import subprocess
import sys
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor

import apsw
import pytest

from hooked_clients import HOOK, ClaudeCode, Codex, context, denial, harmless, over_mcp, run_hook
from lorelog.adapters.hook import MAX_PAYLOAD
from lorelog.adapters.hook.events import answer
from lorelog.fail_open import recorded_failures
from lorelog_projections import tables
from model_server import MODEL, ModelServer, text_of
from turns import add, reply, texts, work

both = pytest.mark.parametrize("kind", [ClaudeCode, Codex], ids=lambda kind: kind.NAME)

CALL = {"tool_name": "Bash", "tool_input": {"command": "npm test", "description": "Run tests"}, "tool_use_id": "t1"}
WRITE = {"tool_name": "Write", "tool_input": {"file_path": "/a.txt", "content": "a"}, "tool_use_id": "t2"}
SUBAGENT = {"agent_id": "a1", "agent_type": "Explore"}
# The fields that the vendors' references give each event, beyond the common ones.
DOCUMENTED = {
    "SessionStart": {"source": "startup", "model": "toy-model"},
    "UserPromptSubmit": {"prompt": "Write a function"},
    "PreToolUse": CALL,
    "PermissionRequest": CALL | {"permission_suggestions": [{"type": "toolAlwaysAllow", "tool": "Bash"}]},
    "PostToolUse": WRITE | {"tool_response": {"filePath": "/a.txt", "success": True}},
    "PostToolUseFailure": CALL | {"error": "Exit code 1\nCannot find module", "is_interrupt": False},
    "SubagentStart": SUBAGENT,
    "SubagentStop": SUBAGENT | {"stop_hook_active": False, "agent_transcript_path": "~/missing/agent-a1.jsonl"},
    "PreCompact": {"trigger": "manual", "custom_instructions": ""},
    "Stop": {"stop_hook_active": True, "last_assistant_message": None},
    "SessionEnd": {"reason": "other"},
}


def as_process(kind, store, cwd, **options):
    def deliver(payload):
        return run_hook([kind.NAME, "--store", store.home], json.dumps(payload).encode(), **options)

    return kind(store.home, cwd, deliver=deliver)


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def codes(store):
    return {code for _, _, code, _ in recorded_failures(store.home)}


@both
def test_documented_payloads(kind, store, tmp_path):
    store.memory.add("Builds use pnpm.")
    store.rules.add("Bash", {"command": "npm test"}, mode="deny", reason="Use pnpm.")
    client = as_process(kind, store, tmp_path)
    replies = {event: client.send(event, **fields) for event, fields in DOCUMENTED.items()}
    assert "Builds use pnpm." in context(replies.pop("SessionStart"))
    assert "Builds use pnpm." in context(replies.pop("SubagentStart"))
    assert "Use pnpm." in denial(replies.pop("PreToolUse"))
    assert not any(replies.values()) and not codes(store)


@both
def test_the_whole_loop_after_install(kind, store, cli, configure, tmp_path, scratch_home):
    """Each hook, and the MCP server, is started from what `install` wrote."""
    if kind is ClaudeCode:
        hooks, servers = scratch_home / ".claude/settings.json", lambda: json.loads(read(".claude.json"))["mcpServers"]
    else:
        hooks, servers = (
            scratch_home / ".codex/hooks.json",
            lambda: tomllib.loads(read(".codex/config.toml"))["mcp_servers"],
        )

    def read(name):
        return (scratch_home / name).read_text()

    def deliver(payload):
        ((handler,),) = [group["hooks"] for group in json.loads(hooks.read_text())["hooks"][payload["hook_event_name"]]]
        done = subprocess.run(handler["command"], shell=True, input=json.dumps(payload), capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return harmless(json.loads(done.stdout or "{}"))

    def session(name):
        return kind(store.home, tmp_path, name, deliver)

    def call(client, tool, **arguments):
        meta, server = client.mcp_meta(tool, arguments), servers()["lorelog"]
        result = over_mcp(
            lambda mcp: mcp.call_tool(tool, arguments, meta=meta), *server["args"], command=[server["command"]]
        )
        assert not result.is_error
        return result.content[0].text

    hook_has_returned = threading.Event()

    def slow_review(_):
        hook_has_returned.wait(120)
        return reply(add("The handbook is built with bazel."))

    with ModelServer(slow_review) as model:
        configure(f'[review]\nmodel = "{MODEL}"\nbase_url = "{model.url}"\n')
        assert "still needed" not in cli("install", kind.NAME)
        first = session("first")
        first.start()
        first.prompt("Publish the handbook")
        call(first, "memory", action="add", target="user", content="Prefers short answers.")
        for _ in range(3):
            assert not denial(first.bash("make docs", "make: *** No rule to make target 'docs'.", 2))
        assert "No rule to make target" in denial(first.bash("make docs"))
        assert "short answers" in first.stop()["systemMessage"]
        hook_has_returned.set()
        learned = eventually(lambda: next(store.log(actor="review"), None))
        eventually(lambda: "bazel" in (store.home / "memories/MEMORY.md").read_text())

    assert "Publish the handbook" in text_of(model.requests[0]) and len(model.requests) == 1
    told = first.prompt("Thanks")
    assert f"lorelog undo {learned.id[:8]}" in told["systemMessage"] and "bazel" in context(told)
    assert "bazel" in (memory := session("second").start()) and "short answers" in memory
    cli("undo", learned.id[:8])
    third = session("third")
    assert "bazel" not in (memory := third.start()) and "short answers" in memory
    assert "first" in call(third, "session_search", query="publish the handbook")
    assert not codes(store)


def test_a_review_that_was_left_waiting_runs_at_the_next_start(store, configure, tmp_path):
    store.session("earlier").end_turn(work())
    with ModelServer(reply(add("Builds use make."))) as model:
        configure(f'[review]\nmodel = "{MODEL}"\nbase_url = "{model.url}"\n')
        as_process(ClaudeCode, store, tmp_path).start()
        assert eventually(lambda: texts(store)) == ["Builds use make."]


def test_hooks_that_run_at_once_on_a_new_store_lose_nothing(store, tmp_path):
    client = as_process(ClaudeCode, store, tmp_path)
    with ThreadPoolExecutor(5) as pool:
        failure = DOCUMENTED["PostToolUseFailure"]
        list(pool.map(lambda key: client.send("PostToolUseFailure", **failure | {"tool_use_id": key}), "abcdd"))
    assert (len(list(store.log(kind="error.occurred"))), len(store.rules.list()), codes(store)) == (4, 1, set())


def a_turn(client):
    memory = client.start()
    client.prompt("Build it")
    client.bash("make", "No rule to make target", 2)
    stopped = denial(client.bash("rm -r site"))
    client.stop()
    return memory, stopped


@pytest.fixture
def filled(store):
    store.memory.add("Builds use pnpm.")
    store.rules.add("Bash", {"command": "rm -r site"}, mode="deny", reason="Keep the site.")
    store.close()
    return store


def test_a_locked_store_still_gives_memory_and_denials(filled, tmp_path):
    other = apsw.Connection(str(filled.home / "learning.db"))
    other.execute("BEGIN IMMEDIATE")
    memory, stopped = a_turn(as_process(ClaudeCode, filled, tmp_path))
    other.close()
    assert "pnpm" in memory and "Keep the site." in stopped and codes(filled) == {"busy"}


def test_a_damaged_store_stops_nothing_and_status_says_why(filled, tmp_path):
    (filled.home / "learning.db").write_bytes(b"junk " * 1000)
    assert a_turn(as_process(Codex, filled, tmp_path)) == ("", None)
    assert codes(filled) == {"damaged"} and "learning.db" in filled.reviews.status().failed_open[0].message


def test_a_bad_config_costs_neither_memory_nor_denials_and_the_user_is_told(filled, tmp_path):
    (filled.home / "config.toml").write_bytes(b"junk " * 1000)
    assert all(a_turn(as_process(ClaudeCode, filled, tmp_path)))
    said = answer("claude-code", filled.home, {"hook_event_name": "SessionStart", "session_id": "s2"})
    assert "config.toml, line 1" in said["systemMessage"]


def obey_permissions():
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(24, 1, 0, 0, 0) == 0  # PR_CAPBSET_DROP, CAP_DAC_OVERRIDE


def test_a_read_only_store_still_gives_memory_and_denials(filled, tmp_path):
    paths = [filled.home, *filled.home.rglob("*")]
    for path in paths:
        path.chmod(0o500)
    memory, stopped = a_turn(as_process(ClaudeCode, filled, tmp_path, preexec_fn=obey_permissions))
    assert sorted(filled.home.rglob("*")) == sorted(paths[1:])
    for path in paths:
        path.chmod(0o700)
    assert "pnpm" in memory and "Keep the site." in stopped


JUNK = {
    "nothing": b"",
    "bytes": bytes(range(256)),
    "a list": b"[1]",
    "cut short": b'{"hook_event_name": "PreToolUse", "session',
    "deep": b"[" * 200_000,
    "no session": b'{"hook_event_name": "PreToolUse", "session_id": 5}',
    "no tool": b'{"hook_event_name": "PreToolUse", "session_id": "s1", "tool_name": []}',
    "huge": b" " * (MAX_PAYLOAD + 2_000_000),
}


@pytest.mark.parametrize("name", JUNK)
def test_junk_gets_no_answer_and_is_recorded(store, name):
    assert run_hook(["claude-code", "--store", store.home], JUNK[name]) == {} and codes(store)


@pytest.mark.parametrize("words", [[], ["--help"], ["cursor"], ["codex", "--store"], ["codex", "--what"]])
def test_wrong_usage_never_exits_2(words):
    done = subprocess.run([HOOK, *words], input=b"{}", capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"") and b"usage: lorelog-hook" in done.stderr


def test_a_client_that_has_stopped_listening_changes_nothing(filled, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    payload = json.dumps(ClaudeCode(filled.home, tmp_path).payload("SessionStart")).encode()
    assert subprocess.run([HOOK, "claude-code", "--store", filled.home], input=payload, stdout=writing).returncode == 0
    os.close(writing)


def test_large_and_odd_payloads_are_answered(filled, tmp_path):
    client = as_process(ClaudeCode, filled, tmp_path)
    client.send("PostToolUseFailure", **CALL, error="\ud83d 错误\0\n" + "a line of output\n" * 500_000)
    call = client.payload("PreToolUse", tool_name="Bash", tool_input={"command": "rm -r site"})
    saved = b"\xef\xbb\xbf" + json.dumps(call, indent=2).replace("\n", "\r\n").encode()
    assert denial(run_hook(["claude-code"], saved, env=os.environ | {"LORELOG_HOME": str(filled.home), "LC_ALL": "C"}))
    assert list(filled.log(kind="error.occurred")) and not codes(filled)


def test_a_hook_that_hangs_gives_up(store):
    """Here its input never ends."""
    script = "from lorelog.adapters import hook; hook.PATIENCE = 0.1; hook.main()"
    with subprocess.Popen(
        [sys.executable, "-c", script, "codex", "--store", store.home], stdin=subprocess.PIPE
    ) as hook:
        assert hook.wait(60) == 0
    assert codes(store) == {"busy"}


@both
@pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse"])
def test_an_ordinary_call_loads_no_heavy_library(kind, event, filled, tmp_path):
    payload = json.dumps(kind(filled.home, tmp_path).payload(event, **CALL, tool_response="ok"))
    command = [sys.executable, "-X", "importtime", HOOK, kind.NAME, "--store", filled.home]
    imports = subprocess.run(command, input=payload, capture_output=True, text=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "apsw" in loaded and not loaded & {"attrs", "cattrs", "rich", "filelock", "msgspec"}


# What none of these hooks has any use for. `-v` names each module whose code is read, however it is imported.
UNUSED = r"cattrs|rich|filelock|ruamel|logging|socket|subprocess|lorelog/(store|text/(matcher|readings|frontmatter))"
BESIDES = {
    "SessionStart": ({"source": "startup", "session_id": "s2"}, "subjects/transcripts"),
    "UserPromptSubmit": ({"prompt": "Where is the handbook?"}, "subjects/transcripts|(files|decide)/skills"),
    "PreToolUse": (CALL | {"tool_input": {"command": "rm -r site"}}, "subjects/transcripts|files/skills|agent/prompt"),
    "PostToolUseFailure": (DOCUMENTED["PostToolUseFailure"], "subjects/transcripts|files/skills|agent/prompt"),
    "Stop": ({}, "(files|decide)/skills|agent/prompt|review/reviews|search/hits"),
}


@pytest.mark.parametrize("event", BESIDES)
def test_a_hook_that_opens_the_store_runs_only_the_modules_that_it_uses(event, filled, configure, tmp_path):
    configure("[review]\nmin_steps = 3\n")
    filled.notes.add("The handbook is in docs/.")
    client, (fields, besides) = ClaudeCode(filled.home, tmp_path), BESIDES[event]
    client.start()
    client.prompt("Build it")
    command = [sys.executable, "-v", HOOK, client.NAME, "--store", filled.home]
    said = subprocess.run(command, input=json.dumps(client.payload(event, **fields)), capture_output=True, text=True)
    files = re.findall(
        r"(?m)^# code object from '?(.*?)'?$", said.stderr.replace("\\", "/").replace("__pycache__/", "")
    )
    assert any("lorelog/writer" in file for file in files) and not codes(filled)
    assert not [file for file in files if re.search(rf"/({UNUSED}|{besides})(/\w+)?\.[^/]*$", file)]


def test_deferred_imports_run_no_module_twice_and_agree_on_the_tables():
    """Two runs would make two classes of one name. Another stamp would have each hook make the tables again."""
    script = (
        "from lorelog.adapters.hook.lazy import defer_imports; defer_imports()\n"
        "from lorelog.decide.secrets.values import REDACTED\n"
        "from lorelog_eventlog.events.rules import Rule\n"
        "from lorelog_projections.tables import STAMP; print(STAMP)"
    )
    done = subprocess.run([sys.executable, "-v", "-c", script], capture_output=True, text=True)
    read = re.findall(r"(?m)^# code object from .*lorelog.*", done.stderr)
    assert int(done.stdout) == tables.STAMP and len(read) == len(set(read)) > 20
