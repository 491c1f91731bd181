"""Each call that a harness makes in a turn, in Python, on a new store and on a very large one."""

import itertools
from collections.abc import Callable, Iterable
from functools import partial

import lorelog
from lorelog import Message
from stores import new_and_large, sentence
from timing import Row, Size, medians, ms, worst

_numbers = itertools.count()


def rows(size: Size) -> Iterable[Row]:
    small, large = new_and_large(size)
    with lorelog.open(small) as new, lorelog.open(large) as old:
        for store in (new, old):
            store.memory.add("The counter stands at nothing.", "user")
        yield worst("{} Python calls of a turn", (_row(name, work, new, old, 2) for name, work in _WORKS.items()))
        for name, work in _BACKGROUND.items():
            yield _row(name, work, new, old, 3)


def _row(name: str, work: Callable[[lorelog.Store], object], new: lorelog.Store, old: lorelog.Store, most: int) -> Row:
    first, second = medians(partial(work, new), partial(work, old), rounds=31)
    return Row(name, ms(second), f"new store, {ms(first)}", second / first, at_most=most)


def _end_turn(store: lorelog.Store, review: bool = False) -> None:
    steps = [Message("tool", sentence(next(_numbers)) * 10, tool="bash") for _ in range(4)]
    turn = [Message("user", "Fix the build"), *steps, Message("assistant", "Done.")]
    assert store.session("long").end_turn(turn, review=review) == review


def _review(store: lorelog.Store) -> None:
    _end_turn(store, review=True)
    store.reviews.run(lambda _: '{"memory": [], "skill": null, "reason": "nothing new"}')
    assert not store.reviews.due()


def _remember(store: lorelog.Store) -> None:
    edit = {"action": "replace", "target": "user", "old_text": "counter", "content": f"The counter: {next(_numbers)}."}
    assert store.session("long").call("memory", edit)["ok"] and store.session("long").learning_record()


_WORKS: dict[str, Callable[[lorelog.Store], object]] = {
    "`system_prompt`, new session": lambda store: store.session(f"new {next(_numbers)}").system_prompt(),
    "`system_prompt` again": lambda store: store.session("long").system_prompt(),
    "`context`": lambda store: store.session("long").context(sentence(next(_numbers))),
    "`before_tool`": lambda store: store.session("long").before_tool("bash", {"command": f"ls {next(_numbers)}"}),
    "`after_tool`, worked": lambda store: store.session("long").after_tool("bash", {"command": "ls"}),
    "`after_tool`, failed": lambda s: s.session("long").after_tool("bash", {"command": f"x{next(_numbers)}"}, "No."),
    "the `memory` tool, then `learning_record`": _remember,
    "`end_turn`": _end_turn,
}
_BACKGROUND: dict[str, Callable[[lorelog.Store], object]] = {
    "a review, without the model": _review,
    "Hermes's `refresh` each turn": lambda store: store.refresh(),
}
