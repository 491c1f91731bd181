import io
import json
import subprocess
import sys

import pytest

from acts import review, texts
from lorelog.cli import build, main


def test_the_demo_undoes_the_bad_review_and_keeps_later_work(capsys, scratch_home):
    assert main(["demo", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["exported"] == "Releases are cut from main.\n§\nDocs live in site/."
    assert [change["actor"] for change in result["log"]] == ["user", "user", "review", "review", "agent", "agent"]
    assert list(scratch_home.iterdir()) == []


def test_exit_codes_tell_refusal_from_wrong_usage(cli):
    assert "hint: `lorelog memory list`" in cli("memory", "remove", "absent", code=1)
    cli("memory", "add", code=2)
    cli("nonsense", code=2)
    cli("log", "--limit", "-1", code=2)


def test_a_refusal_in_json_carries_what_recovery_needs(cli):
    cli("memory", "add", "a" * 2200)
    answer = json.loads(cli("memory", "add", "b", "--json", code=1))
    assert (answer["ok"], answer["code"], answer["shortfall"], len(answer["entries"])) == (False, "full", 4, 1)


def test_every_command_takes_store_and_json():
    def leaves(app):
        return [app] if app.default_command else [leaf for name in app if name[0] != "-" for leaf in leaves(app[name])]

    for command in leaves(build()):
        options = {name for argument in command.assemble_argument_collection() for name in argument.names}
        assert {"--store", "--json"} <= options, command.name


@pytest.mark.parametrize(
    "command", ["memory list", "log", "blame", "skill list", "skill show ship", "pending", "status"]
)
def test_reading_commands_show_the_past(store, cli, command):
    store.memory.add("old words")
    past = store.skills.learn("ship", "Ship it", "Steps")
    before = cli(*command.split(), "--json")
    store.memory.replace("old", "new words")
    store.skills.replace("ship", "Ship it again", "Other steps")
    store.acting("review").memory.remove("new")
    assert cli(*command.split(), "--json", "--at", past.id[:4]) == before != cli(*command.split(), "--json")


def test_stored_text_cannot_control_the_terminal(store, cli):
    store.memory.add("first")
    (store.home / "memories/MEMORY.md").write_text("\x1b]0;title\x07 \x9b31m [bold]markup[/bold] \u202e")
    store.acting("review", "\x1b[2J").memory.remove("markup", reason="\x1b[2J")
    for command in "memory list", "log", "blame", "pending", "show markup", "log --json":
        printed = cli(*command.split())
        assert not set(printed) & set("\x1b\x07\x9b\u202e")
        assert "[bold]markup[/bold]" in printed


def test_a_replacement_that_drops_other_facts_says_so(cli):
    cli("memory", "add", "Shell: fish. Editor: helix. Tabs: 4.")
    printed = cli("memory", "replace", "Editor: helix", "Editor: kak")
    assert "- Shell: fish. Editor: helix. Tabs: 4." in printed
    assert "warning" in printed
    assert "warning" not in cli("memory", "replace", "kak", "Editor: vim")


def test_pending_shows_the_whole_text_that_would_be_lost(store, cli):
    store.memory.add("Long " * 300 + "end.")
    store.acting("review", "s7").memory.remove("Long", reason="seems stale")
    printed = cli("pending")
    assert all(part in printed for part in ("Long " * 300 + "end.", "seems stale", "s7"))
    assert "1 proposal" in cli("status")
    cli("approve", printed.split()[0])
    assert texts(store) == []


def test_a_dry_run_shows_the_plan_and_changes_nothing(store, cli):
    change = review(store, add=["The port is 7001", "Other"])
    assert "- Other" in cli("undo", change.id, "--dry-run")
    later = store.memory.replace("7001", "The port is 7002")
    assert later.id[:8] in cli("undo", change.id, "--dry-run", code=1)
    assert len(texts(store)) == 2
    assert "skipped" in cli("undo", change.id, "--skip-conflicts")


def test_a_batch_and_a_skill_are_read_from_standard_input(store, cli, monkeypatch):
    def piped(data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))

    piped(b'\xef\xbb\xbf[{"action": "add", "content": "one"}, {"action": "add", "content": "two", "target": "user"}]')
    cli("memory", "batch")
    piped(b"\xef\xbb\xbfStep one.\r\n")
    cli("skill", "create", "ship", "Ship it")
    assert (texts(store), texts(store, "user")) == (["one"], ["two"])
    assert store.skills.get("ship").text.endswith("---\n\nStep one.\n")


def test_text_that_looks_like_an_option_can_be_stored(store, cli):
    cli("memory", "add", "--", "--force is never used")
    cli("memory", "add", "@team reads the changelog")
    assert texts(store) == ["--force is never used", "@team reads the changelog"]


def test_the_command_works_as_a_process_in_an_ascii_locale(store):
    store.memory.add("喜欢简短的回答")
    environment = {"LORELOG_HOME": str(store.home), "PYTHONIOENCODING": "ascii"}
    for words in ["memory", "list"], ["log", "--json"]:
        printed = subprocess.check_output([sys.executable, "-m", "lorelog", *words], env=environment)
        assert rb"\u559c" in printed
