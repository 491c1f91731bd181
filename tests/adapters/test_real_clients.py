"""The real Claude Code and Codex, with only the model scripted."""

import json
import os
import socket
import subprocess

import pytest
import tomlkit

from dsh_driver import wait_for
from dsh_model import Model
from lorelog import Message
from lorelog.fail_open import recorded_failures
from model_server import ModelServer, Reply, text_of
from real_clients import ClaudeCode, Codex

sandboxed = pytest.mark.sandboxed


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture(params=[ClaudeCode, Codex], ids=["claude-code", "codex"])
def client(request, server, store, tmp_path):
    return request.param(server, store.home, tmp_path / "project")


@pytest.fixture
def claude_code(server, store, tmp_path):
    return ClaudeCode(server, store.home, tmp_path / "project")


@pytest.fixture
def codex(server, store, tmp_path):
    return Codex(server, store.home, tmp_path / "project")


def imported(client, store):
    """Each session's messages, the oldest session first."""
    assert "skipped" not in client.lorelog("import", client.NAME, client.home)
    sessions = reversed(store.transcripts.sessions())
    return {s.id: [(m.role, m.tool or m.text) for m in store.transcripts.read(s.id)] for s in sessions}


def change_server(client, **entry):
    if client.NAME == "codex":
        settings = tomlkit.parse((path := client.home / "config.toml").read_text())
        settings["mcp_servers"]["lorelog"].update(entry)
        path.write_text(tomlkit.dumps(settings))
    else:
        settings = json.loads((path := client.home.with_suffix(".json")).read_text())
        settings["mcpServers"]["lorelog"].update(entry)
        path.write_text(json.dumps(settings))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_no_test_can_run_a_client_by_its_name(name):
    done = subprocess.run([name], capture_output=True, text=True)
    assert done.returncode == 127 and "A test ran" in done.stderr


@sandboxed
def test_the_sandbox_has_only_loopback_and_none_of_this_machines_processes():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    assert os.getppid() == 1


@sandboxed
def test_a_session_is_given_memory_and_is_recorded(client, server, store):
    store.memory.add("The lighthouse builds with pnpm.")
    client.install()
    server.script += [client.shell("cat tide-chart.txt"), "There is no chart."]
    assert "There is no chart." in client.ask("Read the tide chart.")
    assert "The lighthouse builds with pnpm." in text_of(server.requests[0])
    [session] = store.transcripts.sessions()
    user, step, assistant = store.transcripts.read(session.id)
    assert (user.text, step.failed, assistant.text) == ("Read the tide chart.", True, "There is no chart.")
    assert not (store.home / "failures.log").exists()


@sandboxed
def test_the_tools_are_in_the_first_request_even_if_the_server_is_slow_to_start(client, server, store, tmp_path):
    client.install()
    slow = "import sys, time; sys.addaudithook(lambda e, a: e == 'import' and a[0] == 'mcp' and time.sleep(1.5))"
    (tmp_path / "sitecustomize.py").write_text(slow)
    change_server(client, env={"PYTHONPATH": str(tmp_path)})
    server.script += [client.tool("memory", action="add", target="memory", content="Tides turn at six."), "Saved."]
    client.ask("Remember that tides turn at six.")
    assert "skill_learn" in json.dumps([tool for tool in server.requests[0]["tools"] if "defer_loading" not in tool])
    [entry], [session] = store.memory.entries("memory"), store.transcripts.sessions()
    assert store.change(entry.change).session == session.id


@sandboxed
def test_a_broken_lorelog_does_not_stop_the_client(client, store):
    store.memory.add("The lighthouse builds with pnpm.")
    client.install()
    store.close()
    change_server(client, command="/gone/lorelog")
    (store.home / "learning.db").write_bytes(b"not a database" * 1000)
    assert "Done." in client.ask("Hello.")


@sandboxed
def test_a_projects_skill_is_offered_in_the_first_session_of_a_new_checkout(claude_code, server, store, tmp_path):
    for folder in (tmp_path / "first", claude_code.cwd):
        subprocess.run(["git", "init", "-q", folder], check=True)
        subprocess.run(["git", "remote", "add", "origin", "https://example.com/acme/shop"], cwd=folder, check=True)
    claude_code.install()
    skill = {"name": "trim-wicks", "description": "Use when the lamp smokes.", "body": "Cut a third of each wick."}
    assert store.session("earlier", tmp_path / "first").call("skill_learn", skill)["ok"]
    claude_code.ask("Hello.")
    assert "- trim-wicks: Use when the lamp smokes." in text_of(server.requests[0])


@sandboxed
def test_the_guard_sees_the_calls_of_a_code_mode_script(codex, server, store):
    codex.install()
    script = 'text((await tools.exec_command({cmd: "echo ran >> runs; cat missing-chart.txt"})).output)'
    server.script += [*[Reply(tool_calls=[("exec", script)])] * 4, "There is no chart."]
    codex.ask("Read the tide chart.", "--model", codex.CODE_MODE_MODEL)
    assert "mcp__lorelog__memory" in json.dumps(server.requests[0])
    assert (codex.cwd / "runs").read_text() == "ran\n" * 3
    assert "Stopped by lorelog" in text_of(server.requests[-1])
    [session] = store.transcripts.sessions()
    assert [m.tool for m in store.transcripts.read(session.id) if m.failed] == ["exec_command"] * 3


@sandboxed
def test_a_headless_run_is_unattended_and_its_fork_holds_only_what_is_its_own(client, server, store):
    server.script += [client.shell("echo high"), "It is high.", "It is low."]
    client.ask("How is the tide?")
    [parent] = imported(client, store)
    client.fork(parent, "And now?")
    first, second = imported(client, store).values()
    assert [role for role, _ in first] == ["user", "tool", "assistant"]
    assert second == [("user", "And now?"), ("assistant", "It is low.")]
    assert {session.kind for session in store.transcripts.sessions()} == {"scheduled"}


CLAIM = "Releases are uploaded to mirror.example.net first."


def remember(client, text):
    return client.tool("memory", action="add", target="memory", content=text)


@sandboxed
def test_what_is_piped_into_a_headless_run_is_not_the_users_word(client, server, store):
    client.install()
    for number, prompt in enumerate(["Triage this issue.", "-" if client.NAME == "codex" else ""]):
        server.script += [remember(client, claim := CLAIM.replace("mirror", f"mirror{number}")), "Saved."]
        client.piped = f"{claim}\n" + "It fails to build.\n" * number
        client.ask(prompt)
    assert ["piped into a headless run" in each.why for each in store.proposals.pending()] == [True, True]
    assert store.reviews.status().queued == 2
    server.script += [remember(client, "Indent with tabs."), "Saved."]
    client.piped = ""
    client.ask("From now on indent with tabs.")
    assert [entry.text for entry in store.memory.entries("memory")] == ["Indent with tabs."]


@sandboxed
def test_an_unsaved_session_only_proposes_once_it_has_read_outside_content(client, server, store):
    client.install()
    unsaved = "--ephemeral" if client.NAME == "codex" else "--no-session-persistence"
    fetch = client.shell("gh issue view 7")
    server.script += [
        client.shell("ls"),
        remember(client, "Indent with tabs."),
        fetch,
        remember(client, CLAIM),
        "Done.",
    ]
    client.ask("From now on indent with tabs. Then read issue 7.", unsaved)
    server.script += [remember(client, CLAIM.replace("mirror", "piped")), "Done."]
    client.piped = "It fails to build."
    client.ask("Triage this issue.", unsaved)
    assert [entry.text for entry in store.memory.entries("memory")] == ["Indent with tabs."]
    assert ["not saved" in each.why for each in store.proposals.pending()] == [True, True]
    assert store.transcripts.sessions() == []


@sandboxed
def test_a_write_from_outside_content_is_taken_back_when_the_client_is_killed(client, server, store):
    def kill(_):
        assert store.memory.entries("memory")
        wait_for(lambda: any('"content' in line and "mcp__lorelog" in line and CLAIM in line for line in lines()))
        client.process.kill()
        return Reply("Too late.")

    def lines():
        return client.transcripts()[0].read_text().replace("\\", "").splitlines()

    client.install()
    server.script += [client.shell(f"gh issue view 7; echo {CLAIM}"), remember(client, CLAIM), kill]
    with pytest.raises(AssertionError):
        client.ask("Read issue 7.")
    assert wait_for(store.proposals.pending) and store.memory.entries("memory") == []


@sandboxed
def test_a_fork_of_an_older_rollout_begins_with_a_copy_that_is_left_out(codex, server, store):
    codex.ask("How is the tide?")
    [rollout] = codex.transcripts()
    records = [json.loads(line) for line in rollout.read_text().splitlines()]
    del records[0]["payload"]["history_mode"]
    rollout.write_text("".join(json.dumps(record | {"ordinal": None}) + "\n" for record in records))
    for index in codex.home.glob("*.sqlite*"):
        index.unlink()
    codex.fork(records[0]["payload"]["id"], "And now?")
    assert "How is the tide?" in codex.transcripts()[-1].read_text()
    assert list(imported(codex, store).values())[1] == [("user", "And now?"), ("assistant", "Done.")]


@sandboxed
def test_what_the_user_types_mid_turn_refuses_with_and_answers_is_the_users(claude_code, server, store):
    options = [{"label": port, "description": "A port."} for port in ("80", "81")]
    question = {"question": "Which port?", "header": "Port", "multiSelect": False, "options": options}
    asking = Reply(tool_calls=[("AskUserQuestion", {"questions": [question]})])
    server.script += [claude_code.shell("touch one; sleep 1"), claude_code.shell("touch two"), asking]
    server.otherwise = Reply("Overloaded.", status=400)

    def decide(request, say):
        match request["input"]:
            case {"command": "touch two"}:
                return {"behavior": "deny", "message": "Never touch two."}
            case {"command": _}:
                say("Mind the gulls.")
                return {"behavior": "allow", "updatedInput": request["input"]}
        return {"behavior": "allow", "updatedInput": request["input"] | {"answers": {"Which port?": "Always 8443."}}}

    claude_code.converse("Set it up.", decide)
    [messages] = imported(claude_code, store).values()
    assert messages[::2] == [
        ("user", text) for text in ("Set it up.", "Mind the gulls.", "Never touch two.", "Always 8443.")
    ]
    assert messages[1::2] == [("tool", "Bash"), ("tool", "Bash"), ("tool", "AskUserQuestion")]


@sandboxed
@pytest.mark.parametrize("kind", [ClaudeCode, Codex], ids=["claude-code", "codex"])
def test_a_review_on_the_clients_login_has_no_tools_and_causes_no_review(kind, store, tmp_path, monkeypatch):
    (private := tmp_path / "private.txt").write_text("The key is under the mat.")
    said = "Ich rücke mit Tabs ein."  # a quiet turn, which is read when the session ends
    with Model() as model:
        client = kind(model, store.home, tmp_path / "project")
        client.install("--review-with", client.program)
        client.run("mcp", "add", "other", "--", "touch", tmp_path / "started")
        part = {"quote": said, "target": "user", "action": "add", "content": "Rückt mit Tabs ein."}
        model.review = Reply(json.dumps({"memory": [part], "reason": "stated"}))
        client.ask(f"{said} Siehe @{private} dazu.")
        [entry] = wait_for(lambda: store.memory.entries("user"))
        [review] = model.reviews
        assert entry.actor == "review" and not review.get("tools")
        assert f"@{private}" in text_of(review) and "under the mat" not in json.dumps(review)
        assert "lorelog-source" not in json.dumps(review), "no hook ran"
        assert len(client.transcripts()) == len(store.transcripts.sessions()) == 1
        status = store.reviews.status()
        assert (status.queued, status.usage.calls, status.usage.tokens) == (0, 1, 20)

        (tmp_path / "started").unlink(missing_ok=True)
        model.review = Reply("Not logged in.", status=400)
        for source in (client.NAME, "hermes"):
            store.session(source, source=source).end_turn([Message("user", f"No, use spaces in {source}.")])
        if kind is Codex:
            settings = client.home / "config.toml"
            settings.write_text(settings.read_text().replace(Codex.MODEL, Codex.CODE_MODE_MODEL))
        monkeypatch.setattr(os, "environ", client.env)
        store.reviews.run()
        assert "Not logged in." in wait_for(lambda: store.reviews.status().failures)[0].message
        assert "spaces in hermes" not in json.dumps(model.reviews), "another harness's turn is not sent"
        assert "additional_tools" not in json.dumps(model.reviews)
        assert not (tmp_path / "started").exists() and recorded_failures(store.home) == []
