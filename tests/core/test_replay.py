"""A replay folds many changes at once, and must give what folding them one by one gave."""

import random
from datetime import UTC, datetime

import pytest

import lorelog
from acts import memory_path
from lorelog.store import writer_of
from lorelog_eventlog.events import KINDS
from lorelog_eventlog.events.expiries import EXPIRIES
from lorelog_projections import changes, tables, versions
from refusals import refused
from traces import tamper


def rows(store):
    with writer_of(store).events.reading() as db:
        return {table: sorted(db.execute(f"SELECT * FROM {table}"), key=repr) for table in tables.TABLES}


@pytest.fixture
def busy(store):
    """Each item is used, and then changed or removed."""
    lesson = store.lessons.add("Check the branch", "Pushed to main", "Look first", keywords="push").steps[0].item.id
    note = store.notes.add("Releases are pushed on Fridays.").steps[0].item.id
    store.notes.add("Releases need a tag.")
    session = store.session("s1")
    for _ in range(3):
        session.after_tool("bash", {"command": "git push"}, error="rejected")
    assert "Look first" in session.context("push the releases")
    store.lessons.edit(lesson, prevention="Run git status")
    store.notes.replace(note, "Releases are pushed on Mondays.")
    store.notes.pin(note)
    store.undo(store.memory.batch([{"action": "add", "content": text} for text in ("One", "Two", "Three")]))
    store.memory.add("Two")
    store.skills.learn("ship", "Ships", "Build it.", files={"run.sh": "make"})
    store.undo(store.skills.remove("ship"))
    store.lessons.remove(lesson)
    store.notes.remove(note)
    return store


@pytest.mark.parametrize("page", [1, 2, 3, 2000])
def test_the_tables_are_the_same_wherever_a_page_ends(busy, monkeypatch, page):
    written = rows(busy)
    monkeypatch.setattr(tables, "_PAGE", page)
    busy.rebuild()
    assert rows(busy) == written and written["offers"] and written["refusals"] and written["tallies"]


def test_damage_that_a_rebuild_meets_at_the_end_leaves_the_tables_and_files_alone(busy, monkeypatch):
    monkeypatch.setattr(tables, "_PAGE", 2)
    tamper(writer_of(busy).events.path, "UPDATE events SET actor = 'agent' WHERE pos = (SELECT max(pos) FROM events)")
    written = rows(busy)
    memory_path(busy).unlink()
    with refused("damaged"):
        busy.rebuild()
    assert rows(busy) == written and not memory_path(busy).exists()


def test_damage_that_a_rebuild_trips_over_is_named(busy):
    tamper(writer_of(busy).events.path, "UPDATE events SET stream = ?, facts = '{' WHERE pos = 2", EXPIRIES)
    with pytest.raises(lorelog.Error, match="damaged: event 2 "):
        busy.rebuild()


@pytest.mark.parametrize("node", ["0", "1"], ids=["an ended version is live", "a live one has ended"])
def test_live_versions_are_checked_against_the_events_themselves(busy, node):
    with writer_of(busy).events.writing() as db:
        assert versions.agree_with_log(db)
        db.execute(f"UPDATE item_versions SET node = {node} WHERE noun = 'note'")
        assert not versions.agree_with_log(db)


def test_projections_ask_only_for_kinds_that_exist():
    prefixes = {prefix for projection in tables.PROJECTIONS if projection is not changes for prefix in projection.FOLDS}
    assert [prefix for prefix in prefixes if not any(kind.startswith(prefix) for kind in KINDS)] == []


def test_a_filter_on_time_finds_every_change_though_the_clock_went_back(tmp_path):
    chance, now, made = random.Random(1), 0, []
    with lorelog.open(tmp_path, clock=lambda: now) as store:
        for number, day in enumerate([10, 11, 12, 3, 13, 900, 14, 14, 15]):
            now = 1_800_000_000_000 + day * 86_400_000
            notes = [{"action": "add", "target": "project", "content": f"Fact {number}.{n}"} for n in range(200)]
            made.insert(0, store.memory.batch(notes[: chance.randrange(100, 200)]))
        for since, until in [(None, 3), (None, 11), (None, 2), (15, None), (12, 13), (901, None)]:
            start, end = (day and datetime.fromtimestamp(1_800_000_000 + day * 86_400, UTC) for day in (since, until))
            wanted = [change.id for change in made if (start or change.time) <= change.time <= (end or change.time)]
            assert [change.id for change in store.log(since=start, until=end)] == wanted


@pytest.mark.parametrize("wanted", ["STRASSE", 'say "hi"', "C:\\temp", "two\nlines", "部署"])
def test_blame_reads_only_the_notes_that_may_hold_its_text(store, monkeypatch, wanted):
    for text in ("The Straße is shut.", 'Say "hi" first.', "Logs go to c:\\Temp.", "It has two\nlines.", "周五部署"):
        last = store.notes.add(text).steps[0].item
    read, select = set(), versions.select
    monkeypatch.setattr(versions, "select", lambda *given: read.update(found := select(*given)) or found)
    [(note, _)] = store.blame(wanted)
    assert read == {note} and wanted.casefold() in note.text.casefold()
    assert [item for item, _ in store.blame(last.id[:6])] == [last]
