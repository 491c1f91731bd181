import os
import signal
import threading

import pytest

import children
import lorelog
from lorelog.store import writer_of
from lorelog_eventlog import fork

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def entries(store):
    return {entry.text for entry in store.memory.entries()}


def write_everywhere(store, word):
    store.memory.add(f"The {word} was here.")
    store.transcripts.record(word, [lorelog.Message("user", f"the {word} spoke")])
    assert store.transcripts.search(word)


@pytest.mark.parametrize("reopens", [False, True])
def test_a_child_keeps_its_writes_when_the_parent_closes_the_store(tmp_path, reopens):
    store = lorelog.open(tmp_path)
    write_everywhere(store, "parent")
    (child_reads, parent_writes), (parent_reads, child_writes) = os.pipe(), os.pipe()

    def child():
        mine = lorelog.open(tmp_path) if reopens else store
        try:
            write_everywhere(mine, "kitten")
        finally:
            os.write(child_writes, b".")
        os.read(child_reads, 1)
        write_everywhere(mine, "puppy")

    started = children.start(child)
    os.read(parent_reads, 1)
    store.close()
    os.write(parent_writes, b".")
    children.finish(started)

    with lorelog.open(tmp_path) as store:
        assert entries(store) == {f"The {word} was here." for word in ("parent", "kitten", "puppy")}
        assert store.transcripts.search("puppy")
        assert store.verify().ok
        assert len({event.origin for page in writer_of(store).events.pages() for event in page}) == 1


def test_a_fork_beside_busy_threads_leaves_no_lock_held(store):
    stop = threading.Event()

    def keep_writing(name):
        while not stop.is_set():
            write_everywhere(store, name)
            store.memory.remove(f"The {name} was here.")

    def child(number):
        signal.alarm(60)
        write_everywhere(store, f"child{number}")

    threads = [threading.Thread(target=keep_writing, args=[name]) for name in ("heron", "otter")]
    for thread in threads:
        thread.start()
    try:
        started = [children.start(child, number) for number in range(4)]
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    children.finish(*started)
    assert entries(store) == {f"The child{number} was here." for number in range(4)}
    assert store.verify().ok


def test_a_child_forked_during_a_write_that_never_ends_is_refused_and_harms_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(fork, "PATIENCE", 0.1)
    inside, go_on = threading.Event(), threading.Event()

    def stuck_clock():
        inside.set()
        go_on.wait()
        return 1_800_000_000_000

    def child():
        signal.alarm(60)
        for mine in (store, lorelog.open(tmp_path)):
            with pytest.raises(lorelog.Error, match="forked"):
                mine.memory.add("Lost.")

    with lorelog.open(tmp_path) as store:
        store.memory.add("First.")
    with lorelog.open(tmp_path, clock=stuck_clock) as store:
        thread = threading.Thread(target=store.memory.add, args=["Second."])
        thread.start()
        inside.wait()
        try:
            children.finish(children.start(child))
        finally:
            go_on.set()
            thread.join()
        assert entries(store) == {"First.", "Second."}
        assert store.verify().ok
