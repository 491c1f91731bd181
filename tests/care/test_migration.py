"""Opening a store of format 1."""

import itertools
import json
import os
import shutil
import signal
import tempfile
import tomllib
import traceback
from contextlib import closing
from pathlib import Path

import apsw
import pytest

import lorelog
from freeze import observed
from hooked_clients import context, run_hook
from lorelog.fail_open import recorded_failures
from lorelog_eventlog import migrations
from peers import ROOT
from refusals import refused
from traces import tamper

FROZEN = ROOT / "tests/data/format-1"
SEEN = json.loads((FROZEN / "seen.json").read_bytes())
NOBODY = 65534
LOGS = ("learning.db", "transcripts.db")


@pytest.fixture
def home(tmp_path):
    return shutil.copytree(FROZEN / "store", tmp_path / "old")


def ask(path, query):
    with closing(apsw.Connection(str(path))) as db:
        return db.execute(query).fetchall()


def formats(home):
    return [ask(home / name, "PRAGMA user_version")[0][0] for name in LOGS]


def rows(home):
    return [ask(home / name, "SELECT * FROM events LEFT JOIN texts USING (pos)") for name in LOGS]


def test_opening_migrates_both_logs_and_changes_no_event(home):
    before = rows(home)
    lorelog.open(home).close()
    assert formats(home) == [migrations.FORMAT] * 2 and rows(home) == before
    with lorelog.open(home) as store:
        store.memory.add("Written later.")
        assert store.verify(SEEN["head"]).problems == []


def test_the_release_that_stores_name_is_this_one():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == migrations.RELEASE


def killed_at(statement, home):
    """Whether opening the store got as far as that many SQL statements. If so, it died there."""
    if not (child := os.fork()):
        count = itertools.count(1)

        def trace(*_):
            return next(count) < statement or os.kill(os.getpid(), signal.SIGKILL)

        try:
            apsw.connection_hooks.append(lambda db: db.set_exec_trace(trace))
            lorelog.open(home).close()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.parametrize("stride", [199, pytest.param(23, marks=pytest.mark.peer)])
def test_it_opens_whole_after_a_migration_that_was_killed_at_any_point(tmp_path, stride):
    states = set()
    for statement in itertools.count(1, stride):
        home = shutil.copytree(FROZEN / "store", tmp_path / "old")
        killed = killed_at(statement, home)
        states.add(state := tuple(formats(home)))
        if state[0] == 1:  # all or nothing
            assert ask(home / LOGS[0], "SELECT type FROM sqlite_schema WHERE name IN ('versions', 'arrivals')") == [
                ("table",)
            ]
        with lorelog.open(home) as store:
            assert observed(store) == SEEN
        shutil.rmtree(home)
        if not killed:
            break
    assert states == {(1, 1), (1, 2), (2, 2)}


def test_a_flipped_flag_stops_the_migration_and_salvage_keeps_the_item(home, tmp_path):
    last = "SELECT max(pos) FROM events WHERE kind = 'lesson.added' AND stream = 'shared' AND NOT received"
    tamper(home / LOGS[0], f"UPDATE events SET received = 1 WHERE pos = ({last})")
    with lorelog.open(home) as store:
        with refused("damaged"):
            store.memory.add("More")
        assert "another store" in store.verify().problems[0].message and formats(home)[0] == 1
        store.salvage(tmp_path / "saved")
    with lorelog.open(tmp_path / "saved") as saved:
        assert {item.id for item, _ in saved.blame()} == {item[0] for item in SEEN["items"]}


def test_a_backup_of_format_1_is_restored_and_left_as_it_is(home, store):
    store.restore(home)
    assert store.verify(SEEN["head"]).problems == [] and formats(home) == [1, 1]


def test_a_store_that_cannot_be_written_to_is_read_without_a_migration():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        home = shutil.copytree(FROZEN / "store", Path(folder, "old"))
        for path in (Path(folder), home, *home.rglob("*")):
            path.chmod(0o555)
        if not (child := os.fork()):
            try:
                if os.getuid() == 0:
                    os.setuid(NOBODY)
                with lorelog.open(home) as store:
                    assert [item.id for item, _ in store.blame()] == [item[0] for item in SEEN["items"]]
                    with refused("read-only"):
                        store.memory.add("More")
                os._exit(0)
            finally:
                traceback.print_exc()
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0


def test_the_hook_leaves_the_migration_to_another_process_and_still_gives_the_memory(home, tmp_path):
    start = {"hook_event_name": "SessionStart", "session_id": "s9", "cwd": str(tmp_path), "source": "startup"}
    with closing(apsw.Connection(str(home / LOGS[0]))) as slow:
        slow.execute("BEGIN IMMEDIATE")  # as a long migration does
        assert "Builds use bun." in context(run_hook(["claude-code", "--store", home], json.dumps(start).encode()))
        assert formats(home)[0] == 1
    assert [code for _, _, code, _ in recorded_failures(home)] == []
    for _ in range(20):
        assert "Builds use bun." in context(run_hook(["claude-code", "--store", home], json.dumps(start).encode()))
        if formats(home) == [2, 2]:
            return
    pytest.fail("the store was never migrated")
