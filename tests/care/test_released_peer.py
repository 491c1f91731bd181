"""This release beside the first, whose code comes from the repository's history."""

import json
import re
import subprocess
import sys

import pytest

import lorelog
import postgres
import releases
from lorelog.fail_open import recorded_failures
from machines import events_of, learned, texts

pytestmark = pytest.mark.peer

FILL = """
store.memory.add("Builds use bun.", reason="asked")
store.skills.learn("ship", "Ships", "Build it.", files={"run.sh": "make"})
store.lessons.add("Stale cache", "It broke.", "Clear it.")
store.acting("review").memory.replace("bun", "Builds use npm.")
store.rules.add("Bash", {"command": "git push --force"}, mode="deny")
store.transcripts.record("s1", [lorelog.Message("user", "How do I deploy the zebra?")])
store.memory.add("The code is okapi5512.")
store.erase("okapi5512")
"""


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return releases.first(tmp_path_factory.mktemp("first"))


@pytest.fixture(scope="module")
def url():
    with postgres.running() as server:
        yield server.new_database()


def test_every_python_example_of_its_manual_still_runs(first, tmp_path, monkeypatch):
    ran = 0
    for page in (first.root / "README.md", *first.root.glob("docs/*.md")):
        if blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL):
            (folder := tmp_path / page.stem).mkdir()
            monkeypatch.setenv("LORELOG_HOME", str(folder / "store"))
            (folder / "example.py").write_text("\n".join(blocks), encoding="utf-8")
            subprocess.run([sys.executable, "example.py"], cwd=folder, check=True)
            ran += len(blocks)
    assert ran >= 10


def test_its_exports_backups_and_hub_rows_are_still_read(first, url, tmp_path):
    home, export, backup = (tmp_path / name for name in ("old", "log.jsonl", "backup"))
    leave = f"store.sync({url!r}, 'old'); store.export_events({str(export)!r}); store.backup({str(backup)!r})"
    head = first.script(home, f"{FILL}{leave}\nprint(store.verify().head)").strip()
    with lorelog.open(home) as old:
        expected = learned(old)
        assert old.proposals.pending()[0].why.code == "review-edits"
    ways = {"import_events": [export], "restore": [backup], "sync": [url, "old"]}
    for way, arguments in ways.items():
        with lorelog.open(tmp_path / way) as new:
            getattr(new, way)(*arguments)
            assert learned(new) == expected and new.verify(None if way == "sync" else head).problems == []


def test_a_credential_that_it_held_is_not_sent_after_the_upgrade(first, url, tmp_path):
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    (folder := tmp_path / "old/skills/leaky").mkdir(parents=True)
    first.script(tmp_path / "old", "store.memory.add('Before.')")
    (folder / "SKILL.md").write_text(f"---\nname: leaky\ndescription: Leaks\n---\n\nUse {key}.\n")
    first.script(tmp_path / "old", "store.refresh()")
    with lorelog.open(tmp_path / "old") as old, lorelog.open(tmp_path / "far") as far:
        assert "credential" in old.sync(url, "leaky").skipped[0]
        far.sync(url, "leaky")
        assert texts(far) == ["Before."] and not any(key in event.text for event in events_of(far))
        old.erase(key)
        assert old.sync(url, "leaky").skipped == ()
        assert far.sync(url, "leaky").received and not any(key in event.text for event in events_of(far))


@pytest.mark.parametrize("migrated", [False, True], ids=["new", "migrated"])
def test_it_refuses_to_write_to_format_2_and_advises_nothing_destructive(first, url, store, tmp_path, migrated):
    first.script(store.home, FILL) if migrated else exec(FILL)
    store.notes.add("The ledger closes on Fridays.")
    store.acting("review", staged=True).notes.add("The ledger opens on Mondays.")
    store.skills.write("ship", {"more.sh": "make more"})
    store.transcripts.record("s2", [lorelog.Message("user", "More")])
    session = store.session("s2", tmp_path)
    session.system_prompt()
    session.after_tool("Bash", {"command": "xxd a"}, "xxd: not found")
    session.end_turn([lorelog.Message("user", "No, never do that. Remember it."), lorelog.Message("assistant", "Yes.")])
    head = store.verify().head
    store.close()

    writes = [["memory", "add", "More"], ["verify"], ["rebuild"], ["sync", url], ["forget", "s1", "--yes"]]
    writes += [["erase", "--entry", "bun", "--yes"], ["skill", "learn", "other", "Does it", "Do it."]]
    reads = [["log"], ["log", "--routine"], ["blame"], ["pending"], ["skill", "list"], ["search", "zebra"]]
    for words in (["status"], *writes, *reads):
        code, text = first.cli(store.home, *words)
        assert [advice for advice in (*releases.DESTRUCTIVE, "Traceback") if advice in text] == [], (words, text)
        assert words in reads or ("a newer lorelog wrote it" in text and "Upgrade lorelog" in text), (words, text)
        assert bool(code) == (words in writes), (words, text)

    def hook(event, **fields):
        payload = json.dumps({"hook_event_name": event, "session_id": "s3", "cwd": str(tmp_path), **fields})
        return first.run("-m", "lorelog.adapters.hook", "claude-code", "--store", store.home, stdin=payload).stdout

    assert "Builds use bun." in hook("SessionStart", source="startup")
    hook("UserPromptSubmit", prompt="Clear the stale cache")
    hook("PreToolUse", tool_name="Bash", tool_input={"command": "xxd a"})
    hook("PostToolUseFailure", tool_name="Bash", tool_input={"command": "xxd a"}, error="xxd: not found")
    hook("Stop")
    assert {code for _, _, code, _ in recorded_failures(store.home)} == {"newer-format"}
    with lorelog.open(store.home) as again:
        verdict = again.verify()
        assert (verdict.head, verdict.problems) == (head, []) and again.transcripts.search("zebra")
