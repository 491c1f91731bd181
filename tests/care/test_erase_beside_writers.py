"""The parts of an erasure that grow with the store hold no lock that a writer needs."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import lorelog
from acts import texts
from lorelog import Message
from lorelog_eventlog import progress
from lorelog_projections import tables
from traces import assert_sound, traces

WORD = "zebracanary7731"


@pytest.mark.parametrize("job", ["erase", "forget"])
def test_another_writer_gets_in_during_the_search_and_the_replay(store, monkeypatch, job):
    for number in range(3):
        store.session("gone").after_tool("bash", {"command": f"login {WORD} {number}"}, error=f"bad {WORD}")
    store.transcripts.record("gone", [Message("user", WORD)])
    stages = []

    def write_now(done, total, stage):
        if stage.startswith(("Searching", "Replaying")) and stage not in stages:
            stages.append(stage)
            with ThreadPoolExecutor() as elsewhere:  # a thread may take its own lock again
                elsewhere.submit(write, stage).result()

    def write(stage):
        other.memory.add(stage)
        other.session("kept").after_tool("bash", {"command": stage}, error="No such file")
        other.transcripts.record("kept", [Message("user", stage)])

    with lorelog.open(store.home, timeout=0.01) as other, monkeypatch.context() as patch:
        patch.setattr(progress, "report", write_now)
        patch.setattr(tables, "catch_up", None)  # which replays under the lock
        store.erase(WORD) if job == "erase" else store.transcripts.forget("gone")
    assert "Replaying events" in stages and texts(store) == stages
    assert len(store.transcripts.read("kept")) == len(stages) and traces(WORD, store.home) == []
    assert_sound(store)
