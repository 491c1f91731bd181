import json

import pytest

from mistakes import MAKE, fail, project


@pytest.mark.parametrize(("noun", "remedy"), [("lesson", "prevention"), ("recipe", "solution")])
def test_the_life_of_a_lesson_or_recipe(cli, tmp_path, noun, remedy):
    assert f"No {noun}s" in cli(noun, "list")
    cli(noun, "add", "Check the branch", f"--{remedy}", "Look first", "--project", project(tmp_path))
    [item] = json.loads(cli(noun, "list", "--json"))
    assert (item[remedy], item["hits"], item["project"]) == ("Look first", 0, str(tmp_path / "shop"))
    cli(noun, "edit", item["id"][:4], f"--{remedy}", "Look twice", "--project", "")
    assert "Look twice" in cli(noun, "show", item["id"]) and "Project" not in cli(noun, "show", item["id"])
    cli(noun, "disable", item["id"])
    assert "[off]" in cli(noun, "list")
    cli(noun, "enable", item["id"])
    cli(noun, "remove", item["id"])
    assert f"lorelog {noun} list" in cli(noun, "show", item["id"], code=1)


def test_a_draft_is_listed_and_confirmed(cli, store):
    draft = store.acting("review").recipes.add(title="Clear the cache", solution="Delete it").proposals[0]
    assert "[draft] Clear the cache" in cli("recipe", "list")
    assert f"lorelog show {draft.id[:8]}" in cli("recipe", "show", draft.id[:8], code=1)
    cli("recipe", "confirm", draft.id[:8])
    assert "skill.created" in cli("recipe", "graduate", "Clear the cache")


def test_the_life_of_a_rule(cli, session):
    fail(session)
    assert "No rule to make target" in cli("rule", "errors")
    [rule] = json.loads(cli("rule", "list", "--json"))
    assert rule["mode"] == "warn" and rule["expires"]
    cli("rule", "mode", rule["id"], "deny")
    assert session.before_tool("bash", MAKE) and session.before_tool("bash", MAKE)
    assert all(word in cli("rule", "show", rule["id"]) for word in ("never", rule["evidence"][0][:8]))
    cli("rule", "disable", rule["id"])
    assert "off" in cli("rule", "list")
    cli("rule", "remove", rule["id"])
    cli("rule", "add", "bash", json.dumps(MAKE), "--reason", "Use just.")
    assert "Use just." in session.before_tool("bash", MAKE)


def test_bad_input_is_refused_and_creates_nothing(cli, store, tmp_path):
    assert "JSON object" in cli("rule", "add", "grep", "make", code=1)
    assert "JSON object" in cli("rule", "add", "bash", "{command: make}", code=1)
    assert "git project" in cli("rule", "add", "bash", "--project", tmp_path / "missing", code=1)
    cli("rule", "remove", "abcd", code=1)
    assert not store.home.exists()
