"""Old bookkeeping goes, and nothing that audit of what was learned needs goes with it."""

import shutil
import time

import pytest

import lorelog
from lorelog.core.plain import plain
from lorelog.erasure import bookkeeping, expiry
from lorelog.fail_open import FAILURES_FILE
from lorelog.store import writer_of
from lorelog_eventlog.envelope import Stamp
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import Entry
from lorelog_projections import scratch
from mistakes import DAY, MAKE, fail, wait
from peers import ROOT
from refusals import refused
from traces import assert_sound, events_of, tamper, traces
from turns import add, reply, review

NOISE = "okapi7731: command not found"


@pytest.fixture(autouse=True)
def in_process(request, monkeypatch):
    """The tests run the expiry themselves, unless they ask for the real thing."""
    if "detached" not in request.node.name:
        monkeypatch.setattr(expiry, "_start", lambda *_: None)


def work(store):
    """A day with every sort of bookkeeping. Returns the review that learned something."""
    store.recipes.add("Clear the cache", "Stale build", "Run `rm -r .cache` and rebuild.")
    store.memory.add("Deploys skip the tests.")
    store.rules.add("bash", {"command": "git push --force"}, mode="deny")
    for name in ("one", "two"):
        session = store.session(name)
        session.system_prompt()
        assert session.context("the build is stale")
        session.after_tool("bash", {"command": "rm -r .cache"})
        assert session.before_tool("bash", {"command": "git push --force"})
        session.after_tool("bash", {"command": f"okapi {name}"}, error=NOISE)
    fail(store.session("three"))
    review(store, reply(), session="two")
    (learned,), _ = review(store, reply(add("Builds use make.")), session="one")
    assert store.session("one").learning_record()
    return learned


def expire(store, days=120):
    wait(store, days * DAY)
    bookkeeping.run(writer_of(store))


def kinds(store):
    return [event.kind for event in events_of(writer_of(store).events)]


def audit(store, learned):
    stops = [store.rules.standing(rule.id).stops for rule in store.rules.list() if not rule.automatic]
    evidence = store.reviews.evidence(learned)
    return plain([[*store.log()], store.blame(), store.recipes.hits(), stops, evidence])


def test_audit_of_what_was_learned_outlives_the_bookkeeping(store, tmp_path):
    learned = work(store)
    (rule,) = [rule for rule in store.rules.list() if rule.automatic]
    wait(store, 120 * DAY)
    store.rules.list()  # the automatic rule expires
    before, head = audit(store, learned), store.verify().head
    assert before[2:4] == [{store.recipes.list()[0].id: 2}, [2]]
    for _ in range(3):  # the later runs expire the totals that the earlier ones wrote
        expire(store)
        assert audit(store, learned) == before
        assert store.verify(head).problems == []
    assert not {"advice.used", "call.denied", "review.queued", "session.told"} & set(kinds(store))
    assert [store.change(change).notes[0].body.call for change in rule.evidence] == [rule.call] * 3
    assert [(each.session, each.learned) for each in store.reviews.spread("Deploys skip")] == [("one", (learned,))]
    assert store.session("one").learning_record() is None
    store.rebuild()
    assert audit(store, learned) == before
    store.undo(learned)
    assert [entry.text for entry in store.memory.entries()] == ["Deploys skip the tests."]
    store.close()
    assert traces("okapi7731", store.home) == []


def test_a_store_in_steady_use_stops_growing(store):
    sizes = []
    for month in range(12):
        for number in range(10):
            store.session(f"{month} {number}").after_tool("bash", {"command": f"job {month} {number}"}, error=NOISE)
        expire(store, days=35)
        sizes.append(len([kind for kind in kinds(store) if kind != "bookkeeping.expired"]))
    assert max(sizes[6:]) <= max(sizes[:6]) <= 40
    assert_sound(store)


@pytest.mark.parametrize(
    ("config", "days", "kept"),
    [("", 89, True), ("", 98, False), ("[bookkeeping]\nkeep_days = 0", 4000, True),
     ("[bookkeeping]\nkeep_days = 40", 48, False), ("[rules]\nexpire_days = 200", 199, True),
     ("[bookkeeping]\nkeep_days = 'ever'", 4000, True)],
)  # fmt: skip
def test_it_is_kept_for_as_long_as_any_setting_needs_it(store, configure, config, days, kept):
    configure(config)
    fail(store.session("s1"), times=1)
    expire(store, days)
    assert ("error.occurred" in kinds(store)) == kept


def test_recent_errors_go_on_counting_towards_a_rule(store):
    fail(store.session("old"), {"command": "other"}, times=1)
    wait(store, 110 * DAY)
    fail(store.session("new"), times=2)
    expire(store, days=1)
    fail(store.session("newer"), times=1)
    assert kinds(store).count("error.occurred") == 3 and store.session("next").before_tool("bash", MAKE)
    assert_sound(store)


def test_a_clock_that_was_wrong_neither_holds_it_up_nor_hurries_it(store):
    for days in (5000, -5000, 110, -4000, 4000):
        wait(store, days * DAY)
        fail(store.session("s1"), {"command": f"job {days}"}, times=1)
    expire(store, days=1)
    assert kinds(store).count("error.occurred") == 3
    assert_sound(store)


def test_what_others_write_meanwhile_is_counted(store, monkeypatch):
    work(store)
    replayed = scratch.Replay.__init__

    def replay_then_write(replay, *arguments):
        replayed(replay, *arguments)
        assert store.session("late").context("the build is stale")
        store.session("late").after_tool("bash", {"command": "rm -r .cache"})

    monkeypatch.setattr(scratch.Replay, "__init__", replay_then_write)
    expire(store)
    assert list(store.recipes.hits().values()) == [3]
    assert_sound(store)


@pytest.mark.parametrize("step", ["scratch.Replay.copy_to", "changes.drop"])
def test_a_run_that_is_cut_off_leaves_a_sound_store_and_the_next_finishes(store, monkeypatch, step):
    work(store)
    with monkeypatch.context() as failing, pytest.raises(ZeroDivisionError):
        failing.setattr(f"lorelog_projections.{step}", lambda *_: 1 / 0)
        expire(store)
    assert_sound(store)
    expire(store, days=0)
    assert "call.denied" not in kinds(store)
    assert_sound(store)


def test_a_format_1_head_holds_after_an_expiry(tmp_path):
    with lorelog.open(shutil.copytree(ROOT / "tests/data/format-1/store", tmp_path / "store")) as store:
        head, hits = store.verify().head, store.recipes.hits()
        fail(store.session("later"), {"command": "okapi"}, NOISE, times=1)
        expire(store, days=4000)
        assert store.verify(head).problems == [] and store.recipes.hits() == hits
        assert not any(NOISE in event.text for event in events_of(writer_of(store).events))


def test_an_export_a_salvage_and_an_erasure_work_after_it(store, tmp_path):
    learned = work(store)
    store.erase("No rule to make")  # in the errors that the rule cites, which are sealed again
    expire(store)
    store.rules.list()
    store.erase("target 'all'")
    expected, head = audit(store, learned), store.verify().head
    store.export_events(tmp_path / "events.jsonl")
    salvaged = store.salvage(tmp_path / "salvaged")
    assert (salvaged.lost, salvaged.resealed) == (0, 0)
    with lorelog.open(tmp_path / "imported") as imported, lorelog.open(salvaged.path) as saved:
        imported.import_events(tmp_path / "events.jsonl")
        for copy in (imported, saved):
            assert audit(copy, learned) == expected and copy.verify(head).problems == []


def test_nothing_that_lasts_can_hide_from_the_head_among_bookkeeping(store):
    store.memory.add("One")
    hidden = NewEvent("memory.added", Entry(id="a" * 16, target="memory", text="Two"))
    writer_of(store).events.append(Stamp("b" * 16, 0, "user"), [hidden], lambda _: "routine 000001")
    assert "malformed" in store.verify().problems[0].message


def test_a_missing_event_of_recent_bookkeeping_is_still_damage(store):
    fail(store.session("s1"), times=2)
    tamper(writer_of(store).events.path, "DELETE FROM events WHERE pos = 1; DELETE FROM texts WHERE pos = 1")
    with refused("damaged"):
        store.rebuild()


def test_a_session_starts_a_detached_run_and_does_not_wait_for_it(store, monkeypatch):
    fail(store.session("s1"), times=1)
    wait(store, 120 * DAY)
    monkeypatch.setattr(bookkeeping, "run", lambda _: pytest.fail("it ran in this process"))
    assert store.session("s2").system_prompt()
    deadline = time.monotonic() + 60
    while "error.occurred" in kinds(store) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert "error.occurred" not in kinds(store) and not (store.home / FAILURES_FILE).exists()
