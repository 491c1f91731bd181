import stat

import apsw
import pytest

import lorelog
from acts import memory_path, texts
from lorelog.store import writer_of
from lorelog_eventlog.envelope import Stamp, new_id
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import Entry
from lorelog_projections import tables
from refusals import refused


def events(store):
    return [event for page in writer_of(store).events.pages() for event in page]


def sql(store, statement):
    db = apsw.Connection(str(store.home / "learning.db"))
    try:
        return db.execute(statement).fetchall()
    finally:
        db.close()


def test_each_event_names_the_one_before_it(store):
    store.memory.batch([{"action": "add", "content": "one"}, {"action": "add", "content": "two"}], reason="why")
    store.memory.remove("one")
    first, second, third = events(store)
    assert [(e.n, e.prev) for e in (first, second, third)] == [(1, ""), (2, first.id), (3, second.id)]
    assert all(event.id == event.hash() for event in (first, second, third))
    assert first.change == second.change != third.change


@pytest.mark.parametrize(
    "statement",
    ["UPDATE events SET actor = 'agent'", "DELETE FROM events", "REPLACE INTO events SELECT * FROM events"],
)
def test_the_database_itself_refuses_to_alter_events(store, statement):
    store.memory.add("one")
    with pytest.raises(apsw.ConstraintError, match="immutable"):
        sql(store, statement)


def test_no_free_text_is_in_the_permanent_table(store):
    store.memory.add("canary entry", reason="canary reason")
    store.skills.learn("canary", "canary description", "canary body", files={"canary.md": "canary"})
    store.acting("review").memory.replace("canary", "canary again")
    assert "canary" not in repr(sql(store, "SELECT * FROM events"))


def test_reading_creates_nothing(store, cli):
    assert (texts(store), list(store.log()), store.skills.list(), store.proposals.pending()) == ([], [], [], [])
    for command in ("status", "log", "blame", "pending", "memory list", "skill list"):
        cli(*command.split())
    assert not store.home.exists()


def test_a_store_is_private_to_its_owner(store):
    store.memory.add("one")
    store.skills.learn("ship", "Ship it", "Steps", files={"references/a.md": "a"})
    assert not [p for p in [store.home, *store.home.rglob("*")] if stat.S_IMODE(p.stat().st_mode) & 0o077]


def test_a_store_opened_while_empty_sees_what_another_writes_later(store):
    assert texts(store) == []
    with lorelog.open(store.home) as other:
        other.memory.add("one")
    assert texts(store) == ["one"]


@pytest.mark.parametrize(
    "newer",
    [
        "PRAGMA user_version = 99",
        "UPDATE meta SET value = 99 WHERE name = 'tables'",
        "INSERT INTO events SELECT 2, id, origin, stream, 2, id, 'c', '', at, actor, '', 'memory.pinned', 1, "
        "subject, facts, text_digest, 0 FROM events",
    ],
)
def test_a_store_from_a_newer_version_is_read_only_and_says_why(store, newer):
    store.memory.add("one")
    sql(store, newer)
    memory_path(store).write_text("one\n§\nfrom the newer version")
    with lorelog.open(store.home) as older:
        assert texts(older) == ["one"]
        with refused("newer-format") as caught:
            older.memory.add("two")
    assert "newer" in str(caught.value)
    assert memory_path(store).read_text() == "one\n§\nfrom the newer version"


@pytest.mark.parametrize("table", tables.TABLES)
def test_a_dropped_derived_table_loses_nothing(store, table):
    store.memory.add("one")
    sql(store, f"DROP TABLE {table}")
    with lorelog.open(store.home) as reopened:
        assert texts(reopened) == ["one"]
        assert len(list(reopened.log())) == 1


def test_tables_catch_up_with_events_appended_in_bulk(store):
    facts = [NewEvent("memory.added", Entry(id=new_id(), target="memory", text=f"e{i}", rank=i)) for i in range(3)]
    writer_of(store).events.append(Stamp(new_id(), 0, "import"), facts)
    assert texts(store) == ["e0", "e1", "e2"]


def test_an_emptied_database_is_not_taken_for_a_new_one(store):
    store.memory.add("one")
    store.close()
    (store.home / "learning.db").write_bytes(b"")
    with refused("damaged"):
        store.memory.add("two")
    assert (store.home / "learning.db").read_bytes() == b""


def test_a_folder_name_with_uri_characters_is_just_a_name(tmp_path):
    with lorelog.open(tmp_path / "proj #2 %20?x") as store:
        store.memory.add("one")
    assert [path.name for path in tmp_path.iterdir()] == ["proj #2 %20?x"]


def test_writes_are_synced_again_after_each_unsynced_one(store):
    levels = []
    with writer_of(store).events.connected(create=True) as db:
        for _ in range(3):
            with writer_of(store).events.unsynced():
                levels.append(db.pragma("synchronous"))
            levels.append(db.pragma("synchronous"))
    assert levels == [1, 2] * 3
