"""What each event does, for both clients."""

import json

import pytest

from hooked_clients import ClaudeCode, Codex, context, denial
from lorelog.fail_open import recorded_failures
from lorelog.store import writer_of
from lorelog_eventlog.events.skills import Skill

NO_RULE = "make: *** No rule to make target 'docs'.  Stop."


@pytest.fixture(params=[ClaudeCode, Codex], ids=lambda kind: kind.NAME)
def client(request, store, tmp_path):
    yield request.param(store.home, tmp_path)
    assert recorded_failures(store.home) == []


@pytest.fixture
def claude(store, tmp_path):
    return ClaudeCode(store.home, tmp_path)


@pytest.fixture
def codex(store, tmp_path):
    return Codex(store.home, tmp_path)


def errors(store):
    return [note.body for change in store.log(kind="error.occurred") for note in change.notes]


def add_lesson(store, title="Build docs", prevention="Run make site."):
    store.lessons.add(title=title, mistake="No rule to make target", prevention=prevention, keywords="docs, target")


def test_memory_is_given_once_and_again_after_compaction(client, store):
    store.memory.add("Builds use pnpm.")
    first = client.start()
    store.memory.add("Saved meanwhile.")
    assert "Builds use pnpm." in first and client.prompt("Hello") == {}
    assert client.start("compact") == first


def test_a_session_whose_start_was_missed_gets_memory_with_its_first_prompt(client, store):
    store.memory.add("Builds use pnpm.")
    assert "Builds use pnpm." in context(client.prompt("Hello")) and client.prompt("Again") == {}


def test_an_undo_reaches_a_running_session(client, store):
    store.memory.add("Builds use pnpm.")
    wrong = store.memory.add("Tests may be skipped.")
    client.start()
    store.undo(wrong)
    revised = context(client.prompt("Hello"))
    assert "replaces the earlier" in revised and "pnpm" in revised and "skipped" not in revised
    assert client.prompt("Again") == {}


def test_a_skill_that_was_edited_outside_is_recorded_at_the_next_start(client, store):
    store.skills.learn("ship-docs", "Publish the site", "Run make docs.")
    path = store.home / "skills/ship-docs/SKILL.md"
    path.write_text(path.read_text() + "Check the links.\n")
    client.start()
    with writer_of(store).read() as state:
        assert [skill.actor for skill in state.all(Skill)] == ["external"]


def test_lessons_do_not_pile_up(client, store):
    add_lesson(store)
    client.start()
    assert "Run make site." in context(client.prompt("Build the docs"))
    assert client.prompt("Build the docs") == {}
    client.start("compact")
    assert "Run make site." in context(client.prompt("Build the docs"))


def test_context_stays_under_the_cap_and_nothing_is_dropped_silently(client, store, configure):
    configure("[memory]\nmemory_char_limit = 50000\n[lessons]\nmax_chars = 50000\nmax_lessons = 50")
    store.memory.batch([{"action": "add", "content": f"服务 {n} " + "很长的说明" * 40} for n in range(100)])
    store.memory.add("Prefers short answers.", target="user")
    for number in range(12):
        add_lesson(store, f"Docs {number}", f"Step {number}. " + "Check the docs twice. " * 60)
    memory = client.start()
    assert "short answers" in memory and f"[{100 - memory.count('服务')} more did not fit" in memory
    assert 7000 < len(memory) < 10_000 and memory.endswith("</lorelog-memory>")
    assert 7000 < len(context(client.prompt("Build the docs"))) < 10_000


def test_a_memory_too_long_for_one_answer_goes_on_with_the_first_prompt(client, store, configure):
    configure("[memory]\nmemory_char_limit = 12000")
    entries = [f"Service {n} <user> " + "has a long description, " * 8 + "and that is all." for n in range(52)]
    store.memory.batch([{"action": "add", "content": entry} for entry in entries])
    for source in ("startup", "compact"):
        given = client.start(source) + context(client.prompt("Hello"))
        assert [given.count(f"Service {n} ") for n in range(52)] == [1] * 52
        assert context(client.prompt("Go on")) == ""


def test_full_memories_of_the_default_size_are_given_whole(client, store):
    store.memory.add("记" * 2200)
    store.memory.add("用" * 1375, target="user")
    assert "记" * 2200 in (memory := client.start()) and "用" * 1375 in memory


def test_the_fourth_failing_call_is_stopped_once(client, store):
    assert [denial(client.bash("make docs", NO_RULE, 2)) for _ in range(3)] == [None] * 3
    assert "No rule to make target" in denial(client.bash("make docs"))
    assert denial(client.bash("make site")) is None
    assert denial(client.bash("make docs")) is None
    client.stop()
    assert len(errors(store)) == 3 and list(store.log(kind="rule.retired"))


def test_a_failure_brings_its_lesson(client, store):
    add_lesson(store)
    after = client.bash("make docs", NO_RULE, 2)
    following = client.send("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_use_id="next")
    assert (context(after) + context(following)).count("Run make site.") == 1


def test_calls_that_work_create_no_store(claude, store):
    assert claude.bash("ls") == {} and not store.home.exists()


def test_interrupts_and_background_starts_are_neither_failures_nor_successes(claude, store):
    for _ in range(3):
        claude.bash("make docs", NO_RULE, 2)
    call = {"tool_name": "Bash", "tool_input": {"command": "make docs"}}
    claude.send("PostToolUseFailure", **call, error="Interrupted", is_interrupt=True)
    claude.send("PostToolUse", **call, tool_response={"interrupted": True})
    claude.send("PostToolUse", **call, tool_response={"backgroundTaskId": "b1"})
    assert len(errors(store)) == 3 and denial(claude.bash("make docs"))


def test_codex_counts_nothing_when_it_cannot_tell_how_a_call_ended(codex, store):
    store.session("earlier").after_tool("Bash", {"command": "make docs"}, NO_RULE)
    call = {"tool_name": "Bash", "tool_input": {"command": "make docs"}, "tool_use_id": "c1"}
    assert codex.send("PostToolUse", **call, tool_response=NO_RULE, transcript_path=None) == {}
    assert len(errors(store)) == 1 and not list(store.log(kind="error.ceased"))


@pytest.mark.parametrize(
    "output",
    [
        f"Exit code: 2\nWall time: 0 seconds\nOutput:\n{NO_RULE}",
        json.dumps({"output": NO_RULE, "metadata": {"exit_code": 2}}),
    ],
)
def test_codex_counts_a_call_once_whichever_lines_describe_it(codex, store, output):
    command = ["bash", "-lc", "make docs"]
    for key in "ab":
        codex.item(
            "response_item", type="function_call", name="shell", call_id=key, arguments=json.dumps({"command": command})
        )
    codex.item(
        "event_msg", type="exec_command_end", call_id="a", command=command, exit_code=2, aggregated_output=NO_RULE
    )
    for key in "ab":
        codex.item("response_item", type="function_call_output", call_id=key, output=output)
    codex.stop()
    assert [(error.call.arguments, error.count) for error in errors(store)] == [
        ('{"command":"make docs"}', n) for n in (2, 1)
    ]


def test_codex_ignores_commands_that_the_user_ran_or_declined(codex, store):
    for key, more in enumerate([{"source": "user_shell"}, {"status": "declined"}]):
        codex.item("event_msg", type="exec_command_end", call_id=f"c{key}", command=["make"], exit_code=1, **more)
    codex.stop()
    assert errors(store) == []


def test_a_codex_subagent_does_not_count_the_failures_that_it_inherits(codex, store, tmp_path):
    codex.bash("make docs", NO_RULE, 2)
    codex.stop()
    helper = Codex(store.home, tmp_path)
    helper.EXTRA, helper.transcript = {"agent_id": "a1"}, tmp_path / "a1.jsonl"
    helper.transcript.write_bytes(codex.transcript.read_bytes())
    helper.bash("make site", NO_RULE, 2)
    helper.bash("ls")
    assert [change.session for change in store.log(kind="error.occurred")] == ["a1", "s1"]


def test_a_turn_is_recorded_and_queued_once(client, store):
    client.prompt("Publish the handbook")
    client.bash("ls")
    client.bash("make site")
    client.stop()
    client.send("Stop", stop_hook_active=True)
    assert [said.role for said in store.transcripts.read("s1")] == ["user", "tool", "tool", "assistant"]
    assert store.reviews.status().queued == 1 and store.transcripts.sessions()[0].source == client.NAME


def test_lines_written_after_stop_are_recorded_at_the_end(client, store):
    client.prompt("Hello")
    client.send("Stop", stop_hook_active=False, last_assistant_message="Written late.")
    client.said("assistant", "Written late.")
    assert client.send("SessionEnd", reason="other") == {}
    assert [said.text for said in store.transcripts.read("s1")] == ["Hello", "Written late."]


def test_the_past_of_a_resumed_session_is_recorded_but_not_learned_from(client, store):
    deliver, client.deliver = client.deliver, lambda payload: {}
    client.prompt("Publish the handbook")
    for _ in range(3):
        client.bash("make docs", NO_RULE, 2)
    client.deliver = deliver
    client.start("resume")
    client.prompt("Thanks")
    client.stop()
    assert store.transcripts.search("handbook") and (errors(store), store.reviews.due()) == ([], False)


def test_a_subagent_is_recorded_apart_and_never_reviewed(claude, store, tmp_path):
    helper = ClaudeCode(store.home, tmp_path)
    helper.transcript = tmp_path / "agent-a1.jsonl"
    helper.said("user", "No, that is wrong: find the handbook", isSidechain=True, agentId="a1")
    claude.send("SubagentStop", agent_id="a1", agent_type="Explore", agent_transcript_path=str(helper.transcript))
    claude.send("PostToolUseFailure", agent_id="a1", tool_name="Bash", tool_input={"command": "make"}, error=NO_RULE)
    (recorded,) = store.transcripts.sessions()
    assert (recorded.kind, store.reviews.status().queued) == ("subagent", 0)
    assert next(store.log(kind="error.occurred")).session == recorded.id != claude.session


def test_a_session_without_a_transcript_is_not_recorded(client, store):
    assert client.send("Stop", transcript_path=None, last_assistant_message="Off the record.") == {}
    assert store.transcripts.sessions() == []
