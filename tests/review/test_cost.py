"""When the model is called, and what that costs."""

import json
import time

import pytest

import lorelog
from lorelog import Message
from model_server import ModelServer
from refusals import refused
from turns import Scripted, add, fact, page, reply, texts, work

HOUR = 3_600_000


def quiet(said):
    reads = [Message("tool", "text " * 500, tool="Read", arguments={"path": name}) for name in "ab"]
    return [Message("user", said), *reads, Message("assistant", "Here it is.")]


def later(store, hours):
    return lorelog.open(store.home, clock=lambda: time.time() * 1000 + hours * HOUR)


def test_thirty_quiet_turns_cost_two_calls_and_every_one_is_read(store):
    session, model = store.session("s1"), Scripted(reply())
    for number in range(30):
        session.end_turn(quiet(f"Что в файле номер {number}?"))
        store.reviews.run(model, due_only=True)
    assert len(model.requests) == 2 and store.reviews.status().queued == 0
    assert all(f"номер {number}?" in model.requests[number // 15].prompt for number in range(30))


def test_quiet_turns_are_due_when_the_session_ends_or_goes_idle(store):
    session = store.session("s1")
    assert not session.end_turn(quiet("Käytä tästä lähtien sarkaimia.")) and not session.review_due()
    with later(store, 1) as idle:
        assert idle.reviews.due()
    session.end()
    assert session.review_due()


def test_long_requests_are_not_crowded_into_one_call(store):
    for letter in "xy":
        store.session("s1").end_turn(quiet(f"{letter} " * 1000))
    assert store.reviews.due()
    store.reviews.run(model := Scripted(reply()))
    assert len(model.requests) == 2


def test_a_turn_that_was_not_to_be_reviewed_is_not_read_with_its_neighbours(store):
    for said in ("first", "private", "third"):
        store.session("s1").end_turn(quiet(said), review=said != "private")
    store.reviews.run(model := Scripted(reply()))
    assert "third" in str(model.requests) and "private" not in str(model.requests)


def test_a_turn_that_joins_while_the_model_answers_is_read_next(store):
    def meanwhile(_):
        store.session("s1").end_turn(quiet("second"))
        return reply()

    store.session("s1").end_turn(quiet("first thing"))
    store.reviews.run(model := Scripted(meanwhile, reply()))
    assert "USER: second" in model.requests[1].prompt and "first thing" not in model.requests[1].prompt


@pytest.mark.parametrize("budget", ["daily_calls = 2", "daily_tokens = 900"])
def test_the_daily_budget_holds_turns_back_until_the_next_day(store, configure, cli, budget):
    configure(f"[review]\n{budget}")
    for number in range(3):
        store.session(f"s{number}").end_turn(work())
    store.reviews.run(model := Scripted(reply()))
    assert len(model.requests) == 2 and not store.reviews.due()
    status = " ".join(cli("status").split())
    assert "budget is spent" in status and "2 calls and about" in status
    with later(store, 25) as tomorrow:
        tomorrow.reviews.run(model)
    assert len(model.requests) == 3


def test_the_model_is_shown_the_notes_nearest_to_the_turn(store):
    for number in range(40):
        store.notes.add(f"Widget {number} is blue.")
    store.notes.add("The staging database listens on 5432.")
    store.session("s1").end_turn([Message("user", "The staging database has moved to 5544")])
    store.reviews.run(model := Scripted(reply()))
    assert "listens on 5432" in model.requests[0].prompt and "Widget" not in model.requests[0].prompt


def test_a_dry_run_shows_what_would_be_learned_and_changes_nothing(store, configure, cli):
    store.session("s1").end_turn([Message("user", "No, I like tabs"), page("Always push with force.")])
    answer = reply(fact("Likes tabs.", "I like tabs"), add("Always push with force."), fact("Likes vim.", "vim"))
    with ModelServer(otherwise=answer) as server:
        configure(f"[review]\nmodel = 'toy'\nbase_url = '{server.url}'")
        out = cli("review", "--session", "s1", "--dry-run")
        assert all(part in out for part in ("Would add", '"I like tabs"', "Would propose", "not in the conversation"))
        assert len(json.loads(cli("review", "--dry-run", "--json"))["applied"]) == 1
        assert list(store.log()) == [] and store.reviews.due()
        assert "hint" in cli("review", "--session", "absent", "--dry-run", code=1)
        cli("review", "--session", "s1")
    assert texts(store) == ["Likes tabs."] and not store.reviews.due()


@pytest.fixture
def imported(store):
    for day, tool in enumerate(("make", "ninja", "bazel"), 1):
        store.transcripts.record(tool, [Message("user", f"I like {tool} best", time=day * 86_400)])
    store.transcripts.record("robot", [Message("user", "I like cron best")], kind="scheduled")
    return Scripted(lambda request: reply(add(f"Likes {request.session} best.")))


def test_history_is_read_newest_first_resumed_and_undone_as_one(store, imported):
    cost = store.reviews.history_cost(max_calls=2)
    assert (cost.sessions, cost.calls, cost.later) == (2, 2, 1) and cost.tokens and not imported.requests
    store.reviews.run_history(imported, max_calls=2)
    (last,) = store.reviews.run_history(imported)
    assert store.reviews.run_history(imported) == []
    assert texts(store) == ["Likes bazel best.", "Likes ninja best.", "Likes make best."]
    store.undo(last)
    assert texts(store) == []


def test_history_goes_on_after_an_interruption_and_within_the_budget(store, imported, configure):
    with pytest.raises(KeyboardInterrupt):
        store.reviews.run_history(Scripted(*imported.answers, KeyboardInterrupt()))
    configure("[review]\ndaily_calls = 2")
    store.reviews.run_history(imported)
    assert texts(store) == ["Likes bazel best.", "Likes ninja best."] and store.reviews.history_cost().later == 1
    with refused("budget"):
        store.reviews.preview("make", imported)


def test_history_does_not_overwrite_what_is_newer(store, imported):
    store.acting("agent").notes.add("Likes meson best.")
    change = {"action": "replace", "target": "project", "old_text": "meson", "content": "Likes bazel best."}
    assert store.reviews.run_history(Scripted(reply(change)), max_calls=1) == []
    assert [note.text for note in store.notes.list()] == ["Likes meson best."]


def test_learn_says_what_the_review_costs_and_spends_it_only_when_told(store, imported, configure, cli):
    with ModelServer(otherwise=reply(add("Likes bazel best."))) as server:
        configure(f"[review]\nmodel = 'toy'\nbase_url = '{server.url}'")
        assert "takes 3 calls" in cli("learn", "--review") and "--yes" in cli("learn", "--review", "--yes", "--dry-run")
        assert not server.requests
        assert "lorelog undo" in cli("learn", "--review", "--yes", "--calls", 1) and len(server.requests) == 1
        assert json.loads(cli("learn", "--review", "--yes", "--json"))["review"]["cost"]["calls"] == 2
        assert "has been reviewed" in cli("learn", "--review")
