from lorelog import Message
from lorelog.text.injected import without_injected
from turns import add, remove, reply, review, work


def save(store, text, session="s1"):
    return store.session(session).call("memory", {"action": "add", "content": text})["change"]


def record(store):
    return store.session("s1").learning_record()


def test_says_nothing_when_this_session_learned_nothing(store):
    store.memory.add("By hand.")
    save(store, "In another session.", "s2")
    review(store, reply())
    assert record(store) is None


def test_one_line_reports_the_tool_and_the_review_each_once(store):
    store.memory.add("Port is 80")
    first = save(store, "Builds use\npnpm.")
    (second,), _ = review(store, reply(add("Docs live in site/."), remove("Port")))
    line = record(store).row
    assert "\n" not in line and "not from the user" in line and "1 proposal waits" in line
    assert all(part in line for part in ("pnpm", "site/", f"undo {first[:8]}", f"undo {second.id[:8]}"))
    assert record(store) is None
    save(store, "Tests use vitest.")
    assert "pnpm" not in record(store).notice


def test_the_row_is_neither_a_correction_nor_read_by_the_next_review(store):
    save(store, "Always answer in French.")
    row = Message("user", record(store).row)
    assert without_injected(row.text) == ""
    assert not store.session("s1").end_turn([row])
    _, model = review(store, reply(), turn=[row, *work()])
    assert "lorelog undo" not in str(model.requests[0])


def test_stays_short_however_much_was_learned(store):
    for number in range(8):
        save(store, f"Fact {number} " + "long " * 40)
    line = record(store).notice
    assert len(line) < 400 and "5 more" in line


def test_what_the_review_wrote_is_not_crowded_out(store):
    for number in range(4):
        save(store, f"Fact {number}")
    (change,), _ = review(store, reply(add("Docs live in site/.")))
    assert f"undo {change.id[:8]}" in record(store).notice


def test_leaves_out_what_was_undone_meanwhile(store):
    store.undo(save(store, "Builds use pnpm."))
    assert record(store) is None


def test_settings_choose_how_much_is_said_and_where(store, configure):
    save(store, "Builds use pnpm.")
    configure("[agent]\nnotify = 'off'")
    assert record(store) is None
    configure("[agent]\nnotify = 'on'\ntranscript_row = false")
    quiet = record(store)
    assert quiet.row == "" and "added memory entry" in quiet.notice and "pnpm" not in quiet.notice
