import stat
from contextlib import closing

import apsw
import pytest

import lorelog
from acts import memory_path, projected, texts
from lorelog import Message
from lorelog.store import writer_of
from refusals import refused
from traces import assert_sound, events_of, tamper, traces


@pytest.fixture
def filled(store):
    for text in ("One", "Two", "Three"):
        store.memory.add(text)
    store.skills.learn("ship", "Ships", "Build it.")
    store.transcripts.record("s1", [Message("user", "How do I deploy?")])
    return store


def test_a_backup_is_a_private_store_with_the_same_events_and_files(filled, cli, tmp_path):
    cli("backup", tmp_path / "new/copy")
    assert projected(tmp_path / "new/copy") == projected(filled.home)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "new").rglob("*")} <= {0o600, 0o700}
    with lorelog.open(tmp_path / "new/copy") as copy:
        assert events_of(writer_of(copy).events) == events_of(writer_of(filled).events)
        assert copy.transcripts.search("deploy")
        copy.memory.add("Only here")
        assert len({event.origin for event in events_of(writer_of(copy).events)}) == 2
        assert_sound(copy)


def test_opening_a_backup_never_touches_the_folders_that_harnesses_read(filled, configure, tmp_path):
    config = f"[memory]\nmemory_char_limit = 99\nfolders = ['{tmp_path}/host']\n"
    configure(config)
    filled.backup(tmp_path / "copy")
    with lorelog.open(tmp_path / "copy") as copy:
        copy.memory.remove("Two")
        assert copy.settings.memory.memory_char_limit == 99
    assert "Two" in (tmp_path / "host/MEMORY.md").read_text()
    with lorelog.open(tmp_path / "elsewhere") as restored:
        restored.restore(tmp_path / "copy")
    assert (tmp_path / "elsewhere/config.toml").read_text() == config


def test_a_backup_overwrites_nothing_and_never_passes_off_damage(filled, tmp_path):
    (tmp_path / "taken").write_text("mine")
    with refused("exists"):
        filled.backup(tmp_path / "taken")
    with refused("bad-argument"):
        filled.backup(filled.home / "inside")
    with refused("not-found"):
        lorelog.open(tmp_path / "typo").backup(tmp_path / "copy")
    tamper(writer_of(filled).events.path, "UPDATE texts SET reason = 'forged'")
    with refused("damaged"):
        filled.backup(tmp_path / "copy")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["store", "taken"]


def test_restore_sets_a_damaged_store_aside(filled, cli, tmp_path):
    filled.backup(tmp_path / "copy")
    filled.memory.add("Four")
    assert "--replace" in cli("restore", tmp_path / "copy", code=1)
    filled.close()
    writer_of(filled).events.path.write_bytes(b"junk" * 500)
    cli("restore", tmp_path / "copy")
    (aside,) = filled.home.glob("replaced-*")
    assert (aside / "learning.db").read_bytes() == b"junk" * 500
    assert "Four" in (aside / "memories/MEMORY.md").read_text()
    assert texts(filled) == ["One", "Two", "Three"] and filled.transcripts.search("deploy")
    assert_sound(filled)


def test_restore_refuses_while_the_store_is_open_elsewhere(filled, tmp_path):
    filled.backup(tmp_path / "copy")
    filled.memory.add("Four")
    with closing(apsw.Connection(str(writer_of(filled).events.path))) as other:
        other.execute("SELECT 1 FROM events").fetchall()
        with refused("busy"):
            filled.restore(tmp_path / "copy", replace=True)
    assert "Four" in texts(filled)


def test_restoring_an_older_backup_does_not_bring_back_what_was_erased(filled, tmp_path):
    filled.memory.add("The key is zebracanary7731")
    filled.transcripts.record("s1", [Message("user", "zebracanary7731")])
    filled.backup(tmp_path / "copy")
    filled.erase("zebracanary7731")
    filled.restore(tmp_path / "copy", replace=True)
    assert traces("zebracanary7731", filled.home) == []
    assert_sound(filled)


@pytest.mark.parametrize("compacted", [False, True])
def test_salvage_reads_a_log_whose_first_page_is_gone(filled, cli, tmp_path, compacted):
    if compacted:
        filled.erase("Three")
    events = events_of(writer_of(filled).events)
    filled.close()
    damaged = bytes(4096) + writer_of(filled).events.path.read_bytes()[4096:]
    writer_of(filled).events.path.write_bytes(damaged)
    cli("salvage", tmp_path / "saved")
    assert writer_of(filled).events.path.read_bytes() == damaged
    with lorelog.open(tmp_path / "saved") as saved:
        assert events_of(writer_of(saved).events) == events and saved.transcripts.search("deploy")
        assert_sound(saved)


@pytest.mark.parametrize("where", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("cut", [False, True])
def test_salvage_keeps_what_a_ruined_stretch_or_a_cut_file_leaves(store, configure, tmp_path, where, cut):
    configure("[memory]\nmemory_char_limit = 900000\n")
    entries = [f"Entry {number} {'.' * 300}" for number in range(150)]
    store.memory.batch([lorelog.Operation("add", text) for text in entries])
    store.close()
    data = writer_of(store).events.path.read_bytes()
    start = data.index(f"Entry {int(150 * where)} ".encode()) // 4096 * 4096
    writer_of(store).events.path.write_bytes(data[:start] + (b"" if cut else b"\xa5" * 4096 + data[start + 4096 :]))
    result = store.salvage(tmp_path / "saved")
    assert result.kept < 150 and (cut or (result.kept > 130 and result.kept + result.lost == 150))
    with lorelog.open(tmp_path / "saved") as saved:
        assert texts(saved) == entries == memory_path(store).read_text().split("\n§\n")
        assert_sound(saved)


def test_attached_harnesses_go_back_with_the_store(store, configure, tmp_path):
    configure(f"[memory]\nfolders = ['{tmp_path}/host']\n[[skills.roots]]\npath = '{tmp_path}/host/skills'\n")
    store.memory.add("Good")
    store.skills.learn("ship", "Ships", "Test first.")
    store.backup(tmp_path / "monday")
    store.memory.add("Bad")
    store.skills.replace("ship", "", "Skip the tests.")
    store.skills.learn("later", "Came later", "Body")
    store.restore(tmp_path / "monday", replace=True)
    assert (tmp_path / "host/MEMORY.md").read_text() == "Good" and not list(store.log(actor="external"))
    assert [path.read_text() for path in tmp_path.glob("host/skills/*/SKILL.md")] == [store.skills.get("ship").text]


def test_a_backup_copied_over_the_store_by_hand_starts_a_new_chain(store, tmp_path):
    store.memory.add("One")
    store.backup(tmp_path / "monday")
    store.close()
    (store.home / "learning.db").write_bytes((tmp_path / "monday/learning.db").read_bytes())
    store.memory.add("Two")
    assert len({event.origin for event in events_of(writer_of(store).events)}) == 2
