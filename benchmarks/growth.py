"""What a store costs as it grows: many lessons, and a large support file under many edits."""

import tempfile
from collections.abc import Iterable
from functools import partial
from itertools import count
from pathlib import Path

import lorelog
from stores import sentence
from timing import Row, Size, medians, ms

_numbers = count()


def rows(size: Size) -> Iterable[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _lessons(Path(scratch), rounds=50 if size == "full" else 20)


def _add_lesson(store: lorelog.Store) -> None:
    number = next(_numbers)
    assert store.lessons.add(f"Lesson {number}", sentence(-number), sentence(number))


def _lessons(folder: Path, rounds: int) -> Iterable[Row]:
    with lorelog.open(folder / "few") as few, lorelog.open(folder / "many") as many:
        for store, lessons in ((few, 200), (many, 2000)):
            for _ in range(lessons):
                _add_lesson(store)
        for actor, work in (("user", "add a lesson"), ("review", "draft a lesson")):
            works = [partial(_add_lesson, store.acting(actor)) for store in (few, many)]
            small, large = medians(*works, rounds=rounds)
            yield Row(f"{work}, with 2,000", ms(large), f"with 200, {ms(small)}", large / small, at_most=1.25)
