import shutil
import sys
import threading
import time
from contextlib import suppress

import pytest

import lorelog
from lorelog import Message
from lorelog.transcripts import bookmarks
from refusals import refused
from talk import places, say, transcript
from traces import assert_sound, traces
from turns import add, reply, review, texts, work

WORD = "zq7marmot"
DAY = 86_400


@pytest.fixture
def now():
    return [1_800_000_000]


@pytest.fixture
def store(tmp_path, now):
    with lorelog.open(tmp_path / "store", clock=lambda: now[0] * 1000) as store:
        yield store


def wait_until_expired(store, now):
    deadline = time.monotonic() + 60
    while (bookmarks.get(store.transcripts.log, "expiry") or [0])[0] != now[0] // DAY:
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("indexed", [False, True])
def test_a_forgotten_session_leaves_no_bytes(store, tmp_path, indexed):
    for round in range(20):
        say(store, "kept", *[f"ordinary words {round}"] * 10)
        say(store, "gone", *[f"{WORD} {round} " * 50] * 3, project=f"/{WORD}")
        if indexed:
            assert places(store, WORD)
    session = store.session("gone")
    session.after_tool("bash", {"command": f"cat {WORD}"}, error=f"cat: {WORD}: No such file")
    review(store, reply(add("Builds use make.")), turn=work(f"Builds use make, {WORD}"), session="gone")
    assert session.end_turn(work(f"And {WORD} again"))
    assert {"learning", "transcripts"} <= {name.partition(".")[0] for name in traces(WORD, store.home)}

    with lorelog.open(store.home) as other:
        assert places(other, "ordinary") if indexed else other.transcripts.sessions()
        assert store.transcripts.forget("gone") == 68
        assert traces(WORD[2:], store.home) == []  # the index shares the first letters of neighbouring words
        assert places(other, WORD) == []
    assert len(places(store, "ordinary", limit=999)) == 200
    assert texts(store) == ["Builds use make."] and store.reviews.status().queued == 0
    assert_sound(store)


def test_a_forgotten_session_never_comes_back(store):
    say(store, "s", WORD)
    store.transcripts.forget("s")
    store.rebuild()
    assert say(store, "s", WORD) == [] and store.transcripts.forget("s") == 0
    with refused("forgotten"):
        store.transcripts.read("s")


def test_subagents_go_with_their_session(store):
    say(store, "s", WORD)
    say(store, "s/agent-1", WORD, kind="subagent")
    say(store, "s/other", "mine")
    say(store, "s2/agent-1", "mine", kind="subagent")
    assert store.transcripts.forget("s") == 2
    assert sorted(each.id for each in store.transcripts.sessions()) == ["s/other", "s2/agent-1"]


def test_only_a_person_forgets_and_only_what_exists(store):
    say(store, "s", WORD)
    with refused("forbidden"):
        store.acting("agent").transcripts.forget("s")
    with refused("not-found"):
        store.transcripts.forget("s", "typo")
    assert places(store, WORD)


def test_an_expired_session_may_go_on_but_its_old_messages_stay_gone(store, now):
    old = Message("user", WORD, now[0], id="1")
    store.transcripts.record("s", [old])
    now[0] += 31 * DAY
    say(store, "fresh", "hello")
    assert store.transcripts.expire(30) == ["s"]
    assert store.transcripts.record("s", [old, Message("user", "back", now[0])]) == [1]
    assert transcript(store, "s") == [("user", "back")] and traces(WORD, store.home) == []
    assert_sound(store)


def test_the_setting_expires_idle_sessions_as_others_are_recorded(store, configure, now):
    configure("[transcripts]\nexpire_days = 7")
    say(store, "idle", WORD)
    say(store, "resumed", "hello")
    now[0] += 8 * DAY
    store.session("resumed").end_turn([Message("user", "again")])
    wait_until_expired(store, now)
    assert [(each.id, each.messages) for each in store.transcripts.sessions()] == [("resumed", 2)]
    assert traces(WORD, store.home) == []


def test_forgetting_a_success_revives_no_error_and_its_call_goes_with_the_last_of_them(store):
    call = {"command": "make okapi"}
    store.session("failed").after_tool("bash", call, error="No rule")
    store.session("worked").after_tool("bash", call)
    store.session("other").after_tool("bash", {"command": "ls"}, error="No such file")
    store.transcripts.forget("worked", "other")
    assert store.rules.errors() == []
    store.transcripts.forget("failed")
    assert store.rules.errors() == [] and traces("okapi", store.home) == []


def test_forgetting_and_exporting_in_two_threads_do_not_wait_for_each_other(store, tmp_path):
    say(store, "s1", "Hello")
    store.memory.add("One")

    def forget():
        with suppress(lorelog.Error):
            store.transcripts.forget("absent")

    def repeat(work):
        for _ in range(100):
            work()

    works = forget, lambda: store.export_events(tmp_path / "log.jsonl")
    threads = [threading.Thread(target=repeat, args=[work], daemon=True) for work in works]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    assert not any(thread.is_alive() for thread in threads)


def test_expiry_runs_apart_from_recording_and_is_tried_again_until_it_is_done(store, configure, now, monkeypatch):
    configure("[transcripts]\nexpire_days = 7")
    say(store, "idle", WORD)
    now[0] += 8 * DAY
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", shutil.which("false"))  # as if it were killed
        say(store, "active", "hello")
    assert places(store, WORD)
    now[0] += 700
    say(store, "active", "again")
    wait_until_expired(store, now)
    assert traces(WORD, store.home) == []


@pytest.mark.parametrize("how", ["forget", "expire"])
def test_a_restore_does_not_bring_a_session_back(store, tmp_path, now, how):
    say(store, "gone", WORD)
    store.session("gone").after_tool("bash", {"command": f"cat {WORD}"}, error="No such file")
    now[0] += 31 * DAY
    say(store, "kept", "hello")
    store.backup(tmp_path / "monday")
    store.transcripts.forget("gone") if how == "forget" else store.transcripts.expire(30)
    store.restore(tmp_path / "monday", replace=True)
    assert [each.id for each in store.transcripts.sessions()] == ["kept"] and traces(WORD, store.home) == []
    assert_sound(store)


def test_forgetting_reaches_what_a_restore_set_aside_or_names_it(store, tmp_path):
    say(store, "old", WORD)
    store.backup(tmp_path / "monday")
    say(store, "new", WORD)
    aside = store.restore(tmp_path / "monday", replace=True).set_aside
    store.transcripts.forget("old", "new")
    assert traces(WORD, store.home) == []

    say(store, "later", "hello")
    (aside / "transcripts.db").write_text("damaged")
    with refused("forget-incomplete") as caught:
        store.transcripts.forget("later")
    assert aside.name in caught.value.message
