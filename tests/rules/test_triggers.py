"""Lessons that are given before their command."""

import json

from lorelog import Message
from lorelog.store import writer_of
from lorelog_projections.calls import may_stop
from mistakes import project


def stops(session, command):
    return session.before_tool("terminal", {"command": command})


def test_a_trigger_gives_its_lesson_before_the_command_once_a_session(store, session, cli):
    cli("lesson", "add", "No npm", "--prevention", "Use pnpm here.", "--trigger", "npm, npx")
    assert stops(session, "pnpm install") is None and stops(session, "echo npm") is None
    assert "Use pnpm here." in stops(session, "cd web && sudo npx vite")
    assert stops(session, "npm install") is None and session.unseen_context("Use pnpm here, no npm") == ""
    with writer_of(store).read() as state:
        assert [may_stop(state.db, "Bash", {"command": "npm i"}, "", name) for name in ("s1", "s2")] == [False, True]
    store.lessons.disable("No npm")
    assert stops(store.session("s2"), "npm install") is None


def test_a_keyword_of_several_words_does_so_unless_the_session_has_the_lesson(store, session):
    store.lessons.add("Plan first", prevention="Read the plan.", keywords="terraform apply, infra")
    assert stops(session, "terraform plan") is None and stops(session, "infra up") is None
    assert "Read the plan." in stops(session, "terraform -chdir=prod apply -auto-approve")
    other = store.session("s2")
    assert other.context("Run terraform apply") and stops(other, "terraform apply") is None


def test_a_draft_acts_once_it_is_confirmed_and_only_in_its_project(store, tmp_path):
    shop = project(tmp_path)
    store.acting("review").lessons.add("No npm", prevention="Use pnpm here.", trigger="npm", project=shop)
    assert stops(store.session("s1", shop), "npm ci") is None
    store.lessons.confirm("No npm")
    assert stops(store.session("s1", shop), "npm ci") and stops(store.session("s2"), "npm ci") is None


def test_the_review_drafts_the_trigger_so_that_one_confirmation_makes_a_check(store, session):
    said = "No, never use npm here. Use pnpm."
    lesson = {"title": "No npm", "prevention": "Use pnpm.", "trigger": "npm", "quote": said}
    session.end_turn([Message("user", "Add vite."), Message("assistant", "I ran npm install vite.")])
    assert session.end_turn([Message("user", said), Message("assistant", "Understood.")])
    store.reviews.run(lambda request: json.dumps({"lesson": lesson}) if "trigger" in request.system else "{}")
    store.lessons.confirm("No npm")
    assert "Use pnpm." in stops(store.session("s2"), "npm install")
