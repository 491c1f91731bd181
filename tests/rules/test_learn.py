"""Looking back over transcripts: `lorelog learn`, and a rule's dry run."""

import json

from lorelog import Message
from mistakes import events, project
from traces import assert_sound, traces

NO_XXD = "bash: xxd: command not found"


def record(store, folder, session, *calls):
    steps = [
        Message("tool", error or "ok", 1_700_000_000, "bash", arguments={"command": command}, failed=bool(error))
        for command, error in calls
    ]
    store.transcripts.record(session, steps, project=folder)


def test_old_sessions_teach_causes_in_one_change_that_can_be_undone(store, cli, tmp_path):
    shop = project(tmp_path)
    for number in range(3):
        record(store, shop, f"old{number}", (f"xxd {number}.bin", NO_XXD), (f"od {number}.bin", None))
    record(store, shop, "red", ("pytest", "E   assert 1 == 2"), ("jq . a", "bash: jq: command not found"))
    record(store, shop, "later", ("jq . b", None))
    before = events(store)
    assert "Would learn 1 cause from 9 calls in 5 sessions" in cli("learn", "--dry-run") and events(store) == before
    assert "lorelog undo" in cli("learn") and "Nothing new" in cli("learn")
    [cause] = store.causes.list(project=shop)
    assert (cause.signature, cause.sessions, cause.worked[:2]) == (NO_XXD, 3, "od")
    assert NO_XXD in store.session("new", shop).system_prompt()
    assert "od " in store.session("new", shop).before_tool("Bash", {"command": "xxd x"})
    [change] = store.log(kind="cause")
    assert NO_XXD in cli("show", change.id)
    assert_sound(store)
    store.undo(change)
    assert store.causes.list() == [] and NO_XXD not in store.session("new", shop).system_prompt()


def test_a_session_that_was_watched_is_not_counted_twice(store, tmp_path):
    shop = project(tmp_path)
    store.session("live", shop).after_tool("bash", {"command": "xxd a"}, NO_XXD)
    for name in ("live", "old"):
        record(store, shop, name, ("xxd a", NO_XXD))
    store.causes.learn()
    assert [(cause.sessions, cause.failures) for cause in store.causes.list()] == [(2, 2)]


def test_what_was_learned_can_be_erased(store, tmp_path):
    record(store, project(tmp_path), "old", ("xxd quillharbour.bin", NO_XXD), ("od quillharbour.bin", None))
    store.causes.learn()
    store.erase(text="quillharbour")
    assert traces("quillharbour", store.home) == [] and store.causes.list()[0].worked == ""
    assert_sound(store)


def test_a_dry_run_shows_the_calls_that_a_rule_would_have_stopped(store, cli, tmp_path):
    shop, blog = project(tmp_path), project(tmp_path, "blog")
    record(store, shop, "s1", ("git push origin main --force", None), ("git push --force-with-lease", None))
    record(store, blog, "s2", ("cd a && git push --force", "rejected"), ("echo git push --force", None))
    assert [call.session for call in store.rules.would_stop("bash", "git push --force", project=blog)] == ["s2"]
    assert "2 recorded calls, of which 1 worked" in cli("rule", "add", "git push --force", "--dry-run")
    assert json.loads(cli("rule", "add", "git push --force", "--exact", "--dry-run", "--json")) == []
    assert store.rules.list() == []
