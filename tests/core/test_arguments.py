"""Every public call, given a wrong value, works or raises lorelog's error."""

import asyncio
import inspect
from concurrent.futures import Future
from datetime import datetime
from pathlib import Path

import pytest

import lorelog
from lorelog import Message
from refusals import refused

WRONG = [None, Path("a"), "a\0b", "\ud800", "~.x/y", b"a", 5, -1, 2**70, float("nan"), [], [None], {None: None}]
WRONG += [object(), datetime.min, datetime.max, "999999y", iter([None])]
FACADES = [name for name, member in inspect.getmembers(lorelog.Store) if isinstance(member, property)]
FACADES = [name for name in FACADES if name not in ("home", "settings")]


def fill(store):
    """Returns a sound value for each name that a required parameter has."""
    change = store.memory.add("Builds use pnpm.")
    store.skills.learn("ship", "Ship it", "Run make.")
    store.lessons.add("Ship", "Forgot", "Run make.")
    store.recipes.add("Ship", "Stale", "Run make clean.")
    store.transcripts.record("s1", [Message("user", "ship it")])
    sound = dict.fromkeys(["change", "change_id", "changes", "moment", "source"], change.id)
    sound |= {"old": "pnpm", "session": "s1", "session_id": "s1", "mode": "deny", "days": 9, "url": "none"}
    return sound | {"messages": [Message("user", "hi")], "operations": [], "files": {"a.txt": "a"}, "path": "out"}


def calls(method, sound):
    """The arguments of each call: one wrong value in turn, and sound ones beside it."""
    parameters = inspect.signature(method).parameters.values()
    required = {
        p.name: sound.get(p.name, "ship")
        for p in parameters
        if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD
    }
    for parameter in parameters:
        for value in WRONG:
            if parameter.kind == parameter.VAR_POSITIONAL:
                yield [*required.values(), value], {}
            elif parameter.kind != parameter.VAR_KEYWORD:
                yield [], required | {parameter.name: value}


def escapes(method, sound):
    found = {}
    for values, named in calls(method, sound):
        try:
            if inspect.isgenerator(result := method(*values, **named)):
                list(result)
            elif inspect.iscoroutine(result):
                asyncio.run(result)
            elif isinstance(result, Future):
                result.result()
        except lorelog.Error as error:
            assert error.message.encode() and error.code != "damaged"
        except Exception as failure:
            found[f"{method.__name__}: {type(failure).__name__} {failure}"[:110]] = ascii(values or named)[-90:]
    return found


@pytest.mark.parametrize("name", ["store", "session", *FACADES])
def test_a_wrong_value_works_or_is_refused(store, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sound = fill(store)
    owner = store if name == "store" else store.session("s1") if name == "session" else getattr(store, name)
    found = {}
    for method_name, method in inspect.getmembers(owner, inspect.ismethod):
        if not method_name.startswith("_") and method_name not in ("commit", "fail_open"):
            found |= escapes(method, sound)
    assert not found, "\n".join(f"{what} <- {given}" for what, given in found.items())
    assert store.verify().ok


def test_a_wrong_value_to_open_or_for_a_session_or_message_works_or_is_refused(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def use(path="store", clock=lambda: 1, timeout=1):
        with lorelog.open(path, clock=clock, timeout=timeout) as opened:
            opened.memory.add("One.")

    def converse(source="", kind="human", review_id="", staged=False):
        session = store.session("s1", source=source, kind=kind, review_id=review_id, staged=staged)
        session.call("memory", {"action": "add", "content": f"Heard from {review_id!a} today."})
        session.end_turn([Message("user", "hi")])

    def record(role="user", text="hi", time=None, tool=None, id=None):
        store.transcripts.record("s2", [Message(role, text, time, tool, id)])

    def operate(action="add", content="Hi there.", old_text="", target=None):
        store.memory.batch([lorelog.Operation(action, content, old_text, target)])

    found = {}
    for method in (use, converse, record, operate, lorelog.error_signature):
        found |= escapes(method, {})
    assert not found, "\n".join(f"{what} <- {given}" for what, given in found.items())
    assert store.verify().ok


def test_undoing_a_write_that_did_nothing_does_nothing(store):
    first, duplicate = store.memory.add("One."), store.memory.add("One.")
    assert store.undo(duplicate) is None and len(store.memory.entries()) == 1
    with refused("bad-argument"):
        store.undo(duplicate, session="s1")
    assert store.undo(duplicate, first) and not store.memory.entries()


def test_a_session_in_a_folder_that_cannot_exist_has_its_memory(store):
    store.memory.add("Builds use pnpm.")
    assert "pnpm" in store.session("s1", cwd="a\0b").system_prompt()


def test_a_project_may_be_a_path(store, tmp_path):
    (tmp_path / "shop/.git").mkdir(parents=True)
    store.lessons.add("Ship", "Forgot", "Run make.", keywords="release", project=tmp_path / "shop")
    assert "Run make." in store.session("s1", tmp_path / "shop").context("release")
    assert store.session("s2").context("release") == ""


def test_a_refusal_names_the_argument(store):
    with refused("bad-argument") as caught:
        store.memory.add(None)
    assert caught.value.message == "`text` must be text, not NoneType."
