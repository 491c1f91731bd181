"""A step keeps its call's arguments and outcome."""

import pytest

import lorelog
from lorelog import Message
from talk import places
from traces import assert_sound, traces


def recorded(store, arguments, output="done", **more):
    store.transcripts.record("s1", [Message("tool", output, tool="bash", arguments=arguments, **more)])
    return store.transcripts.read("s1")[-1]


def test_arguments_and_outcome_are_kept_and_found(store):
    arguments = {"command": 'grep "部署" a.txt\nls', "timeout": 5, "env": {"CI": True}}
    step = recorded(store, arguments, "No such file", failed=True)
    assert (step.arguments, step.output, step.failed) == (arguments, "No such file", True)
    assert places(store, "部署") == places(store, "a.txt") == [("s1", 0)]
    assert recorded(store, '{"command": "ls"}').arguments == {"command": "ls"}
    assert recorded(store, "*** Begin Patch").arguments == {"input": "*** Begin Patch"}
    assert recorded(store, None, failed=None).failed is None


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "export DB_PASSWORD='vx81Kq0pLm27' && make"},
        {"user": "dev", "password": "vx81Kq0pLm27"},
        {"headers": {"Authorization": "Bearer vx81Kq0pLm27vx81Kq0pLm27"}},
        {"command": ["mysql", "--password", "vx81Kq0pLm27"]},
    ],
)
def test_arguments_hold_no_secret(store, arguments):
    assert recorded(store, arguments).arguments.keys() == arguments.keys()
    assert traces("vx81Kq0pLm27", store.home) == []


def test_long_arguments_are_cut_and_short_ones_beside_them_stay(store):
    step = recorded(store, {"path": "a.py", "content": "line\n" * 100_000})
    assert step.arguments["path"] == "a.py" and len(step.text) < 50_000
    assert len(recorded(store, {f"n{number}": "x" * 50 for number in range(10_000)}).text) < 50_000


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({"command": 'echo "Quill" Harbour\nroad'}, '"Quill" Harbour'),
        ({"phone": 4155550199123}, "4155550199123"),
        ({"people": {"Quillharbour": 1}}, "Quillharbour"),
    ],
)
def test_arguments_can_be_erased(store, arguments, text):
    recorded(store, arguments)
    store.erase(text=text)
    assert traces(text.split()[-1], store.home) == [] and "[erased]" in store.transcripts.read("s1")[0].text
    assert_sound(store)


def test_a_transfer_keeps_them(store, tmp_path):
    step = recorded(store, {"command": "make"}, failed=True)
    store.export_events(tmp_path / "all.jsonl")
    with lorelog.open(tmp_path / "other") as other:
        other.import_events(tmp_path / "all.jsonl")
        assert other.transcripts.read("s1") == [step]
