"""Kills, crowds, a full disk and a read-only folder."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import crash_trial
import lorelog
from acts import memory_path, projected, texts
from children import finish, start
from lorelog.erasure.rewrite import scrub
from lorelog.erasure.sweep import Sweep
from lorelog.store import writer_of
from lorelog_eventlog import portable
from refusals import refused
from traces import assert_sound

ROOMY = "[memory]\nmemory_char_limit = 900000\n"
NOBODY = 65534


def test_kills_at_random_moments_lose_nothing_and_invent_nothing(tmp_path):
    trial = subprocess.run([sys.executable, crash_trial.__file__, tmp_path, "25"], capture_output=True, text=True)
    assert (trial.returncode, trial.stderr) == (0, "")
    assert int(trial.stdout.split()[0]) > 0


def test_processes_and_threads_writing_at_once_lose_nothing_while_it_is_checked_and_copied(store, configure, tmp_path):
    configure(ROOMY)

    def write(store, name):
        for step in range(25):
            store.memory.add(f"{name} step {step}")
            store.transcripts.record(name, [lorelog.Message("user", f"step {step}")])

    children = [start(write, lorelog.open(store.home), f"process {number}") for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        threads = [pool.submit(write, store, f"thread {number}") for number in range(8)]
        store.memory.add("Before the backup")
        store.backup(tmp_path / "copy")
        assert_sound(store)
    finish(*children)
    assert [thread.exception() for thread in threads] == [None] * 8
    assert len(texts(store)) == 401 and memory_path(store).read_text().split("\n§\n") == texts(store)
    assert [session.messages for session in store.transcripts.sessions()] == [25] * 16
    assert not list(store.log(actor="external"))
    with lorelog.open(tmp_path / "copy") as copy:
        assert "Before the backup" in texts(copy)
        assert_sound(copy)


def test_a_full_disk_refuses_the_write_and_keeps_all_that_was_acknowledged(store, configure):
    configure(ROOMY)
    store.memory.add("First")
    store.close()

    def fill(limit):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        kept = texts(store)
        with refused("disk"):
            while True:
                store.memory.add(text := f"{limit} {len(kept)} {'.' * 9000}")
                kept.append(text)
        assert memory_path(store).read_text().split("\n§\n") == kept == texts(store)

    for limit in (400_000, 150_000, 40_000):  # the log is the first to fill, and later the file
        finish(start(fill, limit))
    assert len(texts(store)) > 2 and not list(store.log(actor="external"))
    store.memory.add("There is room again")
    assert_sound(store)


def test_a_read_only_store_can_be_read_checked_and_copied_but_not_written():
    folder = Path(tempfile.mkdtemp())  # pytest's own folders are closed to other users

    def use(store, name):
        assert texts(store) == ["First"] and store.transcripts.search("deploy")
        assert_sound(store)
        store.backup(folder / name)
        store.export_events(folder / f"{name}.jsonl")

    def as_a_user():
        if os.getuid() == 0:
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        with lorelog.open(folder / "store") as store:
            files = projected(store.home)
            use(store, "copy")
            for act in (lambda: store.memory.add("Second"), lambda: store.rebuild(), lambda: store.erase("First")):
                with refused("read-only"):
                    act()
            assert projected(store.home) == files

    try:
        with lorelog.open(folder / "store") as store:
            store.memory.add("First")
            store.transcripts.record("s1", [lorelog.Message("user", "How do I deploy?")])
            use(store, "rehearsal")  # which imports all that the other user could not
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o777 if path == folder else 0o555 if path.is_dir() else 0o444)
        finish(start(as_a_user))
        assert store.verify().ok
    finally:
        for path in folder.rglob("*"):
            path.chmod(0o700)
        shutil.rmtree(folder)


def test_the_end_of_an_erasure_does_not_take_a_crashed_write_for_done(store, monkeypatch):
    def crash(*_):
        raise SystemExit

    store.memory.add("First")
    store.refresh()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(portable, "exchange", crash)
        store.memory.add("Second")
    scrub(writer_of(store))
    assert texts(store) == ["First", "Second"] and not list(store.log(actor="external"))


def test_a_file_that_another_writer_moves_away_does_not_make_an_erasure_incomplete(store, monkeypatch):
    store.memory.add("The door code is zebracanary.")
    staged, pieces = store.home / "staged.txt", Sweep._pieces

    def moved_first(sweep, path):
        if path == staged:
            path.unlink()
        return pieces(sweep, path)

    monkeypatch.setattr(Sweep, "_pieces", moved_first)
    staged.write_text("Nothing secret")
    assert store.erase("zebracanary", dry_run=True).files == [str(memory_path(store))]
