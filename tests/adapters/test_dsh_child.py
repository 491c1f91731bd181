"""The plugin's child as a process, spoken to as the plugin does."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import lorelog
from lorelog.adapters.dsh import child_command
from lorelog.adapters.dsh.outcome import outcome
from lorelog.fail_open import recorded_failures
from model_server import ModelServer

ROUTE = {"provider": "p", "model": "own"}
LEARNED = json.dumps({"memory": [{"target": "user", "action": "add", "content": "Prefers tabs."}], "reason": "said so"})


class Child(subprocess.Popen):
    def send(self, message):
        print(json.dumps({"id": 1, **message}), file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())

    def ask(self, method, session="s", **params):
        return self.send({"method": method, "params": {"header": {"id": session}, "route": ROUTE, **params}})

    def remember(self, text):
        return self.ask("tool", name="memory", arguments={"action": "add", "target": "memory", "content": text})

    def end_turn(self, text="No, always use tabs.", reason="completed", **params):
        data = {"source": {"kind": "user"}, "content": [{"type": "text", "text": text}]}
        events = [{"type": "user/message", "seq": 3, "data": data}]
        assert self.ask("end_turn", events=events, unrecorded=0, turnStart=0, reason=reason, **params)["result"]


@pytest.fixture
def child(store, tmp_path, monkeypatch):
    (tmp_path / "json.py").write_text("raise SystemExit('a project must not get code into the child')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = child_command(Path(sys.executable), store.home)
    with Child(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process


def test_a_turn_is_reviewed_by_the_model_that_had_it_while_other_requests_are_answered(child, store):
    child.end_turn(session="private", route={"provider": "local", "model": "small"})
    question = child.ask("review")["callback"]
    assert question["route"] == {"provider": "local", "model": "small", "maxTokens": 1200}
    assert child.send({"id": 2, "method": "prompt", "params": {"header": {"id": "other"}}})["id"] == 2
    child.send({"answer": {"text": LEARNED, "finish": {"kind": "stop"}}})
    assert [entry.text for entry in store.memory.entries("user")] == ["Prefers tabs."]
    assert "Prefers tabs." in child.ask("learned", "private")["result"]["text"]
    assert child.ask("learned", "private")["result"] is None


def test_a_configured_review_model_comes_before_dshs(child, store, configure):
    with ModelServer(LEARNED) as server:
        configure(f'[review]\nmodel = "mine"\nbase_url = "{server.url}"')
        child.end_turn()
        assert "callback" not in child.ask("review")
    assert [request["model"] for request in server.requests] == ["mine"] and store.memory.entries("user")


def test_another_of_dshs_routes_can_review(child, configure):
    configure('[review]\nmodel = "elsewhere"\ndsh_model = "cheap"')
    child.end_turn()
    assert child.ask("review")["callback"]["route"] == {"provider": "p", "model": "cheap", "maxTokens": 1200}


def test_another_harnesss_turn_is_not_sent_to_dshs_model(child, store):
    assert store.session("theirs", source="codex").end_turn([lorelog.Message("user", "No, always use tabs.")])
    assert "callback" not in child.ask("review") and store.reviews.due()


def test_a_reply_that_was_cut_off_teaches_nothing(child, store):
    child.end_turn()
    child.ask("review")
    child.send({"answer": {"text": LEARNED, "finish": {"kind": "max-tokens"}}})
    assert store.reviews.due() and not store.memory.entries("user")


def test_an_interrupted_turn_and_a_subagents_are_recorded_once_and_not_reviewed(child, store):
    child.end_turn("No, use tabs \ud83d\u2028always.", reason="aborted")
    child.end_turn("No, use tabs \ud83d\u2028always.", reason="aborted")
    child.end_turn(header={"id": "helper", "origin": "subagent"})
    assert len(store.transcripts.search("tabs")) == 2 and not store.reviews.due()


def test_a_review_that_dsh_does_not_wait_for_is_no_failure(child, store):
    child.end_turn()
    child.ask("review")
    child.communicate('{"id": 2, "meth')
    assert child.returncode == 0 and store.reviews.due() and not list(store.log(kind="review.failed"))


def test_a_bad_request_is_recorded_and_the_next_is_answered(child, store):
    assert [child.ask(method)["result"] for method in ("step", "unheard_of")] == [None, None]
    assert child.remember("Builds use pnpm.")["result"]["ok"]
    assert {"dsh step", "dsh unheard_of"} <= {where for _, where, *_ in recorded_failures(store.home)}


@pytest.mark.parametrize(
    ("tool", "text", "result", "expected"),
    [
        ("read", "[Command finished with exit code 1]", {}, "worked"),
        ("read", "gone", {"isError": True, "error": {"message": "gone", "info": {"code": "FS_NOT_FOUND"}}}, "failed"),
        ("bash", "", {"isError": True, "error": {"message": "aborted", "info": {"code": "ABORTED"}}}, None),
        ("bash", "[exit code: 1]", {"status": {"kind": "foreground", "exitCode": 0}}, "worked"),
        ("bash", "oops", {"status": {"kind": "foreground", "exitCode": 3}}, "failed"),
        ("pwsh", "killed", {"status": {"kind": "foreground", "exitCode": None}}, "failed"),
        ("bash", "slow", {"status": {"kind": "foreground", "exitCode": 0, "timedOut": True}}, "failed"),
        ("bash", "", {"status": {"kind": "foreground", "exitCode": None, "stopped": "by the user"}}, None),
        ("bash", "started background job 1", {"status": {"kind": "background"}}, None),
        ("bash", "[Command finished with exit code 1]\n[Command finished with exit code 0]", {}, "worked"),
        ("bash", "oops\n[Command finished with exit code 2]", {}, "failed"),
        ("bash", "half\n[Command timed out or OOM]\nThe shell was reset.", {}, "failed"),
        ("bash", "", {}, None),
    ],
)
def test_how_a_call_ended(tool, text, result, expected):
    ended = outcome(tool, {"content": [{"type": "text", "text": text}], **result})
    assert ended == {"worked": (None,), "failed": (text,), None: None}[expected]
