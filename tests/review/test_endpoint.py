"""The review through the official SDK, against a scripted server on loopback."""

import json
import sys

import pytest

from lorelog.review.endpoint import OpenAIModel
from lorelog.review.model import Request
from model_server import ModelServer, Reply, text_of
from turns import add, reply, stored_bytes, texts, work

GOOD = reply(add("Builds use make."))
KEY = "an-unusual-key"


@pytest.fixture
def server(store, configure, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(otherwise=GOOD) as server:
        configure(f"[review]\nmodel = 'toy-model'\nbase_url = '{server.url}'\napi_key_env = 'OPENAI_API_KEY'")
        store.memory.add("Port is 80")
        store.session("s1").end_turn(work())
        yield server


@pytest.mark.parametrize(
    "answer",
    [GOOD, f"```json\n{GOOD}\n```", f"Here {{it}} is: {GOOD} Done {{:}}", f'<think>{{"memory": []}}</think>{GOOD}'],
    ids=["good", "fenced", "in prose", "after thinking"],
)
def test_a_usable_reply_is_learned(store, server, answer):
    server.script.append(answer)
    (change,) = store.reviews.run()
    assert texts(store) == ["Port is 80", "Builds use make."] and store.reviews.evidence(change).model == "toy-model"
    (body,) = server.requests
    assert (body["model"], body["max_tokens"]) == ("toy-model", 1200) and "tools" not in body
    assert "Fix the build" in text_of(body) and server.headers[0]["Authorization"] == f"Bearer {KEY}"


FAILURES = {
    "empty": (Reply(""), "empty"),
    "null": (Reply(None), "empty"),
    "truncated": (Reply(GOOD[:-20]), "no whole JSON"),
    "cut off": (Reply(GOOD, finish_reason="length"), "cut off"),
    "wrongly typed": (Reply('{"memory": "Builds use make."}'), "expected a list"),
    "another object": (Reply('{"error": "busy"}'), "no whole JSON"),
    "deep": (Reply('{"memory": ' + "[" * 50_000), "no whole JSON"),
    "huge text": (Reply(reply(add("x" * 500_000))), "the limit is"),
    "huge body": (Reply("x" * 5_000_000), "bytes"),
    "a web page": (Reply(raw=b"<html>Sign in</html>"), "not JSON"),
    "no choices": (Reply(raw=b'{"choices": []}'), "choices"),
    "401": (Reply(f"Incorrect key {KEY}", status=401), "401"),
    "429 for longer than the timeout": (Reply(status=429, retry_after="600"), "429"),
    "500": (Reply(status=500), "500"),
    "timeout": (Reply(GOOD, delay=60), "Timeout"),
    "trickle": (Reply(GOOD, trickle=0.05), "Timeout"),
}


@pytest.mark.parametrize(("answer", "named"), FAILURES.values(), ids=FAILURES)
def test_a_failure_harms_nothing_shows_in_status_and_is_made_up_for(store, server, configure, answer, named):
    config = (store.home / "config.toml").read_text("utf-8")
    configure(config + "\ntimeout = 0.3" * (named == "Timeout"))
    session = store.session("s1")
    prompt, log = session.system_prompt(), list(store.log())
    server.script.append(answer)
    assert store.reviews.run() == []
    assert (session.system_prompt(), session.learning_record(), list(store.log())) == (prompt, None, log)
    (failure,) = store.reviews.status().failures
    assert named in failure.message and len(server.requests) == 1
    assert store.verify().ok and KEY.encode() not in stored_bytes(store)
    configure(config)
    assert store.reviews.run(lambda _: GOOD)


def completion(message, finish_reason="stop"):
    return Reply(raw=json.dumps({"choices": [{"message": message, "finish_reason": finish_reason}]}).encode())


def test_asks_for_a_schema_that_begins_with_the_quote_and_counts_the_tokens(store, server):
    store.reviews.run()
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert next(iter(schema["properties"]["memory"]["items"]["properties"])) == "quote"
    usage = store.reviews.status().usage
    assert (usage.calls, usage.tokens, usage.is_estimate) == (1, 20, False)


@pytest.mark.parametrize(
    ("refused", "complaint"),
    [
        ("response_format", "Bad request"),
        ("temperature", "Unsupported value: 'temperature'"),
        ("max_tokens", "Use 'max_completion_tokens' instead."),
    ],
)
def test_does_without_what_the_endpoint_refuses_and_remembers_that(store, server, refused, complaint):
    store.session("s2").end_turn(work())
    server.otherwise = lambda body: Reply(complaint, status=400) if refused in body else GOOD
    assert store.reviews.run() and store.reviews.status().failures == ()
    assert [refused in body for body in server.requests][-3:] == [True, False, False]


def test_an_endpoint_that_refuses_everything_is_not_asked_for_ever(store, server):
    server.otherwise = Reply("No such model", status=400)
    assert store.reviews.run() == [] and len(server.requests) == 3


@pytest.mark.parametrize("thinking", [{"content": None}, {"content": "<think>Hm"}, {"content": "{", "reasoning": "Hm"}])
def test_a_model_that_thinks_past_the_cap_is_given_room(store, server, thinking):
    server.otherwise = lambda body: completion(thinking, "length") if body["max_tokens"] < 5000 else GOOD
    assert store.reviews.run() and len(server.requests) == 2


def test_the_effort_of_reasoning_can_be_set(store, server, configure):
    configure((store.home / "config.toml").read_text("utf-8") + "\nreasoning_effort = 'low'")
    assert store.reviews.run() and server.requests[0]["reasoning_effort"] == "low"


def test_content_may_be_a_list_of_parts(store, server):
    parts = [{"type": "thinking", "text": reply()}, {"type": "text", "text": GOOD}]
    server.script.append(completion({"content": parts}))
    assert store.reviews.run()


@pytest.mark.parametrize(("busy", "learned"), [(2, 1), (3, 0)])
def test_a_busy_endpoint_is_tried_twice_more(store, server, busy, learned):
    server.script.extend([Reply(status=429, retry_after="0")] * busy)
    assert (len(store.reviews.run()), len(server.requests)) == (learned, 3)


def test_the_command_drains_the_queue_and_exits_1_on_a_failure(store, server, cli):
    store.session("s2").end_turn(work())
    server.script.append(Reply(status=500))
    out = cli("review", code=1)
    assert "Builds use make." in out and "500" in out and "1 turn left" in out
    assert json.loads(cli("review", "--json"))["queued"] == 0
    assert "No turn waits" in cli("review")


def test_the_command_names_what_is_missing(configure, cli, monkeypatch):
    assert "[review]" in cli("review", code=1)
    configure("[review]\nmodel = 'toy-model'")
    monkeypatch.setitem(sys.modules, "openai", None)
    assert "pip install" in cli("review", code=1)


def test_a_local_endpoint_needs_no_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert OpenAIModel("toy-model", server.url)(Request("system", "prompt", 10, 5)) == GOOD


def test_openai_s_key_and_account_go_to_no_other_endpoint(server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", f"{KEY}-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", f"{KEY}-project")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", f"{KEY}-admin")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nAuthorization: Bearer {KEY}")
    assert OpenAIModel("toy-model", server.url)(Request("system", "prompt", 10, 5)) == GOOD
    assert KEY not in str(dict(server.headers[0]))


@pytest.mark.parametrize("named", [False, True])
def test_openai_s_key_goes_to_the_endpoint_that_the_environment_pairs_it_with(server, monkeypatch, named):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    OpenAIModel("toy-model", server.url if named else "")(Request("system", "prompt", 10, 5))
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_a_key_cannot_be_put_in_the_settings(store, configure, cli):
    configure("[review]\nmodel = 'toy-model'\napi_key_env = 'sk-not-a-name'")
    said = cli("status", "--json")
    assert "bad-config" in said and "sk-not" not in said and not store.settings.review.model


def test_the_scripted_server_streams_text_and_tool_calls():
    import openai

    server = ModelServer(Reply("Looking.", [("bash", {"command": "ls"})]))
    with server, openai.OpenAI(base_url=server.url, api_key="none") as client:
        first, last = client.chat.completions.create(model="toy-model", messages=[], stream=True)
    assert first.choices[0].delta.tool_calls[0].function.arguments == '{"command": "ls"}'
    assert last.choices[0].finish_reason == "tool_calls"
