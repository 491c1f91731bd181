"""RULES.md is patched row by row, and must always read as if it had been rendered whole."""

import random

from lorelog.store import writer_of
from lorelog_projections import rules_file
from lorelog_projections.state import State


def rendered(store):
    with writer_of(store).read() as state:
        return rules_file.render(state)


def on_disk(store):
    path = store.home / "RULES.md"
    return path.read_bytes().decode() if path.exists() else ""


def test_rules_md_equals_a_fresh_rendering_after_any_change(store):
    chance = random.Random(0)
    for number in range(120):
        subject = chance.choice([store.lessons, store.recipes, store.rules])
        item, act = chance.choice(subject.list() or [None]), chance.random()
        if item and act < 0.3:
            subject.remove(item.id)
        elif item and act < 0.5:
            subject.disable(item.id)
        elif act < 0.6 and number:
            store.undo(next(iter(store.log())))
        elif not hasattr(subject, "hits"):
            subject.add("bash", {"command": f"make {number}"})
        else:
            subject.add(f"Ü {number}", "a | b\n\n## Recipes\n\n", "Do it.")
        assert on_disk(store) == rendered(store)


def test_adding_a_lesson_reads_none_of_the_others(store, monkeypatch):
    store.lessons.add("First", prevention="One.")
    read, read_all = set(), State.all
    monkeypatch.setattr(State, "all", lambda state, kind: read.add(kind.NOUN) or read_all(state, kind))
    store.lessons.add("Second", prevention="Two.")
    assert store.acting("review", "s1").lessons.add("Third", prevention="Three.").proposals
    assert store.acting("review", "s1").lessons.add("Another title", prevention="two") is None
    assert "| Second |" in on_disk(store) and read <= {"memory"}


def test_the_next_change_overwrites_an_edit_to_rules_md(store):
    store.lessons.add("First", prevention="One.")
    (store.home / "RULES.md").write_text(on_disk(store).replace("One.", "Changed by hand."))
    store.lessons.add("Second", prevention="Two.")
    assert on_disk(store) == rendered(store)


def test_the_next_change_makes_up_for_one_that_never_reached_rules_md(store, monkeypatch):
    store.lessons.add("First", prevention="One.")
    with monkeypatch.context() as crashed:
        crashed.setattr("lorelog.files.rules.follow", lambda *_: None)
        store.lessons.add("Second", prevention="Two.")
    store.lessons.add("Third", prevention="Three.")
    assert "| Second |" in on_disk(store) and on_disk(store) == rendered(store)
