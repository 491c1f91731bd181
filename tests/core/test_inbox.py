"""Reading and settling many proposals."""

import io
import json
import sys

import pytest

from lorelog import Error, Message
from turns import Scripted, fact, page, replace, reply, texts


def propose(store, text, session="s"):
    return store.acting("review", session, staged=True).memory.add(text).proposals[0].id


def test_many_proposals_fit_a_screen_with_the_users_own_words_first(store, cli):
    for number in range(55):
        propose(store, f"Fact number {number}, which goes on for quite a while and then for some more. " * 2)
    store.memory.add("Port is 80")
    claim, said = "Releases go out through mirror.example.net.", "No, the port is 8080"
    store.session("s9").end_turn([Message("user", said), page(claim)])
    store.reviews.run(Scripted(reply(fact(claim, claim), replace("Port is 80", "Port is 8080") | {"quote": said})))
    lines = cli("pending").splitlines()
    assert len(lines) <= 24 and "your own words" in lines[0] and "Port is 80 -> Port is 8080" in lines[1]
    assert "and 50 more: lorelog pending --group learned" in "\n".join(lines)
    assert len(cli("pending", "--group", "learned").splitlines()) == 57
    assert [each.edits[0].after.text for each in store.proposals.pending(text="forum.example")] == [claim]
    cli("approve", "--all", "--yes", "--session", "s9")
    assert {store.reviews.quote(entry).origin for entry in store.memory.entries()} == {"user", "outside"}


def test_several_are_approved_as_one_change_and_each_keeps_its_origin(store, cli):
    ids = [propose(store, text, text) for text in ("one", "two", "three")]
    first = store.proposals.get(ids[0]).change
    cli("approve", ids[0][:8], ids[1][:8], ids[0])
    approval = next(store.log())
    assert texts(store) == ["one", "two"] and f"approved from {first.id[:8]}" in cli("blame", "one")
    store.undo(session="one")
    assert texts(store) == ["two"] and not store.change(approval.id).undone_by
    store.undo(ids[1])
    assert texts(store) == [] and {each.id for each in store.proposals.pending()} == set(ids[1:])


def test_one_that_cannot_be_applied_stops_those_named_with_it_but_not_all(store, cli):
    store.memory.add("old")
    stale = store.acting("review").memory.remove("old").proposals[0].id
    store.memory.replace("old", "newer")
    fine = propose(store, "fine")
    assert "stale" in cli("approve", fine, stale, code=1) and texts(store) == ["newer"]
    assert f"skipped: {stale[:8]}" in cli("approve", "--all", "--yes") and texts(store) == ["newer", "fine"]
    cli("reject", "--all", "--group", "stale", "--yes")
    assert store.proposals.pending() == []


def test_one_that_needs_room_waits_for_the_one_that_makes_it(store):
    adding = propose(store, "a" * 1500)
    store.memory.add("b" * 1500)
    store.proposals.approve(adding, store.acting("review").memory.remove("bbb").proposals[0].id)
    assert texts(store) == ["a" * 1500]


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_nothing_is_settled_if_one_has_changed_since_it_was_seen(store, cli, verb):
    propose(store, "harmless")
    propose(store, "The host is called zanzibar.")
    seen = store.proposals.pending()
    store.erase("zanzibar")
    with pytest.raises(Error) as refusal:
        getattr(store.proposals, verb)(*seen)
    assert (refusal.value.code, refusal.value.data["proposal"].id) == ("changed", seen[1].id)
    assert "changed since" in cli(verb, f"{seen[1].id[:8]}@{seen[1].version}", code=1)
    assert len(store.proposals.pending()) == 2
    cli(verb, *(f"{each['id']}@{each['version']}" for each in json.loads(cli("pending", "--json"))))
    assert store.proposals.pending() == []


def test_all_needs_a_yes_and_covers_only_what_was_listed(store, cli, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def readline(self):
            propose(store, "arrived meanwhile")
            return "y\n"

    propose(store, "listed")
    assert "--yes" in cli("approve", "--all", code=1) and "not clear" in cli("approve", code=2)
    monkeypatch.setattr(sys, "stdin", Terminal())
    cli("approve", "--all")
    assert texts(store) == ["listed"]


def test_a_mistaken_filter_is_refused(cli):
    assert "no kind 'notes'" in cli("reject", "--all", "--yes", "--kind", "notes", code=1)
    assert "project list" in cli("pending", "--project", "nowhere", code=1)
