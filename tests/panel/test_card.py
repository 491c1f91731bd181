"""The card's views and actions, as a harness's page asks for them."""

import json
import subprocess
import sys
import time
from threading import Thread
from typing import get_args

import pytest

from lorelog import Message
from lorelog.fail_open import recorded_failures
from lorelog.panel.card import Card
from lorelog.panel.visit import Visit
from lorelog.panel.wording import Wording, strings
from lorelog.store import writer_of
from lorelog_eventlog.events.proposals import Proposed
from turns import add, replace, reply, review, texts, work


@pytest.fixture
def ask(store):
    card = Card(store.home)
    return lambda **request: json.loads(json.dumps(card.answer(json.dumps(request))))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_view_of_a_busy_week_is_drawn_and_writes_nothing(week, ask, language):
    ids = [change.id for change in week.log()]
    views = [(name, "") for name in ("pulse", "news", "inbox", "options", "advice")]
    views += [("advice", "noun=recipe"), ("changes", f"ids={'+'.join(ids)}"), *(("undo", f"change={i}") for i in ids)]
    assert [view for view in views if not ask(language=language, view=view[0], query=view[1])["ok"]] == []
    assert [change.id for change in week.log()] == ids


def test_a_view_that_waits_for_the_store_holds_up_no_other(store):
    store.memory.add("Builds use pnpm.")
    waiting, reading = (Visit(store, "", Wording("en")) for _ in range(2))
    found = []

    def read_while_another_waits():
        with writer_of(store).read():
            Thread(target=lambda: waiting.read_up_to, daemon=True).start()
            time.sleep(0.2)  # for it to reach the lock; if it is late, nothing can go wrong
            found.append(reading.read_up_to)

    (thread := Thread(target=read_while_another_waits, daemon=True)).start()
    thread.join(60)
    assert found == [0]


def test_looking_at_no_store_makes_none(store, ask):
    assert ask(view="pulse")["ok"] and ask(view="news")["empty"] and not store.home.exists()


def test_the_pulse_moves_with_learning_but_not_with_the_agents_work(store, ask):
    store.memory.add("Builds use pnpm.")
    before, session = ask(view="pulse"), store.session("s")
    session.system_prompt()
    session.after_tool("bash", {"command": "make"}, "No rule to make target")
    assert ask(view="pulse") == before
    session.call("memory", add("Tests use vitest."))
    assert ask(view="pulse") != before


def test_with_notify_off_only_a_proposal_is_news(store, ask, configure):
    store.memory.add("Builds use npm.")
    review(store, reply(add("Tests use vitest."), replace("npm", "Builds use pnpm.")))
    assert "Tests use vitest." in ask(view="news")["line"]
    configure('[agent]\nnotify = "off"')
    assert ask(view="news")["line"] == "1 proposal waits for you"


def test_an_approval_holds_only_for_the_version_that_was_shown(store, ask):
    store.memory.add("Builds use npm.")
    review(store, reply(replace("npm", "Builds use pnpm on the host zebra7.")))
    [shown] = ask(view="inbox")["proposals"]
    store.erase("zebra7")
    assert ask(action="decide", form={"id": shown["id"], "verdict": "approve"})["code"] == "changed"
    assert texts(store) == ["Builds use npm."]
    [shown] = ask(view="inbox")["proposals"]
    assert ask(action="decide", form={"id": shown["id"], "verdict": "approve"})["ok"]
    assert "pnpm" in texts(store)[0]


def test_an_undo_is_refused_once_its_plan_has_changed(store, ask):
    change = store.memory.batch([{"action": "add", "content": text} for text in ("First.", "Second.")])
    plan = ask(view="undo", query=f"change={change.id}")
    store.memory.replace("Second.", "Second, edited.")
    assert ask(action="take-back", form=plan["form"])["code"] == "plan-changed"
    plan = ask(view="undo", query=f"change={change.id}")
    assert plan["confirm"] == "Undo all but the conflicts" and "was changed since" in plan["warnings"][0]
    assert ask(action="take-back", form=plan["form"])["ok"] and texts(store) == ["Second, edited."]


def test_saving_again_after_a_conflict_changes_only_the_fields_that_are_sent(store, ask):
    store.lessons.add("Push", "Pushed to main.", "Look first.")
    [shown] = ask(view="advice")["items"]
    form = {name: shown["form"][name] for name in ("noun", "id", "seen")} | {"remedy": "Ask first."}
    store.lessons.edit("Push", mistake="Pushed twice.")
    refusal = ask(action="save-advice", form=form)
    assert refusal["detail"] == "Mistake\n- Pushed to main.\n+ Pushed twice."
    assert ask(action="save-advice", form=form | {"seen": refusal["seen"]})["ok"]
    assert [(each.mistake, each.prevention) for each in store.lessons.list()] == [("Pushed twice.", "Ask first.")]


def test_a_proposal_from_outside_content_shows_its_quote_and_source(store, ask):
    fact, turn = "The widget API allows sixty calls a minute.", work("Look up the limits.")
    turn.insert(1, Message("tool", fact, tool="web_fetch", arguments={"url": "https://docs.example.com/limits"}))
    review(store, reply(add(fact) | {"quote": fact}), turn=turn)
    quote = ask(view="inbox")["proposals"][0]["quote"]
    assert quote["text"] == fact and "outside content" in quote["source"] and "docs.example.com" in quote["source"]


def test_every_kind_that_can_be_proposed_has_its_titles():
    keys = {f"propose.{action}-{kind.NOUN}" for kind in get_args(Proposed) for action in ("add", "change", "remove")}
    assert "propose.add-rule" in keys and keys <= strings().keys()


def test_hidden_characters_are_spelled_out_but_an_edit_keeps_them(store, ask, configure):
    configure("[agent]\nscan_on_write = false")
    store.lessons.add(title="Zero\u200bwidth", prevention="Look.")
    [lesson] = ask(view="advice")["items"]
    assert lesson["title"] == "Zero⟨U+200B⟩width"
    assert ask(action="save-advice", form=lesson["form"])["message"] == "There was nothing to change."


@pytest.mark.parametrize("body", ["", "[]", '{"view": 1}', '{"view": "none"}', '{"action": "act"}', "[" * 2])
def test_a_bad_request_is_refused_and_is_no_failure(store, body):
    assert Card(store.home).answer(body)["code"] == "bad-argument" and not recorded_failures(store.home)


def test_it_needs_none_of_the_panels_extras():
    code = "import sys, lorelog.panel.card; print({'jinja2', 'markupsafe', 'starlette', 'uvicorn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
