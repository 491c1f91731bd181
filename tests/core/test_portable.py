"""What can be shown on Linux of the calls that other systems need."""

import errno
import json
import os
import platform
import sys
from pathlib import Path, PureWindowsPath

import apsw
import pytest

import children
import lorelog
from lorelog.adapters.hook.events import HANDSHAKE
from lorelog.adapters.shared.harness import Place, run
from lorelog.adapters.shared.hooked import Hook
from lorelog.store import writer_of
from lorelog_eventlog import portable


def refuse(*_, **__):
    raise PermissionError(errno.EPERM, "Operation not permitted")


def test_racing_processes_create_one_store_on_a_disk_without_links_or_modes(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(os, "chmod", refuse)
    store = lorelog.open(tmp_path)
    children.finish(*(children.start(store.memory.add, f"Fact {number}.") for number in range(4)))
    with store:
        assert len(store.memory.entries()) == 4
        assert store.verify().ok
    assert not list(tmp_path.glob(".learning*"))


def test_a_unc_path_becomes_a_uri_that_sqlite_accepts(tmp_path):
    assert portable.sqlite_uri(PureWindowsPath(r"C:\a b\x.db")) == "file:///C:/a%20b/x.db"
    assert portable.sqlite_uri(PureWindowsPath(r"\\nas\share\x.db")) == "file:////nas/share/x.db"
    # Linux reads //tmp/x as /tmp/x, so SQLite itself can judge the form.
    uri = portable.sqlite_uri(PureWindowsPath(f"/{tmp_path}/x.db"))
    apsw.Connection(uri, flags=apsw.SQLITE_OPEN_URI | apsw.SQLITE_OPEN_CREATE | apsw.SQLITE_OPEN_READWRITE).close()
    assert (tmp_path / "x.db").exists()


def test_sqlite_is_asked_to_flush_the_drive_s_cache(store):
    store.memory.add("One.")
    with writer_of(store).events.connected() as db:
        assert db.pragma("fullfsync") == 1


def test_a_rename_that_windows_refuses_for_a_moment_is_tried_again(tmp_path, monkeypatch):
    in_use, real_replace = PermissionError(errno.EACCES, "in use"), os.replace
    in_use.winerror = 32
    refusals = [in_use, in_use]

    def replace(source, target):
        if refusals:
            raise refusals.pop()
        real_replace(source, target)

    monkeypatch.setattr(os, "replace", replace)
    (tmp_path / "new").write_text("new")
    portable.replace(tmp_path / "new", tmp_path / "old")
    assert (tmp_path / "old").read_text() == "new"
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(PermissionError):
        portable.replace(tmp_path / "old", tmp_path / "new")


def origins(store):
    return {event.origin for page in writer_of(store).events.pages() for event in page}


@pytest.mark.parametrize(("machines", "chains"), [(["m1", "m1"], 1), (["m1", "m2"], 2), (["", ""], 2)])
def test_a_new_host_name_starts_no_new_chain_on_the_same_machine(tmp_path, monkeypatch, machines, chains):
    for host, machine in zip(["home.lan", "cafe.lan"], machines, strict=True):
        monkeypatch.setattr(platform, "node", lambda host=host: host)
        monkeypatch.setattr(portable, "machine_id", lambda machine=machine: machine)
        with lorelog.open(tmp_path) as store:
            store.memory.add(f"Seen from {host}.")
            found = origins(store)
    assert len(found) == chains


def test_a_hook_without_a_shell_runs_and_can_be_taken_out(tmp_path):
    place = Place(tmp_path / "it's a store", tmp_path, "", Path(sys.executable))
    hook = Hook(place, "claude-code", direct=True)
    edit = hook.edit(tmp_path / "settings.json", ["Stop"])
    text = edit.add("")
    (handler,) = json.loads(text)["hooks"]["Stop"][0]["hooks"]
    payload = json.dumps({"hook_event_name": HANDSHAKE, "session_id": "s1"})
    said = run([handler["command"], *handler["args"]], payload, env={**os.environ, "PATH": ""})
    assert json.loads(said)["store"] == str(place.store)
    assert edit.add(text) == text and "lorelog" not in edit.remove(text)
    earlier = Hook(place, "claude-code").edit(edit.path, ["Stop"]).add("")
    assert edit.add(earlier) == earlier and "lorelog" not in edit.remove(earlier)
