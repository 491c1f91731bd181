import sqlite3
import threading
from contextlib import closing

import pytest

from lorelog.adapters.hermes.history import import_history
from lorelog.store import writer_of


def state_db(folder, journal_mode):
    folder.mkdir()
    db = sqlite3.connect(folder / "state.db", isolation_level=None, check_same_thread=False)
    db.executescript(f"""
        PRAGMA journal_mode = {journal_mode}; PRAGMA cache_size = 1; PRAGMA synchronous = OFF;
        CREATE TABLE sessions (id, started_at);
        CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, timestamp);
        INSERT INTO sessions VALUES ('s1', 1); INSERT INTO messages VALUES (1, 's1', 'user', 'committed', 1)""")
    return closing(db)


@pytest.mark.parametrize("journal_mode", ["DELETE", "TRUNCATE", "WAL"])
def test_a_write_that_hermes_has_not_committed_is_never_read(store, tmp_path, journal_mode):
    with state_db(tmp_path / "hermes", journal_mode) as hermes:
        hermes.executemany("INSERT INTO messages VALUES (NULL, 's2', 'user', ?, 2)", [("x" * 2000,)] * 200)
        hermes.execute("BEGIN")
        hermes.execute("UPDATE messages SET content = upper(content)")  # spills from the cache to the file
        rollback = threading.Timer(0.3, hermes.execute, ["ROLLBACK"])
        rollback.start()
        try:
            import_history(writer_of(store), tmp_path / "hermes")
        finally:
            rollback.join()
    assert [said.text for said in store.transcripts.read("s1")] == ["committed"]


@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
def test_reading_leaves_hermes_s_folder_as_it_was(store, tmp_path, journal_mode):
    with state_db(home := tmp_path / "hermes", journal_mode):
        pass
    before = {path: path.read_bytes() for path in home.iterdir()}
    import_history(writer_of(store), home)
    assert store.transcripts.read("s1") and {path: path.read_bytes() for path in home.iterdir()} == before
