from datetime import UTC, datetime

import pytest

import lorelog
from acts import texts
from lorelog.core.times import to_millis
from refusals import refused

DAY = 86_400_000


@pytest.fixture
def story(tmp_path):
    now = DAY
    with lorelog.open(tmp_path, clock=lambda: now) as store:
        changes = [store.memory.add("Builds use make", reason="from the README")]
        now += DAY
        changes.append(store.acting("agent", "s1").memory.replace("make", "Builds use Ninja"))
        now += DAY
        changes.append(store.acting("review", "s2").skills.learn("ship", "Ship it", "Steps"))
        yield store, [change.id for change in changes]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, [2, 1, 0]),
        ({"actor": "agent"}, [1]),
        ({"session": "s2"}, [2]),
        ({"kind": "memory"}, [1, 0]),
        ({"kind": "memory.added"}, [0]),
        ({"since": "1 day ago"}, [2, 1]),
        ({"until": datetime(1970, 1, 2, 12, tzinfo=UTC)}, [0]),
        ({"text": "ninja"}, [1]),
        ({"text": "readme"}, [0]),
        ({"kind": "memory", "actor": "review"}, []),
    ],
)
def test_the_log_is_filtered(story, filters, expected):
    store, ids = story
    assert [change.id for change in store.log(**filters)] == [ids[index] for index in expected]


def test_the_log_pages_through_a_long_history_while_it_is_written_to(store):
    ids = [store.memory.add(f"entry {number}").id for number in range(35)]
    seen = [change.id for change in store.log() if store.memory.add(f"more {change.id[:4]}{change.pos}")]
    assert seen == ids[::-1]
    assert next(store.log(before=ids[5])).id == ids[4]


def test_the_past_is_reached_by_id_prefix_or_time_and_is_read_only(story):
    store, ids = story
    assert texts(store.at(ids[0][:5].upper())) == texts(store.at("1970-01-02T12:00Z")) == ["Builds use make"]
    assert texts(store.at("1970-01-01")) == store.at(ids[1]).skills.list() == []
    assert [change.id for change in store.at(ids[1]).log()] == [ids[1], ids[0]]
    with refused("read-only"):
        store.at(ids[0]).memory.add("no")


def test_blame_names_the_writer_of_each_item(story):
    store, ids = story
    assert [(item.label, c.id, c.session) for item, c in store.blame()] == [
        ("Builds use Ninja", ids[1], "s1"),
        ("ship", ids[2], "s2"),
    ]
    assert [change.id for change in store.history("Ninja")] == [ids[1], ids[0]]


def test_diff_compares_two_moments_in_either_direction(story):
    store, ids = story
    assert [step.kind for step in store.diff(ids[0])] == ["memory.replaced", "skill.created"]
    assert [step.kind for step in store.diff(ids[2], ids[1])] == ["skill.removed"]


def test_unknown_references_are_refused(story):
    store, _ = story
    for look_up in store.change, store.at, store.undo, store.history, store.proposals.approve:
        with refused("not-found"):
            look_up("0000000000")
    with refused("bad-argument"):
        store.log(kind="memories")
    with refused("bad-time"):
        store.log(since="01/02/2027")


@pytest.mark.parametrize(("text", "days"), [("2d", 8), ("1 week ago", 3), ("48 Hours", 8), ("1970-01-03 00:00z", 2)])
def test_times_are_read_as_people_type_them(text, days):
    assert to_millis(text, now=10 * DAY) == days * DAY


def test_a_removed_skill_has_a_history_by_its_name(store):
    store.skills.learn("ship", "Ships", "Build it.")
    removal = store.skills.remove("ship")
    assert len(store.history("ship")) == 2 and store.history("ship", limit=1) == [removal]


def test_a_misspelt_actor_does_not_escape_the_rules(store):
    with refused("bad-argument"):
        store.acting("reviewer")
