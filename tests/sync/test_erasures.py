"""An erasure reaches all that other machines held before it, and nothing that a person writes after it."""

import time

import pytest

import lorelog
from lorelog import Message
from machines import exchange, holds, learned, machines, reapply, texts

NAME = "Project Falcon"


@pytest.fixture
def stores():
    with machines(3) as stores:
        yield stores


@pytest.mark.parametrize("has_heard", [True, False])
def test_what_a_person_writes_afterwards_stays_on_every_machine(stores, has_heard):
    a, b, c = stores
    a.memory.add(f"{NAME} is secret.")
    exchange(*stores)
    a.erase(NAME)
    if has_heard:
        exchange(*stores)
    b.memory.add(f"{NAME} is public now.")
    b.skills.learn("launch", f"Launch {NAME}", f"Announce {NAME}.", files={"note.txt": NAME})
    b.transcripts.record("s1", [Message("user", f"How is {NAME} going?")])
    reapply(b, c)
    for _ in range(2):
        exchange(*stores)
    for store in stores:
        assert texts(store) == ["[erased] is secret.", f"{NAME} is public now."]
        assert (store.home / "skills/launch/note.txt").read_text() == NAME
        assert "erased" not in store.skills.get("launch").text and store.verify().problems == []
    assert b.transcripts.read("s1")[0].text == f"How is {NAME} going?"


def test_a_clock_that_is_behind_does_not_make_a_later_write_an_earlier_one(tmp_path):
    with (
        lorelog.open(tmp_path / "a") as a,
        lorelog.open(tmp_path / "b", clock=lambda: (time.time() - 3600) * 1000) as b,
    ):
        a.memory.add(f"{NAME} is secret.")
        a.erase(NAME)
        reapply(a, b)
        b.memory.add(f"{NAME} is public now.")
        exchange(a, b)
        assert texts(a) == texts(b) == ["[erased] is secret.", f"{NAME} is public now."]


def test_it_reaches_transcripts_and_proposals_that_never_travelled(stores):
    a, b, c = stores
    a.transcripts.record("s1", [Message("user", f"{NAME} is secret.")])
    b.transcripts.record("s2", [Message("tool", "GET /?q=Project+Falcon")])
    c.acting("agent", staged=True).memory.add(f"Ask about {NAME}.")
    a.erase(NAME)
    reapply(a, b)
    reapply(b, c)
    assert b.transcripts.read("s2")[0].text == "GET /?q=[erased]"
    assert c.proposals.pending()[0].edits[0].after.text == "Ask about [erased]."
    assert not any(holds(store, word) for store in stores for word in ("Falcon", "falcon"))


def test_a_line_that_a_later_edit_only_carried_along_goes(stores):
    a, b, _ = stores
    a.skills.learn("launch", "Launches", f"Ask {NAME}.")
    exchange(a, b)
    a.erase(NAME)
    b.skills.append("launch", "Then tag it.")
    for _ in range(2):
        exchange(b, a)
    for store in (a, b):
        assert not holds(store, NAME) and "Then tag it." in store.skills.get("launch").text
        assert store.verify().problems == []


def test_an_item_loses_its_short_fields_everywhere_and_other_items_keep_theirs(stores):
    a, b, c = stores
    change = a.skills.learn("okapi", "Dingo", "koala", files={"VERSION": "1", "wombat.txt": "numbat"})
    exchange(*stores)
    b.skills.learn("other", "Stays", "Version 1.", files={"VERSION": "1"})
    b.memory.add("We are number 1.")
    a.erase(change=change.id)
    reapply(a, b)
    assert texts(b) == ["We are number 1."] and b.skills.get("other").files["VERSION"].text == "1"
    for _ in range(2):
        exchange(*stores)
    assert learned(a) == learned(b) == learned(c)
    for store in stores:
        assert [word for word in ("okapi", "Dingo", "koala", "wombat", "numbat") if holds(store, word)] == []
        assert store.verify().problems == []
