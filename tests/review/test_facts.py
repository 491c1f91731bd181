"""A fact that may only repeat the turn's request gets a second look."""

import json

import pytest

from lorelog import Message
from model_server import ModelServer
from turns import Scripted, fact, refusals, reply, shell, texts

TASK, CONVENTION = (json.dumps({"answer": answer}) for answer in ("task", "convention"))
REQUEST = "Bump the version to 2.4.1."
BUMPING = [Message("user", REQUEST), shell("bump 2.4.1", "2.4.0 is now 2.4.1"), Message("assistant", "It is bumped.")]


def copied(sentence):
    return reply(fact(sentence, sentence, kind="rule"))


def learn(store, turn, *answers):
    store.session("s").end_turn(turn)
    store.reviews.run(model := Scripted(*answers))
    return [request.purpose for request in model.requests]


@pytest.mark.parametrize("sentence", [REQUEST, "It is bumped.", "2.4.0 is now 2.4.1"])
def test_a_copy_of_the_request_or_of_its_outcome_is_dropped_if_it_is_a_task(store, sentence):
    assert learn(store, BUMPING, copied(sentence), TASK) == ["review", "sort"]
    assert refusals(store) == ["progress"] and not texts(store) and not store.notes.list()
    assert store.reviews.status().usage.calls == 2


@pytest.mark.parametrize("answer", [CONVENTION, "No idea.", TimeoutError()], ids=["convention", "no JSON", "failure"])
def test_any_other_answer_leaves_the_first_opinion(store, answer):
    learn(store, BUMPING, copied(REQUEST), answer)
    assert texts(store) == [REQUEST] and not store.reviews.status().failures


def test_a_rule_that_was_only_acknowledged_takes_one_call(store):
    rule = "Ab jetzt bitte alle Kommentare auf Englisch schreiben."
    assert learn(store, [Message("user", rule), Message("assistant", "Alles klar.")], copied(rule)) == ["review"]
    assert texts(store) == [rule]


def test_the_way_around_a_failure_takes_one_call(store):
    found = "The tests need DATABASE_URL to be set."
    steps = shell("pytest", "error: DATABASE_URL is not set", failed=True), shell("DATABASE_URL=x pytest", "passed")
    assert learn(store, [Message("user", "Run the tests."), *steps, Message("assistant", found)], copied(found)) == [
        "review"
    ]
    assert [note.text for note in store.notes.list()] == [found]


def test_a_fact_in_the_models_own_words_takes_one_call(store):
    said = "No, we use pnpm here."
    turn = [Message("user", said), shell("pnpm install", "done")]
    assert learn(store, turn, reply(fact("This project uses pnpm.", said, kind="rule"))) == ["review"]
    assert texts(store) == ["This project uses pnpm."]


def test_an_endpoint_is_sent_the_examples_as_turns(store, configure):
    with ModelServer(copied(REQUEST), TASK) as server:
        configure(f"[review]\nmodel = 'toy'\nbase_url = '{server.url}'")
        store.session("s").end_turn(BUMPING)
        store.reviews.run()
    _, *examples, asked = server.requests[1]["messages"]
    assert {said["content"] for said in examples if said["role"] == "assistant"} == {TASK, CONVENTION}
    assert asked == {"role": "user", "content": REQUEST} and not texts(store)


def test_second_looks_count_towards_the_most_calls_for_history(store):
    for session in "abc":
        store.transcripts.record(session, BUMPING)
    store.reviews.run_history(model := Scripted(copied(REQUEST), TASK), max_calls=2)
    assert len(model.requests) == 2 and store.reviews.history_cost().calls == 2
