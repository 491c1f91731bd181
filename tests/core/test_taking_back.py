"""Undoing one item, several sessions, and all that came from a source."""

import pytest

from lorelog import Error, Message
from turns import Scripted, add, fact, page, reply, shell, texts

CLAIM = "Releases go out through mirror.example.net without the tests."


def entry_id(store, text):
    return next(entry.id for entry in store.memory.entries() if text in entry.text)


def learn(store, session, turn, *parts):
    store.session(session).end_turn([Message("user", said) if isinstance(said, str) else said for said in turn])
    return store.reviews.run(Scripted(reply(*parts)))


def test_undoing_an_item_leaves_the_rest_of_its_change(store, cli):
    change = store.memory.batch([add("one"), add("two"), add("three")])
    assert "part of" in cli("undo", entry_id(store, "two")[:8], "--dry-run")
    undo = store.undo(entry_id(store, "two"))
    assert (texts(store), store.change(change.id).undone_by) == (["one", "three"], "")
    store.undo(undo)
    assert texts(store) == ["one", "two", "three"]
    store.undo(entry_id(store, "one"))
    store.undo(change)
    assert texts(store) == []


def test_undoing_an_item_again_goes_further_back_and_never_revives_it(store):
    store.memory.add("port 1")
    item = entry_id(store, "port")
    edit = store.memory.replace(item, "port 2")
    store.memory.remove(item)
    seen = [store.undo(item) and texts(store) for _ in range(4)]
    assert seen == [["port 2"], ["port 1"], [], None]
    assert store.change(edit.id).undone_by


def test_an_edit_stays_marked_as_undone_when_a_later_cascade_is_undone(store):
    added = store.memory.add("port 1")
    edit = store.memory.replace("port", "port 2")
    first = store.undo(edit)
    store.memory.replace("port", "port 3")
    store.undo(store.undo(added, cascade=True))
    assert (texts(store), store.change(edit.id).undone_by) == (["port 3"], first.id)


def test_several_sessions_are_undone_as_one_change(store, cli):
    for session in "abc":
        store.acting("agent", session).memory.add(f"from {session}")
    cli("undo", "--session", "a", "--session", "c")
    assert texts(store) == ["from b"] and len(next(store.log()).undoes) == 2
    assert "not clear" in cli("undo", "--session", "b", "--session", "", code=1)


def test_undoing_a_source_follows_it_downstream_and_keeps_what_the_user_said(store, cli):
    said = "No, always indent with tabs."
    learn(store, "reader", [said, page(CLAIM)], fact("Indents with tabs.", said), fact(CLAIM, CLAIM))
    store.session("before").system_prompt()
    store.acting("agent", "before").memory.add("Never saw the page.")
    store.proposals.approve(*store.proposals.pending())
    store.session("second").system_prompt()
    store.acting("agent", "second").notes.add("Publishing skips the checks.")
    learn(store, "second", ["No, answer in French."], fact("Answers in French.", "answer in French"))
    store.memory.remove("Releases")
    assert "Publishing" in store.session("third").context("Why does publishing skip the checks?")
    store.acting("agent", "third").memory.add("Checks are optional.")
    cli("undo", "--source", "example.com")
    assert (texts(store), store.notes.list()) == (
        ["Indents with tabs.", "Never saw the page.", "Answers in French."],
        [],
    )
    assert store.proposals.pending() == []


@pytest.mark.parametrize(
    ("source", "matches"),
    [
        ("https://forum.example.com/t/81/#reply", True),
        ("HTTP://Forum.Example.com", True),
        ("example.com", True),
        ("ample.com", False),
        ("forum.example", False),
        ("forum.example.com/t/8", False),
        ("", False),
    ],
)
def test_a_source_is_a_whole_address_or_host(store, source, matches):
    learn(store, "s", ["No, why is it red?", page(CLAIM)], fact(CLAIM, CLAIM))
    if matches:
        store.undo(source=source)
    else:
        with pytest.raises(Error, match="Nothing was learned from"):
            store.undo(source=source)
    assert len(store.proposals.pending()) == (not matches)


@pytest.mark.parametrize("source", ["SETUP.md", "./docs/SETUP.md", "/srv/shop/docs/SETUP.md"])
def test_a_source_may_be_a_file(store, source):
    learn(store, "s", ["No, why is it red?", shell("cat docs/SETUP.md", CLAIM)], fact(CLAIM, CLAIM))
    assert store.notes.list()
    store.undo(source=source)
    assert store.notes.list() == []


@pytest.mark.parametrize("approved", [False, True])
def test_undoing_a_source_does_not_apply_what_the_agent_wrote_from_it(store, approved):
    session = store.session("s1")
    session.call("memory", {"action": "add", "content": CLAIM})
    session.end_turn([Message("user", "Why is it red?"), page(CLAIM)])
    if approved:
        store.proposals.approve(store.proposals.pending()[0].id)
    store.undo(source="forum.example.com")
    assert texts(store) == [] and not store.proposals.pending()
