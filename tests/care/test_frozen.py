"""Stores that earlier versions wrote. tests/support/freeze.py makes one."""

import json
import shutil

import pytest

import lorelog
from acts import projected
from freeze import observed, observed_by_project
from lorelog.store import writer_of
from lorelog_eventlog.events import KINDS
from peers import ROOT
from traces import assert_sound, events_of


def thawed(frozen, folder, **options):
    return lorelog.open(shutil.copytree(frozen / "store", folder / "store"), **options)


@pytest.mark.parametrize("frozen", sorted(ROOT.glob("tests/data/format-*")), ids=lambda path: path.name)
def test_it_opens_whole_rebuilds_and_takes_writes(frozen, tmp_path):
    with thawed(frozen, tmp_path) as store:
        for act in (store.refresh, store.rebuild):
            act()
            assert observed(store) == json.loads((frozen / "seen.json").read_bytes())
            assert projected(store.home) == projected(frozen / "files")
            assert (store.home / "RULES.md").read_bytes() == (frozen / "files/RULES.md").read_bytes()
        assert store.transcripts.search("door code")[0].session == "secret"
        store.undo(store.memory.add("Written by a later version."))
        assert_sound(store)


@pytest.mark.parametrize("seen", sorted(ROOT.glob("tests/data/format-*/projects.json")), ids=lambda p: p.parent.name)
def test_its_notes_causes_projects_and_quotes_are_whole(seen, tmp_path):
    expected = json.loads(seen.read_bytes())
    with thawed(seen.parent, tmp_path, clock=lambda: expected["at"]) as store:
        for act in (store.refresh, store.rebuild):
            act()
            assert observed_by_project(store) == expected


def test_every_kind_that_was_ever_released_is_still_known(tmp_path):
    with thawed(ROOT / "tests/data/format-1", tmp_path) as store:
        kinds = {event.kind for log in (writer_of(store).events, store.transcripts.log) for event in events_of(log)}
    assert len(kinds) == 63
    assert kinds <= set(KINDS)


def test_the_manual_names_every_kind_and_field():
    page = (ROOT / "docs/internals/storage-format.md").read_text(encoding="utf-8")
    rows = [line for line in page.splitlines() if line.startswith("|")]
    for kind, body in KINDS.items():
        noun, verb = kind.split(".")
        (row,) = [row for row in rows if f"`{kind}`" in row or (f"| `{noun}.`" in row and f"`{verb}`" in row)]
        own = set(body.__struct_fields__) - {"id", "change", "actor", "session", "at", "flag", "cleared"}
        assert [field for field in own if field not in row] == [], kind
