"""Projects and sessions that are left out."""

import json
import time
from datetime import UTC, datetime

import pytest

from lorelog import Message
from lorelog.adapters.hook.events import answer
from repositories import clone, repository
from turns import Scripted, reply, texts, work


@pytest.fixture
def client(tmp_path):
    return repository(tmp_path / "client", "https://example.com/acme/client.git")


def converse(store, session_id, cwd, **options):
    session = store.session(session_id, cwd, **options)
    prompt = session.system_prompt()
    for _ in range(4):
        session.after_tool("bash", {"command": "make zanzibar"}, "make: *** No rule to make target 'zanzibar'.")
    saved = session.call("memory", {"action": "add", "content": "The client is zanzibar."})
    session.end_turn(work("No, it is called zanzibar"))
    session.end()
    return prompt, saved


def holds(store, text):
    store.close()
    return any(text.encode() in path.read_bytes() for path in store.home.rglob("*") if path.is_file())


def transcript(folder, session, cwd, text, at=1_700_000_000):
    record = {"type": "user", "sessionId": session, "cwd": str(cwd), "uuid": text}
    record |= {"timestamp": datetime.fromtimestamp(at, UTC).isoformat(), "message": {"role": "user", "content": text}}
    with open(path := folder / f"{session}.jsonl", "a") as file:
        print(json.dumps(record), file=file)
    return path


@pytest.mark.parametrize("one_skill_root", [False, True])
def test_nothing_is_kept_from_any_checkout_of_an_ignored_project(store, cli, client, tmp_path, one_skill_root):
    store.memory.add("Prefers tabs.")
    cli("project", "ignore", client)
    other = clone(client, tmp_path / "other", "git@example.com:acme/client.git")
    prompt, saved = converse(store, "s1", other / "src", one_skill_root=one_skill_root)
    assert "Prefers tabs." in prompt and (saved["ok"], saved["code"]) == (False, "ignored")
    assert "client (ignored)" in cli("project", "list") and not store.reviews.status().failed_open
    assert not holds(store, "zanzibar")
    cli("project", "watch", "client")
    assert converse(store, "s1", client)[1]["ok"] and store.transcripts.search("zanzibar")


def test_other_projects_and_a_persons_own_writes_go_on(store, client, tmp_path):
    store.projects.ignore(client)
    store.rules.add("bash", {"command": "git push"}, mode="deny", project=client)
    assert store.session("s1", client).before_tool("bash", {"command": "git push"})
    converse(store, "s2", repository(tmp_path / "shop"))
    assert texts(store) == ["The client is zanzibar."]


def test_what_was_recorded_earlier_is_no_longer_reviewed_or_learned_from(store, client):
    failure = Message("tool", "sh: 1: npm: not found", tool="bash", arguments={"command": "npm i"}, failed=True)
    store.session("s0", client).end_turn([Message("user", "No, use pnpm")])
    for session in ("s1", "s2"):
        store.transcripts.record(session, [Message("user", "Build it"), failure], project=client)
    assert store.causes.learn(dry_run=True).causes
    store.projects.ignore(client)
    store.reviews.run(model := Scripted(reply()))
    assert model.requests == [] and not store.causes.learn().causes


def test_an_import_leaves_out_what_was_said_while_it_was_ignored(store, cli, client, tmp_path):
    store.projects.ignore(client)
    transcript(tmp_path, "s1", client, "earlier")
    path = transcript(tmp_path, "s1", client, "zanzibar", time.time() + 0.001)
    assert "ignored" in cli("import", "claude-code", path) and store.transcripts.sessions() == []
    store.projects.watch(client)
    cli("import", "claude-code", path)
    assert [said.text for said in store.transcripts.read("s1")] == ["earlier"]


def test_the_variable_leaves_out_one_session_even_from_a_later_import(store, cli, client, tmp_path, monkeypatch):
    path = transcript(tmp_path, "s1", client, "zanzibar")
    with monkeypatch.context() as patch:
        patch.setenv("LORELOG_IGNORE", "1")
        for event in ("SessionStart", "Stop"):
            payload = {"hook_event_name": event, "session_id": "s1", "cwd": str(client), "transcript_path": str(path)}
            answer("claude-code", store.home, payload)
    assert not holds(store, "acme/client")
    assert not converse(store, "s1", client)[1]["ok"]
    (tmp_path / "copy").mkdir()
    cli("import", "claude-code", transcript(tmp_path / "copy", "s1", client, "zanzibar"))
    assert not holds(store, "zanzibar")
    assert converse(store, "s2", client)[1]["ok"]
