import random
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lorelog
from talk import places, say
from traces import assert_sound, events_of, tamper

PHRASES = st.lists(
    st.sampled_from(["deploy", "deploys", "docs", "--force", "cache", "缓存", "机房", "the", "a/b"]),
    min_size=1,
    max_size=5,
)
TEXTS = PHRASES.map(" ".join)
STEPS = st.tuples(
    st.sampled_from(["user", "user", "assistant", "tool", "search", "forget"]),
    st.sampled_from(["human", "human-2", "scheduled", "subagent"]),
    st.lists(TEXTS, min_size=1, max_size=4),
    st.sampled_from([1, 1, 40]),
)


@given(st.lists(STEPS, max_size=10), st.lists(TEXTS, min_size=1, max_size=3))
def test_search_gives_the_same_hits_after_rebuild(tmp_path_factory, steps, queries):
    with lorelog.open(tmp_path_factory.mktemp("same")) as store:
        for action, session, texts, times in steps:
            if action == "search":
                places(store, texts[0])
            elif action != "forget":
                say(store, session, *texts * times, role=action, kind=session.partition("-")[0])
            elif session in [each.id for each in store.transcripts.sessions()]:
                store.transcripts.forget(session)

        def seen():
            return [store.transcripts.search(query, 40) for query in queries], store.transcripts.sessions()

        before = seen()
        store.rebuild()
        assert seen() == before


@pytest.fixture
def filled(store):
    for session in range(10):
        say(store, str(session), *(f"deploy number{n} of site{session}" for n in range(100)))
    return store


def hits(store):
    return [store.transcripts.search(query, 30) for query in ("deploy", "number7 site3", '"number99 of"')]


HARMS = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "overwritten": lambda file: file.write_bytes(b"not a database" * 999),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:20_000]),
    "garbled": lambda file: file.write_bytes(file.read_bytes()[:4096] + random.Random(0).randbytes(90_000)),
    "without a table": lambda file: tamper(file, "DROP TABLE messages"),
    "without its progress": lambda file: tamper(file, "DELETE FROM progress"),
    "of another version": lambda file: tamper(file, "UPDATE progress SET version = 0; DELETE FROM messages"),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_harmed_index_is_made_again_and_the_log_is_untouched(filled, harm):
    before, events = hits(filled), events_of(filled.transcripts.log)
    filled.close()
    HARMS[harm](filled.home / "index.db")
    assert hits(filled) == before
    assert events_of(filled.transcripts.log) == events
    assert_sound(filled)


@pytest.mark.parametrize("harm", HARMS)
def test_recording_goes_on_beside_a_harmed_index(filled, harm):
    hits(filled)
    filled.close()
    HARMS[harm](filled.home / "index.db")
    assert len(say(filled, "late", *["okapi"] * 1000)) == len(places(filled, "okapi", limit=2000)) == 1000


@pytest.mark.parametrize("pattern", ["index.db", "index.db*"])
def test_an_index_deleted_while_open_is_made_again(filled, pattern):
    with lorelog.open(filled.home) as other:
        before = hits(filled)
        assert hits(other) == before
        for file in filled.home.glob(pattern):
            file.unlink()
        assert hits(filled) == hits(other) == before
        say(other, "late", "okapi")
        assert places(filled, "okapi") == [("late", 0)]


def test_the_index_of_another_store_is_not_believed(filled, tmp_path):
    with lorelog.open(tmp_path / "other") as other:
        say(other, "x", "okapi")
        places(other, "okapi")
    before = hits(filled)
    filled.close()
    shutil.copy(other.home / "index.db", filled.home)
    assert places(filled, "okapi") == [] and hits(filled) == before


def test_verify_finds_a_message_that_the_index_has_lost(filled):
    before = hits(filled)
    tamper(
        filled.home / "index.db", f"DELETE FROM words WHERE rowid = {2 << 32} + 5; DELETE FROM messages WHERE pos = 5"
    )
    assert filled.verify().problems
    filled.rebuild()
    assert hits(filled) == before
    assert_sound(filled)
