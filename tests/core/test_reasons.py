"""The reasons that lorelog itself gives."""

import json

from acts import memory_path
from lorelog.panel.wording import Wording, strings
from lorelog_eventlog import reasons
from machines import events_of


def test_they_are_stored_as_codes_and_read_as_sentences(store, cli):
    store.memory.add("One")
    memory_path(store).write_text("One\n§\nTwo")
    proposed = store.acting("review").memory.remove("One")
    edited, why = f"{memory_path(store)} was edited", "a review may not replace or remove an entry on its own"

    assert not any("was edited" in event.reason or "may not" in event.text for event in events_of(store))
    assert [change.reason for change in store.log(actor="external")] == [edited]
    assert proposed.proposals[0].why == store.proposals.pending()[0].why == why
    assert why in cli("pending") and json.dumps(why) in cli("pending", "--json")
    assert json.dumps(edited) in cli("log", "--json")


def test_the_panel_translates_by_code_and_leaves_other_words_alone(store, monkeypatch):
    chinese = Wording("zh-Hans")
    assert [code for code in reasons.SENTENCES if f"reason.{code}" not in strings()] == []
    monkeypatch.setitem(reasons.SENTENCES, "draft", "reworded")
    assert chinese.reason(reasons.because("draft", noun="lesson")) == "教训草稿需要由你确认"
    for words in ("the call succeeded", "\x1fcall-succeeded"):
        assert chinese.reason(store.memory.add(words.strip() + str(len(words)), reason=words).reason) == words.strip()


def test_a_code_from_a_later_release_is_still_shown():
    assert Wording("zh-Hans").reason(reasons.read("\x1fdream-had\x1fof=flying")) == "dream had: flying"


def test_each_sentence_of_format_1_is_recognised():
    values = {"noun": "skill", "actor": "user", "machine": "0a1b2c3d"}
    for code in ("memory-full", "merge-name-taken", "merge-full", "files-missing"):
        reason = reasons.because(code, shortfall=12, file="USER.md", **values)
        assert reasons.recognised(str(reason)).code == code
