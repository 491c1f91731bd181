"""`lorelog mcp`, driven over stdio by the official client."""

import asyncio
import json
import subprocess
import sys

import lorelog
from hooked_clients import ClaudeCode, Codex, over_mcp
from turns import texts

CALLS = {
    "memory": ({"action": "add", "content": "构建使用 pnpm。"}, "2,200"),
    "skill_learn": ({"name": "ship-docs", "description": "Publish the site", "body": "Run make docs."}, "ship-docs"),
    "skill_read": ({"name": "ship-docs"}, "Run make docs."),
    "improve_record_recipe": ({"title": "Port in use", "problem": "EADDRINUSE", "solution": "Use 8001."}, "ecipe"),
    "skill_doctor": ({}, "skill"),
    "evolution_log": ({"limit": 5}, "ship-docs"),
    "session_search": ({"query": "handbook"}, "How is the «handbook» published?"),
}


def note(text):
    return {"action": "add", "content": text}


def test_every_tool_is_listed_and_called(store):
    store.memory.add("Charts read {{ .Values.tag }}.")
    store.transcripts.record("earlier", [lorelog.Message("user", "How is the handbook published?")])

    async def work(client):
        assert "{{ .Values.tag }}" in client.instructions
        listed = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        assert listed == {tool.name: tool.schema for tool in store.session("s").tools()} and set(listed) == set(CALLS)
        return {name: await client.call_tool(name, arguments) for name, (arguments, _) in CALLS.items()}

    for name, result in over_mcp(work, "--store", store.home).items():
        assert not result.is_error and CALLS[name][1] in result.content[0].text
    assert "构建使用 pnpm。" in texts(store) and store.skills.get("ship-docs").actor == "agent"


def test_refusals_reach_the_model_and_the_server_carries_on(store, configure):
    configure("[agent]\ndoctor_tool = false\n[notes]\nkeep_overflow = false")
    store.memory.add("Builds use pnpm.")
    refused = [
        ("memory", note("Long. " * 400), "Builds use pnpm."),
        ("memory", note("x" * 3_000_000), "limit"),
        ("memory", {"action": "approve", "colour": 1}, "colour"),
        ("skill_learn", None, "name"),
        ("skill_doctor", {}, "There is no tool"),
        ("undo", {}, "There is no tool"),
    ]

    async def work(client):
        assert client.instructions is None
        assert not {"skill_doctor", "skill_read"} & {tool.name for tool in (await client.list_tools()).tools}
        for name, arguments, words in refused:
            result = await client.call_tool(name, arguments)
            assert result.is_error and words in result.content[0].text
        await asyncio.gather(*(client.call_tool("memory", note(f"Note {n}.")) for n in range(10)))

    over_mcp(work, "--no-memory", "--store", store.home)
    assert sorted(texts(store)) == ["Builds use pnpm.", *(f"Note {n}." for n in range(10))]


def test_a_write_is_filed_under_the_conversation_and_project_that_made_it(store, tmp_path):
    (project := tmp_path / "project").joinpath(".git").mkdir(parents=True)
    claude, codex = ClaudeCode(store.home, project, "of-claude"), Codex(store.home, tmp_path, "of-codex")

    async def work(client):
        recipe = CALLS["improve_record_recipe"][0]
        await client.call_tool("improve_record_recipe", recipe, meta=claude.mcp_meta("improve_record_recipe", recipe))
        await client.call_tool("memory", note("From Codex."), meta=codex.mcp_meta("memory", {}))
        await client.call_tool("memory", note("From nobody."), meta={"claudecode/toolUseId": "../x", "threadId": 5})

    over_mcp(work, "--store", store.home, cwd=tmp_path)
    unknown, of_codex, of_claude = store.log(actor="agent")
    assert (of_claude.session, of_codex.session, unknown.session[:4]) == ("of-claude", "of-codex", "mcp-")
    assert of_claude.steps[0].after.project == str(project.resolve())


def test_with_a_damaged_store_it_starts_and_each_call_says_why(store):
    store.home.mkdir()
    (store.home / "learning.db").write_bytes(b"junk " * 1000)
    result = over_mcp(lambda client: client.call_tool("memory", note("A note.")), "--store", store.home)
    assert result.is_error and "learning.db is damaged" in result.content[0].text


def test_a_client_of_an_older_protocol_is_served_after_junk(store):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "old", "version": "1"}}
    command = [sys.executable, "-m", "lorelog", "mcp", "--store", store.home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def ask(number, method, **params):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            server.stdin.write(b"not json \xff\n" + json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == number)["result"]

        assert ask(1, "initialize", **hello)["protocolVersion"] == "2025-06-18"
        assert not ask(2, "tools/call", name="memory", arguments=note("A note.")).get("isError")
    assert (server.returncode, texts(store)) == (0, ["A note."])


def test_without_the_extra_it_says_what_to_install(store):
    script = "import sys; sys.modules['mcp'] = None; from lorelog.cli import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", script, "mcp", "--store", store.home], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "") and ".[mcp]" in done.stderr


def test_a_server_that_lacks_the_variable_notes_no_checkout_of_an_ignored_session(store, tmp_path, monkeypatch):
    """Codex gives its hooks the whole environment, but not its MCP servers."""
    store.memory.add("Builds use pnpm.")
    (checkout := tmp_path / "zanzibar/.git").mkdir(parents=True)
    with monkeypatch.context() as patch:
        patch.setenv("LORELOG_IGNORE", "1")
        store.session("thread-1", checkout.parent, source="codex")
    monkeypatch.chdir(checkout.parent)

    async def work(client):
        await client.list_tools()
        return await client.call_tool("memory", note("The client is Acme."), meta={"threadId": "thread-1"})

    assert over_mcp(work, "--no-memory", "--store", store.home).is_error
    assert store.projects.list() == []
