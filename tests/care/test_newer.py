"""Stores that a later release has written to. The later release is a patched copy of this one."""

import json

import pytest

import lorelog
from acts import memory_path
from lorelog.cli import main
from lorelog.store import writer_of
from machines import events_of, reapply, texts
from refusals import refused
from releases import DESTRUCTIVE, patched

DREAM = """
class Dream(Body, frozen=True, kw_only=True):
    ROUTINE = False
    stream = "shared"
    text: str
undo.KINDS["dream.had"] = Dream
"""
FORMAT_3 = """
RELEASE = "0.3.0"
MIGRATIONS[3] = [Step("", "CREATE TABLE dreams (text); UPDATE meta SET value = '0.3.0' WHERE name {};")]
"""
IN_ENTRY = "events/memory.py", "    NOUN: ClassVar"
WRITE = """
from lorelog.store import writer_of
from lorelog_eventlog import events
entry = store.memory.entries()[0].with_fields(text="Newer", **{fields})
dreams = [events.NewEvent("dream.had", events.Dream(text="Flying"))] if "dream.had" in events.KINDS else []
writer_of(store).commit(lambda *_: [events.NewEvent("memory.replaced", entry), *dreams])
store.transcripts.record("s1", [lorelog.Message("user", "Hello")])
"""
# What it has that this release lacks, the fields that it writes, and words of the reason for refusing.
NEWER = {
    "kind": ([("events/__init__.py", "KINDS = {\n", DREAM)], {}, "'dream.had'"),
    "version": ([(*IN_ENTRY, "    UPCASTS = (dict,) * 8\n")], {}, "version 9"),
    "field": ([(*IN_ENTRY, "    mood: str = ''\n")], {"mood": "calm"}, "'mood'"),
    "format": ([("migrations.py", "FORMAT = max", FORMAT_3.format("= 'oldest_writer'"))], {}, "0.3.0 or later"),
}


def written_by(edits, fields, store, folder):
    store.memory.add("Older")
    store.close()
    newer = patched(folder, edits)
    newer.script(store.home, WRITE.format(fields=fields))
    return newer


def said(capsys, store, *words):
    code = main(["--store", str(store.home), *map(str, words)])
    text = " ".join("".join(capsys.readouterr()).split())
    assert [advice for advice in DESTRUCTIVE if advice in text] == [], words
    return code, text


@pytest.mark.parametrize("novelty", NEWER)
def test_it_is_read_but_not_written_and_says_why(novelty, store, tmp_path, capsys):
    edits, fields, reason = NEWER[novelty]
    newer = written_by(edits, fields, store, tmp_path / "newer")
    before = events_of(store)

    with lorelog.open(store.home) as older:
        assert texts(older) == ["Newer"] and len(list(older.log())) == 2
        assert "Newer" in older.session("s2").system_prompt()
        with refused("newer-format"):
            older.memory.replace("Newer", "Written over")
        with refused("newer-format"):
            older.restore(tmp_path / "backup")
    for words in (["memory", "add", "More"], ["verify"], ["rebuild"], ["erase", "--entry", "Newer", "--yes"]):
        code, text = said(capsys, store, *words)
        assert code and reason in text, (words, text)
    assert reason in said(capsys, store, "status")[1]

    assert events_of(store) == before and memory_path(store).read_text() == "Newer"
    assert newer.script(store.home, "print(store.verify().problems)") == "[]\n"


def test_a_store_that_only_a_later_release_may_read_says_which(store, tmp_path, capsys):
    written_by([("migrations.py", "FORMAT = max", FORMAT_3.format("LIKE 'oldest%'"))], {}, store, tmp_path / "newer")
    for words in (["status"], ["log"], ["verify"], ["rebuild"], ["backup", tmp_path / "backup"]):
        code, text = said(capsys, store, *words)
        assert code and "0.3.0 or later" in text


def test_a_later_release_that_wrote_nothing_new_leaves_the_store_writable(store, tmp_path):
    written_by(NEWER["field"][0], {}, store, tmp_path / "newer")
    store.memory.add("Still mine")
    assert texts(store) == ["Newer", "Still mine"] and store.verify().problems == []


@pytest.mark.parametrize("novelty", ["kind", "version", "field"])
def test_a_sync_keeps_and_relays_what_it_cannot_read_and_merges_it_after_an_upgrade(novelty, store, tmp_path):
    edits, fields, reason = NEWER[novelty]
    newer = written_by(edits, fields, store, tmp_path / "newer")
    with lorelog.open(tmp_path / "relay") as relay, lorelog.open(tmp_path / "far") as far:
        (skipped,) = reapply(store, relay).skipped
        relay.memory.add("Still writable")
        reapply(relay, far)
        assert reason in skipped and sorted(texts(far)) == ["Older", "Still writable"]
        assert {event.id for event in events_of(store)} <= {event.id for event in events_of(far)}
        assert far.verify().problems == [] and not writer_of(far).is_behind()

    merge = """
import json
from lorelog.store import writer_of
from lorelog.sync.merging import merge
skipped = merge(writer_of(store), []).skipped
print(json.dumps([sorted(entry.text for entry in store.memory.entries()), skipped, store.verify().ok]))
"""
    assert json.loads(newer.script(far.home, merge)) == [["Newer", "Still writable"], [], True]
