"""What a newcomer types, and whether the answer leads on."""

import json
from datetime import UTC, datetime

import pytest

from lorelog import Message
from lorelog.fail_open import record_failure
from lorelog_eventlog.error import Error

LONG, OTHER = "dd3d2267-6d40-4faa-9576-b2b6574e8066", "dd3d9999-0000-4faa-9576-b2b6574e8066"
LOGIN = '[[review.clients]]\nharness = "claude-code"\nprogram = "claude"\n'


def learn_in(store, name, fact):
    session = store.session(name)
    session.call("memory", {"action": "add", "target": "memory", "content": fact})
    session.end_turn([Message("user", fact)])


def configure(store, text):
    store.home.mkdir(parents=True, exist_ok=True)
    (store.home / "config.toml").write_text(text)


def test_a_session_may_be_named_by_the_start_of_its_id(cli, store):
    learn_in(store, LONG, "Builds use pnpm.")
    learn_in(store, OTHER, "Docs use pnpm too.")
    store.transcripts.record(f"{LONG}/helper", [Message("user", "Look around.")], kind="subagent")
    for words in (["read"], ["explain"], ["log", "--session"], ["search", "pnpm", "--session"]):
        said = cli(*words, LONG[:8])
        assert "Builds use" in said and "Docs use" not in said
        assert OTHER in cli(*words, LONG[:4], code=1)
    assert "There is no session" in cli("forget", LONG[:8], "--yes", code=1)
    cli("undo", "--session", LONG[:8])
    assert "Builds" not in cli("memory", "list") and "Docs" in cli("memory", "list")


def test_a_whole_id_is_never_taken_for_the_start_of_another(cli, store):
    learn_in(store, "monday-2", "Builds use pnpm.")
    store.session("monday").call("memory", {"action": "add", "target": "memory", "content": "Docs live in site/."})
    cli("undo", "--session", "monday")
    assert "Builds" in cli("memory", "list") and "Docs" not in cli("memory", "list")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["install"], "`lorelog install` needs HARNESS: one of "),
        (["explain"], "`lorelog explain` needs SESSION."),
        (["lesson", "add", "A title"], "--prevention"),
    ],
)
def test_a_missing_argument_is_named_as_the_help_names_it(cli, words, said):
    assert said in cli(*words, code=2)


def test_a_client_without_a_model_is_given_the_command_to_type(cli, monkeypatch):
    monkeypatch.setattr("lorelog.adapters.shared.hooked.Hook.handshake", lambda self: None)
    command = "lorelog install claude-code --review-with claude"
    assert command in cli("install", "claude-code") and command in cli("status")


def test_a_login_does_not_hide_the_harnesses_that_lend_their_model(store):
    configure(store, LOGIN)
    notice = store.reviews.status(lenders=["Hermes"]).notice
    assert "claude-code's own login" in notice and "Turns in Hermes" in notice


def test_review_says_why_another_harness_s_turns_are_left(cli, store):
    configure(store, LOGIN)
    store.session("s", source="codex").end_turn([Message("user", "No, use tabs.")])
    assert "1 turn left to review.\nA login reviews only its own" in cli("review")


def test_scheduled_runs_are_not_said_to_have_been_reviewed(cli, store):
    store.transcripts.record("s", [Message("user", "No, use tabs.")], kind="scheduled")
    assert "scheduled runs" in cli("learn", "--review")


def test_one_who_has_upgraded_is_not_told_to_upgrade(cli, store):
    learn_in(store, "s", "Builds use pnpm.")
    for hook in ("Stop", "SessionEnd"):
        record_failure(store.home, hook, Error("newer-format", "This store is read-only.", "Upgrade lorelog."))
    record_failure(store.home, "Stop", Error("disk", "The disk is full.", "Free some room."))
    said = cli("status")
    assert said.count("An older lorelog") == 1 and "Upgrade lorelog" not in said and "disk is full" in said


def test_a_report_without_repeated_errors_points_to_the_others(cli):
    assert "lorelog cause list" in cli("report")


@pytest.fixture
def without_arguments(cli, store, scratch_home, monkeypatch):
    """Sessions as 0.1 recorded them, each of which is whole in Claude Code's own history."""
    monkeypatch.setattr("lorelog.adapters.shared.hooked.Hook.handshake", lambda self: None)
    cli("install", "claude-code")
    (folder := scratch_home / ".claude/projects/shop").mkdir(parents=True)
    for program in ("jq", "xxd", "zebratool"):
        error = f"bash: {program}: command not found"
        call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": f"{program} logo.png"}}
        result = {"type": "tool_result", "tool_use_id": "1", "content": error, "is_error": True}
        said = [("user", "Show it."), ("assistant", [call]), ("user", [result])]
        session = {"sessionId": f"with-{program[0]}", "timestamp": datetime.now(UTC).isoformat()}
        records = [
            session | {"type": role, "uuid": f"{program}{n}", "message": {"role": role, "content": content}}
            for n, (role, content) in enumerate(said)
        ]
        (folder / f"with-{program[0]}.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))
        store.transcripts.record(
            f"with-{program[0]}", [Message("user", "Show it."), Message("tool", error, tool="Bash")]
        )


def test_sessions_recorded_without_arguments_are_learned_from_the_harness_s_history(cli, without_arguments):
    assert "lorelog learn --reread" in cli("learn")
    assert "Learned 3 causes" in cli("learn", "--reread") and "xxd: command not found" in cli("cause", "list")
    assert "Nothing new" in cli("learn", "--reread")


def test_rereading_brings_back_nothing_that_was_forgotten_or_erased(cli, store, without_arguments):
    store.transcripts.forget("with-x")
    store.erase("zebratool")
    said = cli("learn", "--reread") + cli("cause", "list")
    assert "Learned 1 cause " in said and "xxd" not in said and "zebratool" not in said
