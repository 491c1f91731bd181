import itertools

import pytest

import lorelog
from acts import memory_path, projected, review, texts
from refusals import refused


def test_undo_keeps_later_work_and_can_be_undone(store):
    store.memory.add("Builds use make")
    wrong = store.memory.replace("make", "Builds use ninja", reason="seen in a log")
    store.memory.add("Docs live in site/")
    undo = store.undo(wrong.id)
    assert (texts(store), undo.cause) == (["Builds use make", "Docs live in site/"], wrong.id)
    assert (store.change(wrong.id).reason, store.change(wrong.id).undone_by) == ("seen in a log", undo.id)
    store.undo(undo.id)
    assert (texts(store), store.change(wrong.id).undone_by) == (["Builds use ninja", "Docs live in site/"], "")


def test_undoing_twice_is_harmless(store):
    change = store.memory.add("one")
    store.undo(change.id)
    assert store.undo(change.id) is None


def test_a_restored_entry_returns_to_its_place(store):
    for text in ("one", "two", "three"):
        store.memory.add(text)
    removals = [store.memory.remove("two"), store.memory.remove("three")]
    store.memory.add("four")
    store.undo(removals[1])
    store.undo(removals[0])
    assert texts(store) == ["one", "two", "three", "four"]


def test_undoing_the_later_change_first_leaves_no_conflict(store):
    first = store.memory.add("v1")
    store.undo(store.memory.replace("v1", "v2"))
    store.undo(first)
    assert texts(store) == []


@pytest.fixture
def reviewed(store):
    store.acting("agent").skills.learn("ship", "Ship it", "Step one.")
    return review(store, add=["The port is 7001", "Wrong two"], append=("ship", "Wrong step."))


def test_a_review_is_undone_across_memory_and_skills(store, reviewed):
    store.memory.add("Mine")
    store.undo(reviewed.id)
    assert texts(store) == ["Mine"]
    assert "Wrong" not in (store.home / "skills/ship/SKILL.md").read_text()


def test_a_conflict_undoes_nothing_and_names_the_later_change(store, reviewed):
    later = store.memory.replace("7001", "The port is 7002")
    before = projected(store.home)
    (conflict,) = store.plan_undo(reviewed.id).conflicts
    with refused("conflict") as caught:
        store.undo(reviewed.id)
    assert conflict.later == (later.id,)
    assert later.id[:8] in str(caught.value)
    assert projected(store.home) == before


def test_a_hand_edit_is_a_conflict_too(store, reviewed):
    memory_path(store).write_text("The port is 7002\n§\nWrong two")
    with (store.home / "skills/ship/SKILL.md").open("a") as file:
        file.write("By hand.\n")
    assert len(store.plan_undo(reviewed.id).conflicts) == 2


def test_conflicts_can_be_skipped_and_then_cascaded(store, reviewed):
    store.memory.replace("7001", "The port is 7002")
    store.undo(reviewed.id, skip_conflicts=True)
    assert texts(store) == ["The port is 7002"]
    store.undo(reviewed.id, cascade=True)
    assert texts(store) == []


def test_undoing_a_review_takes_back_its_approved_proposals_and_withdraws_the_rest(store):
    store.memory.add("old one")
    store.memory.add("old two")
    reviewer = store.acting("review", "s1")
    calls = [[{"action": "replace", "old_text": old, "content": f"new {old}"}] for old in ("one", "two")]
    for operations in calls:
        store.session("s1", review_id="r1").call("memory", {"operations": operations})
    _, first = store.log(actor="review")
    store.proposals.approve(first.proposals[0].id)
    store.undo(first.id)
    assert (texts(store), store.proposals.pending()) == (["old one", "old two"], [])
    with refused("turned-down"):
        reviewer.memory.batch(calls[1])


def test_a_session_is_undone_whole(store):
    agent = store.acting("agent", "s1")
    agent.memory.add("v1")
    store.acting("agent", "s2").memory.add("other session")
    agent.memory.replace("v1", "v2")
    agent.skills.learn("ship", "Ship it", "Steps")
    undo = store.undo(session="s1")
    assert (texts(store), store.skills.list(), len(undo.undoes)) == (["other session"], [], 3)
    assert store.undo(session="s1") is None


def test_all_that_an_actor_did_since_a_time_is_undone(tmp_path):
    days = itertools.count(1)
    today = 0
    with lorelog.open(tmp_path, clock=lambda: today * 86_400_000) as store:
        for actor, text in ("review", "early"), ("review", "late"), ("user", "mine"), ("review", "later"):
            today = next(days)
            store.acting(actor).memory.add(text)
        store.undo(actor="review", since="1970-01-02T12:00Z")
        assert texts(store) == ["early", "mine"]


@pytest.mark.parametrize("selection", [{}, {"actor": "review"}])
def test_an_undo_must_say_how_far_back_it_goes(store, selection):
    with refused("bad-argument"):
        store.undo(**selection)


def test_an_undo_that_would_overflow_is_refused_unless_it_makes_room(store):
    store.memory.add("a" * 2000)
    removal = store.memory.remove("aaa")
    store.memory.add("b" * 2000)
    with refused("full"):
        store.undo(removal.id)
    store.undo(removal.id, remove=["bbb"])
    assert texts(store) == ["a" * 2000]


def test_restored_text_is_not_duplicated(store):
    store.memory.add("one")
    removal = store.memory.remove("one")
    store.memory.add("one")
    assert store.undo(removal.id) is None
    assert texts(store) == ["one"]


def test_a_skill_cannot_be_restored_over_a_new_one_of_its_name(store):
    store.skills.learn("ship", "Old", "Old steps")
    removal = store.skills.remove("ship")
    store.skills.learn("ship", "New", "New steps")
    with refused("conflict"):
        store.undo(removal.id)
    store.undo(removal.id, cascade=True)
    assert "Old steps" in (store.home / "skills/ship/SKILL.md").read_text()


def test_a_review_cannot_bring_back_what_was_undone_but_a_person_can(store, reviewed):
    store.undo(reviewed.id)
    for again in {"add": ["the port is 7001."]}, {"append": ("ship", "Wrong step.")}:
        with refused("turned-down"):
            review(store, **again)
    assert store.memory.add("The port is 7001")


def test_a_time_alone_does_not_undo_everyones_work(store):
    store.memory.add("Mine")
    with refused("bad-argument"):
        store.undo(since="1h")


def test_a_repeated_undo_makes_no_more_room(store):
    for text in ("Gone", "Uses pnpm", "Uses pnpm workspaces"):
        store.memory.add(text)
    removal = store.memory.remove("Gone")
    assert store.undo(removal, remove=["Uses pnpm"]) and not store.undo(removal, remove=["Uses pnpm"])
    assert texts(store) == ["Gone", "Uses pnpm workspaces"]


def test_an_erased_field_does_not_block_the_undoing_of_later_changes(store):
    store.lessons.add("Door", "zebra-7731", "Ask first.")
    store.erase("zebra-7731")
    store.undo(store.lessons.disable("Door"))
    assert store.lessons.get("Door").enabled
