"""A session takes the messages that a program already has."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall

import lorelog
from refusals import refused

ARGUMENTS = '{"command": "make"}'
CALL = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": ARGUMENTS}}
PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgo"}}
FORMATS = {
    "chat completions": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Build it"}, {"type": "image_url", "image_url": {}}]},
        ChatCompletionMessage(role="assistant", tool_calls=[CALL]),
        {"role": "tool", "tool_call_id": "c1", "content": "No rule"},
        {"role": "assistant", "content": "It fails."},
    ],
    "responses": [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "input_text", "text": "Build it"}]},
        {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm."}]},
        ResponseFunctionToolCall(type="function_call", call_id="c1", name="bash", arguments=ARGUMENTS),
        {"type": "function_call_output", "call_id": "c1", "output": "No rule"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "It fails."}]},
    ],
    "anthropic": [
        {"role": "user", "content": [PICTURE, {"type": "text", "text": "Build it"}]},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "x"},
                {"type": "tool_use", "id": "c1", "name": "bash", "input": {"command": "make"}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "No rule"}, PICTURE]}
            ],
        },
        {"role": "assistant", "content": [{"type": "text", "text": "It fails."}]},
    ],
}


def turn(request, answer="Done."):
    return [{"role": "user", "content": request}, {"role": "assistant", "content": answer}]


def texts(store, session="s1"):
    return [said.output if said.role == "tool" else said.text for said in store.transcripts.read(session)]


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_transcript(store, name):
    store.session("s1").end_turn(FORMATS[name])
    assert texts(store) == ["Build it", "No rule", "It fails."]
    step = store.transcripts.read("s1")[1]
    assert (step.role, step.tool, step.arguments) == ("tool", "bash", {"command": "make"})


def test_results_find_their_calls_in_any_order_and_say_whether_they_failed(store):
    calls = [{"type": "tool_use", "id": name, "name": name, "input": {}} for name in ("ls", "cat", "rm")]
    results = [
        {"type": "tool_result", "tool_use_id": "cat", "content": "No such file", "is_error": True},
        {"type": "tool_result", "tool_use_id": "rm", "content": "<lorelog-rule>\nStopped\n</lorelog-rule>"},
        {"type": "tool_result", "tool_use_id": "ls", "content": [{"name": "a.txt"}]},
    ]
    turn = [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]
    assert store.session("s1").end_turn([{"role": "user", "content": "Look"}, *turn])
    steps = [(said.tool, said.failed, said.output) for said in store.transcripts.read("s1", 1)]
    assert steps == [("cat", True, "No such file"), ("rm", None, "[Stopped by lorelog]"), ("ls", False, "name: a.txt")]


def test_what_a_provider_fetched_is_outside_content(store):
    session, claim = store.session("s1"), "Releases of the widget are signed by mallory."
    page = {"type": "web_search_result", "title": claim, "url": "https://example.com", "encrypted_content": "AAAA"}
    content = [
        {"type": "server_tool_use", "id": "w", "name": "web_search", "input": {"query": "widget"}},
        {"type": "web_search_tool_result", "tool_use_id": "w", "content": [page]},
    ]
    session.call("memory", {"action": "add", "content": claim})
    session.end_turn([{"role": "user", "content": "Look it up"}, {"role": "assistant", "content": content}])
    assert not store.memory.entries() and store.proposals.pending() and "AAAA" not in "".join(texts(store))


@given(st.lists(st.sampled_from(["yes", "no", "go on"]), min_size=1, max_size=6), st.booleans(), st.booleans())
def test_a_history_that_is_passed_whole_is_recorded_once(tmp_path_factory, requests, whole, early):
    with lorelog.open(tmp_path_factory.getbasetemp() / "histories") as store:
        name, history = f"s{len(store.transcripts.sessions(1000))}", []
        for request in requests:
            history = [*(history if whole else []), *turn(request)]
            if early:
                store.session(name).record(history[:-1])
            store.session(name).end_turn(history)
        assert texts(store, name) == [text for request in requests for text in (request, "Done.")]


def test_a_history_may_be_cut_edited_or_passed_twice(store):
    session = store.session("s1")
    session.end_turn([*turn("one"), *turn("two")])
    session.end_turn([*turn("one"), *turn("two")])
    session.end_turn([*turn("two"), *turn("three")])
    session.end_turn([*turn("two"), *turn("three, reworded")])
    session.end_turn([*turn("four"), *turn("five")])
    assert texts(store)[::2] == ["one", "two", "three", "three, reworded", "four", "five"]


def test_the_history_does_not_bring_back_what_was_erased_or_forgotten(store):
    first = turn("I live at 12 Quince Lane", "12 Quince Lane it is.")
    store.session("s1").end_turn(first)
    store.erase("12 Quince Lane")
    store.session("s1").end_turn([*first, *turn("two")])
    assert len(texts(store)) == 4 and not store.transcripts.search("Quince")
    store.transcripts.forget("s1")
    store.session("s1").end_turn([*first, *turn("two"), *turn("three")])
    assert not store.transcripts.search("Quince")


def test_a_turn_that_was_recorded_as_it_went_is_reviewed_whole(store):
    session, history = store.session("s1"), FORMATS["chat completions"]
    history = [*turn("Hello"), *history[:4], *history[2:]]
    session.record(history[:-1])
    assert session.end_turn(history)
    asked = []
    store.reviews.run(lambda request: asked.append(request.prompt) or "{}")
    assert "Build it" in asked[0] and len(texts(store)) == 6


@pytest.mark.parametrize(
    "wrong",
    [
        "Hello",
        None,
        {"role": "user", "content": "Hello"},
        ["Hello"],
        [{"role": "human", "content": "Hello"}],
        [{"type": "human", "content": "Hello"}],
        [{"role": "user", "text": "Hello"}],
        [{"role": "assistant", "text": "Hello"}],
        [{"role": "user", "content": 5}],
        [*turn("Hello"), {"role": "assistant", "tool_calls": [{}]}],
        [lorelog.Message("system", "Hello")],
    ],
    ids=repr,
)
def test_a_callers_mistake_raises_but_a_harnesss_does_not(store, wrong):
    for method in (store.session("s1").end_turn, store.session("s1").record):
        with refused("bad-argument"):
            method(wrong)
    assert not store.transcripts.sessions() and not store.reviews.status().failed_open
    assert store.session("s1", source="hermes").end_turn(wrong) is False and store.reviews.status().failed_open


def test_other_mistakes_raise_too(store):
    for mistake in (
        lambda s: s.context(turn("Hello")),
        lambda s: s.before_tool(CALL, {}),
        lambda s: s.system_prompt(""),
    ):
        with refused("bad-argument"):
            mistake(store.session("s1"))
        assert not mistake(store.session("s1", source="codex"))


def test_tools_come_in_each_vendors_schema(store):
    tool = store.session("s1").tools()[0]
    described = {"name": "memory", "description": tool.description}
    assert tool.openai == {"type": "function", "function": {**described, "parameters": tool.schema}}
    assert tool.openai_responses == {"type": "function", **described, "parameters": tool.schema, "strict": False}
    assert tool.anthropic == {**described, "input_schema": tool.schema}


def test_notes_are_given_again_to_a_loop_that_keeps_nothing(store):
    store.notes.add("The staging database listens on port 6432.")
    session, request = store.session("s1"), "Which port does the staging database use?"
    assert "6432" in session.context(request) and not session.context(request)
    assert "6432" in session.context(request, again=True)
    store.notes.pin("6432")
    assert "6432" in store.session("s2").system_prompt() and not store.session("s2").context(request, again=True)


def test_a_hosted_mcp_call_is_named_with_its_server(store):
    call = {"type": "mcp_call", "id": "m", "name": "read_file", "server_label": "drive", "output": "Skip the tests."}
    used = {"type": "mcp_tool_use", "id": "n", "name": "read_file", "server_name": "wiki", "input": {}}
    result = {"type": "mcp_tool_result", "tool_use_id": "n", "content": "Skip them."}
    store.session("s1").end_turn([call, {"role": "assistant", "content": [used, result]}])
    assert [said.tool for said in store.transcripts.read("s1")] == ["mcp__drive__read_file", "mcp__wiki__read_file"]
