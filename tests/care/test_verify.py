import json
import shutil

import pytest

import flip_trial
import lorelog
from acts import memory_path, projected, texts
from lorelog import Message
from lorelog.store import writer_of
from machines import learned, reapply
from refusals import refused
from traces import assert_sound, events_of, tamper

COLUMNS = {
    "events": "id origin stream n prev change cause at actor session kind v subject facts text_digest received",
    "texts": "salt reason text",
}


@pytest.fixture
def filled(store):
    for text in ("One", "Two", "Three"):
        store.acting("agent", "s1").memory.add(text, reason="asked")
    store.skills.learn("ship", "Ships", "Build it.", files={"run.sh": "make"})
    store.transcripts.record("s1", [Message("user", "How do I deploy?"), Message("assistant", "With make.")])
    return store


def set_column(log, table, column, value):
    tamper(log.path, f"UPDATE {table} SET {column} = ? WHERE pos = 2", value)


def test_a_change_to_any_column_of_either_log_is_caught_and_its_event_named(filled):
    for log in (writer_of(filled).events, filled.transcripts.log):
        for table, column in ((table, column) for table, names in COLUMNS.items() for column in names.split()):
            with log.reading() as db:
                old = db.execute(f"SELECT {column} FROM {table} WHERE pos = 2").get
            step = 1 if column == "received" else 100
            set_column(log, table, column, old + step if isinstance(old, int) else old + old[:1] if old else "x")
            problems = filled.verify().problems
            assert problems and problems[0].where == str(log.path), column
            assert "event 2 " in problems[0].message, column
            set_column(log, table, column, old)
    assert_sound(filled)


@pytest.mark.parametrize("flag", [0, 1], ids=["written here", "received"])
def test_a_flipped_received_flag_is_caught_and_costs_nothing(filled, tmp_path, flag):
    filled.lessons.add("Stale cache", "It broke.", "Clear it.")
    with lorelog.open(tmp_path / "other") as other:
        other.memory.add("From afar")
        reapply(other, filled)
    head, items = filled.verify().head, learned(filled)
    log = writer_of(filled).events
    pos = max(e.pos for e in events_of(log) if e.stream == "shared" and e.received == flag)
    tamper(log.path, "UPDATE events SET received = 1 - received WHERE pos = ?", pos)

    assert f"event {pos} " in filled.verify(head).problems[0].message
    for act in (
        filled.rebuild,
        lambda: filled.backup(tmp_path / "backup"),
        lambda: filled.export_events(tmp_path / "x"),
    ):
        with refused("damaged"):
            act()
    assert learned(filled) == items
    assert filled.salvage(tmp_path / "saved").lost == 0
    with lorelog.open(tmp_path / "saved") as saved:
        assert learned(saved) == items
        assert saved.verify(head).problems == []


def test_a_flipped_received_flag_in_an_export_is_refused(filled, tmp_path):
    filled.export_events(export := tmp_path / "log.jsonl")
    export.write_bytes(export.read_bytes().replace(b'"received":0', b'"received":1', 1))
    with lorelog.open(tmp_path / "new") as new, refused("bad-export"):
        new.import_events(export)


@pytest.mark.parametrize("byte", [b"X", b"\xff", b"\0"])
def test_a_byte_changed_in_the_file_itself_is_caught(filled, cli, byte):
    event = events_of(writer_of(filled).events)[1]
    filled.close()
    data = writer_of(filled).events.path.read_bytes()
    writer_of(filled).events.path.write_bytes(data.replace(b'"Two"', b'"T' + byte + b'o"'))
    assert event.id in cli("verify", code=1)
    assert "damaged" in cli("rebuild", code=1)
    assert memory_path(filled).read_text() == "One\n§\nTwo\n§\nThree"


def test_a_byte_changed_anywhere_is_caught_unless_it_changes_nothing(tmp_path):
    assert flip_trial.run(tmp_path, 15, seed=1)["caught"] > 7


def test_a_backup_is_refused_if_the_transcripts_disagree_with_their_own_index(filled, tmp_path):
    filled.transcripts.record("s9", [Message("user", "Hello")])
    filled.close()
    redefine = "UPDATE sqlite_schema SET sql = replace(sql, 'stream, origin', 'origin, stream') WHERE name = 'chains'"
    tamper(filled.transcripts.log.path, f"PRAGMA writable_schema = ON; {redefine}")
    with refused("damaged"):
        filled.backup(tmp_path / "backup")


def test_a_missing_event_is_caught(filled):
    tamper(writer_of(filled).events.path, "DELETE FROM events WHERE pos = 2; DELETE FROM texts WHERE pos = 2")
    assert "event 3 " in filled.verify().problems[0].message


def test_a_cut_tail_is_caught_and_reading_does_not_hide_it(filled, cli):
    tamper(writer_of(filled).events.path, "DELETE FROM events WHERE pos = 5; DELETE FROM texts WHERE pos = 5")
    with refused("damaged"):
        filled.log(kind="memory")
    assert "tail was cut" in cli("verify", code=1)


def test_a_head_kept_elsewhere_catches_a_store_that_was_rolled_back(filled, cli, tmp_path):
    filled.close()
    shutil.copytree(filled.home, tmp_path / "earlier")
    filled.memory.add("Four")
    head = json.loads(cli("verify", "--json"))["head"]
    assert head in cli("verify")
    filled.memory.add("Five")
    cli("verify", "--head", head.upper())
    with lorelog.open(tmp_path / "earlier") as earlier:
        assert earlier.verify().ok and not earlier.verify(head).ok


@pytest.mark.parametrize(
    ("name", "sql"),
    [
        ("learning.db", "DELETE FROM item_versions WHERE pos = 2"),
        ("learning.db", "UPDATE change_spans SET actor = 'user'"),
        ("learning.db", "DROP TABLE undos"),
        ("learning.db", "DROP INDEX versions_by_key"),
        ("transcripts.db", "UPDATE sessions SET messages = 7"),
        ("transcripts.db", "DROP TABLE forgotten"),
        ("index.db", "DELETE FROM messages WHERE pos = 2"),
    ],
)
def test_a_wrong_derived_table_is_reported_until_it_is_rebuilt(filled, cli, name, sql):
    hits, files = filled.transcripts.search("deploy"), projected(filled.home)
    tamper(filled.home / name, sql)
    for _ in range(2):
        assert "lorelog rebuild" in cli("verify", code=1)
    cli("rebuild")
    cli("verify")
    assert (filled.transcripts.search("deploy"), projected(filled.home)) == (hits, files)


def test_outside_edits_are_recorded_first_and_said_so(filled, cli):
    memory_path(filled).write_text("One\n§\nTwo\n§\nThree\n§\nBy hand")
    assert "Recorded 1 outside edit" in cli("verify")
    filled.rebuild()
    assert texts(filled)[-1] == "By hand"


def test_rebuild_restores_what_is_missing_and_clears_leftovers(filled):
    files, hits = projected(filled.home), filled.transcripts.search("deploy")
    shutil.rmtree(filled.home / "skills/ship")
    assert "'ship' are missing" in filled.verify().problems[0].message
    shutil.rmtree(filled.home / "memories")
    (filled.home / "skills/.SKILL.md.lorelog-tmp").write_text("half")
    filled.close()
    (filled.home / "index.db").write_bytes(b"garbled" * 1000)
    assert filled.rebuild().problems == []
    assert (projected(filled.home), filled.transcripts.search("deploy")) == (files, hits)
    assert not filled.proposals.pending()
    assert_sound(filled)


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda d: b"junk" * 500, lambda d: d[:6000], lambda d: bytes(100) + d[100:]]
)
def test_a_damaged_database_is_never_overwritten_or_taken_for_empty(filled, cli, damage):
    filled.close()
    files, damaged = projected(filled.home), damage(writer_of(filled).events.path.read_bytes())
    writer_of(filled).events.path.write_bytes(damaged)
    for act in (lambda: filled.memory.add("Four"), filled.memory.entries, lambda: filled.rebuild()):
        with refused("damaged"):
            act()
    assert "salvage" in cli("verify", code=1)
    assert (writer_of(filled).events.path.read_bytes(), projected(filled.home)) == (damaged, files)


def test_checking_or_rebuilding_a_store_that_does_not_exist_creates_nothing(store):
    assert store.verify().ok and store.rebuild().events == 0
    assert not store.home.exists()
