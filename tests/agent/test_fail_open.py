import stat

import apsw

import lorelog
from lorelog.fail_open import FAILURES_FILE, fail_open
from turns import work


def converse(session):
    """Every call of a turn; returns the prompt and the tool's answer."""
    prompt = session.system_prompt()
    assert session.tools()
    assert session.context("fix the build") == session.unseen_context() == ""
    assert session.before_tool("bash", {"command": "make"}) is None
    session.after_tool("bash", {"command": "make"}, error="No rule to make target")
    answer = session.call("memory", {"action": "add", "content": "A private remark."})
    assert session.end_turn(work()) is False
    assert not session.review_due() and session.learning_record() is None
    assert answer["ok"] is False
    return prompt, answer


def codes(store):
    return {problem.code for problem in store.reviews.status().failed_open}


def test_a_locked_store_still_shows_its_memory_and_says_what_failed(store):
    store.memory.add("Builds use pnpm.")
    holder = apsw.Connection(str(store.home / "learning.db"))
    holder.execute("BEGIN IMMEDIATE")
    with lorelog.open(store.home, timeout=0.01) as impatient:
        prompt, answer = converse(impatient.session("s1"))
        assert "pnpm" in prompt and answer["code"] == "busy"
        assert codes(impatient) == {"busy"}
    holder.close()


def test_a_damaged_log_never_reaches_the_conversation(store):
    store.home.mkdir()
    (store.home / "learning.db").write_bytes(b"garbage " * 1000)
    assert converse(store.session("s1"))[1]["code"] == "damaged"
    assert codes(store) == {"damaged"}
    assert "Nothing is being reviewed" in store.reviews.status().notice


def test_the_record_is_private_capped_and_free_of_what_was_said(store):
    for _ in range(600):
        with fail_open(store.home, "hook Stop"):
            raise KeyError("a private remark")
    file = store.home / FAILURES_FILE
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and file.stat().st_size < 33_000
    assert b"private" not in file.read_bytes()
    latest = store.reviews.status().failed_open[0]
    assert (latest.where, latest.code) == ("hook Stop", "KeyError") and "test_fail_open.py" in latest.message


def test_a_folder_that_cannot_be_made_falls_back_on_logging(tmp_path, caplog):
    (tmp_path / "file").touch()
    with lorelog.open(tmp_path / "file/store") as store:
        converse(store.session("s1"))
    assert "carried on" in caplog.text
