import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fake_secrets import fake
from lorelog import Message
from refusals import refused
from talk import places, say, transcript
from traces import assert_sound, traces

RECORDER = """
import sys, lorelog
with lorelog.open(sys.argv[1]) as store:
    for n in range(40):
        store.transcripts.record("shared", [lorelog.Message("user", f"common {n}", id=str(n))])
        word = f"own{sys.argv[2]}x{n}"
        (seq,) = store.transcripts.record("shared", [lorelog.Message("user", word)])
        assert [hit.seq for hit in store.transcripts.search(word)] == [seq]
"""


def test_reading_an_empty_store_creates_nothing(store):
    assert places(store, "anything") == store.transcripts.sessions() == say(store, "s") == []
    assert not store.home.exists()


def test_a_message_with_an_id_is_recorded_once_and_one_without_always(store):
    turn = [Message("user", "hello", id="1"), Message("user", "again", id="1"), Message("assistant", "hi")]
    assert [store.transcripts.record(session, turn) for session in "aab"] == [[0, 1], [2], [0, 1]]
    assert transcript(store, "a") == [("user", "hello"), ("assistant", "hi"), ("assistant", "hi")]


def test_broken_characters_stop_nothing(store):
    say(store, "s", "cut \ud83d here\0too")
    say(store, "s", "next")
    assert places(store, "cut here") + places(store, "next") == [("s", 0), ("s", 1)]
    assert_sound(store)


def test_secrets_never_reach_the_disk_and_ids_survive(store):
    kept = "9fceb02d0ae598e95dc970b74767f19372d61af8 123e4567-e89b-12d3-a456-426614174000"
    say(store, "s", f"use ghp_{fake(36)} on {kept}")
    say(store, "s", f"cannot reach postgres://u:{fake(12)}@db.example/x", role="tool")
    assert places(store, kept) == [("s", 0)]
    assert traces(fake(10), store.home) == []


@pytest.mark.parametrize("lines", [300, 2000, 5000])
def test_cutting_leaves_no_half_of_a_secret(store, lines):
    for shift in range(0, 110, 11):
        say(store, "s", "." * shift + f" ghp_{fake(100)}\n" * lines + "." * shift, role="tool")
    assert not any("FAKE" in text for _, text in transcript(store, "s"))


def test_huge_tool_output_keeps_its_ends(store, configure):
    configure("[transcripts]\ntool_output_limit = 1000")
    output = "opening " + "filler " * 10_000 + "middle " + "filler " * 10_000 + "closing"
    say(store, "s", output, role="tool")
    say(store, "s", output)
    (_, cut), (_, whole) = transcript(store, "s")
    assert whole == output and len(cut) < 1020 and cut.startswith("opening") and cut.endswith("closing")
    assert places(store, "middle") == [("s", 1)]


def test_our_own_text_is_left_out(store):
    store.memory.add("The zebra lives on staging.")
    say(store, "old", "okapi")
    session = store.session("s")
    recalled = session.call("session_search", {"query": "okapi"})["message"]
    session.end_turn([Message("user", f"{session.system_prompt()}\nWhat is <lorelog-x>?")])
    session.end_turn([Message("tool", recalled, tool="mcp__lorelog__session_search"), Message("user", recalled)])
    assert transcript(store, "s")[0] == ("user", "What is <lorelog-x>?")
    assert places(store, "zebra okapi") == [("old", 0)]


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("text", "bad-argument"),
        (Message("system", "x"), "bad-argument"),
        (Message("user", None), "bad-argument"),
        (Message("user", "x", time=1.7e12), "bad-time"),
        (Message("user", "x", time=float("nan")), "bad-time"),
        (Message("user", "x", id="i" * 501), "too-large"),
    ],
)
def test_one_bad_message_refuses_the_whole_call(store, message, code):
    with refused(code):
        store.transcripts.record("s", [Message("user", "fine"), message])
    assert store.transcripts.sessions() == []


def test_sessions_are_listed_and_read(store):
    store.transcripts.record("a", [Message("user", f"m{n}", 2000 + n) for n in range(9)], source="dsh")
    store.transcripts.record("b", [Message("assistant", "hi", 1000), Message("user", "begin", 1001)])
    listed = [(each.id, each.messages, each.opening) for each in store.transcripts.sessions()]
    assert listed == [("a", 9, "m0"), ("b", 2, "begin")]
    assert [said.text for said in store.transcripts.read("a", 7, 99)] == ["m7", "m8"]
    with refused("not-found"):
        store.transcripts.read("c")


def test_processes_record_and_search_at_once(store):
    children = [subprocess.Popen([sys.executable, "-c", RECORDER, store.home, str(n)]) for n in range(4)]
    assert [child.wait() for child in children] == [0] * 4
    assert [said.seq for said in store.transcripts.read("shared")] == list(range(200))
    assert len(places(store, "common", limit=99)) == 40
    assert_sound(store)


def test_threads_record_search_and_forget_at_once(store):
    def work(number):
        say(store, f"s{number}", f"word{number}")
        assert places(store, f"word{number}") == [(f"s{number}", 0)]
        if number % 10 == 0:
            store.transcripts.forget(f"s{number}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(40)))
    assert len(store.transcripts.sessions(99)) == 36
    assert_sound(store)
