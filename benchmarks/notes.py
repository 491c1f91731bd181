"""Searching and adding notes beside mem0, and how `context` and adding grow with the number of notes.

Words follow Zipf's law, as in a language, so every query has terms that a large share of the notes hold.
"""

import json
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate, count, product
from pathlib import Path
from statistics import median

import lorelog
from lorelog.store import writer_of
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.notes import Note
from timing import Line, Row, Size, medians, ms, seconds, series

_SYLLABLES = [consonant + vowel for consonant in "bdfgh" for vowel in "aou"]
_WORDS = ["".join(parts) + "k" for parts in product(_SYLLABLES, repeat=4)]
_ZIPF = list(accumulate(1 / (rank + 10) for rank in range(len(_WORDS))))


def rows(size: Size, mem0: Path) -> Iterable[Row | Line]:
    chance = random.Random(1)

    def fact() -> str:
        return "The {} of {} is {} {} when {} and {} have a {} {} {}.".format(
            *chance.choices(_WORDS, cum_weights=_ZIPF, k=9)
        )

    def question(facts: list[str]) -> str:
        return "What about {} {} {} {}?".format(
            *chance.sample([w for w in chance.choice(facts).split() if len(w) > 8], 4)
        )

    facts = [fact() for _ in range(100_000 if size == "full" else 10_000)]
    some = facts[: 2500 if size == "full" else 500]
    with _filled(some) as store, _mem0(mem0) as peer:
        for text in some:
            peer("add", text)
        asked = [question(some) for _ in range(60)]
        ours, theirs = _in_turn(lambda text: store.notes.search(text, 5), lambda text: peer("search", text), asked)
        yield Row(f"search {len(some):,} notes", ms(ours), f"mem0, {ms(theirs)}", theirs / ours, "x as fast", 20)
        ours, theirs = _in_turn(store.notes.add, lambda text: peer("add", text), [fact() for _ in range(200)])
        yield Row("add a note, durably", ms(ours), f"mem0, {ms(theirs)}", theirs / ours, "x as fast", 1)

    sessions = map(str, count())
    with _filled(facts) as large, _filled(facts[:1000]) as small:

        def context(store: lorelog.Store) -> None:
            assert store.session(next(sessions)).context(question(facts[:1000]))

        each = []
        for work, run in (("`context`", context), ("add a note", lambda store: store.notes.add(fact()))):
            many, few = medians(lambda run=run: run(large), lambda run=run: run(small), rounds=200)
            each.append(Row(work, ms(many), f"with 1,000, {ms(few)}", many / few, at_most=3))
    yield series(f"with {len(facts):,} notes: `context`, adding one", each)


def _in_turn(ours: Callable[[str], object], theirs: Callable[[str], float], texts: list[str]) -> list[float]:
    samples = [(seconds(lambda text=text: ours(text)), theirs(text)) for text in texts]
    return [median(column) for column in zip(*samples, strict=True)]


@contextmanager
def _filled(facts: list[str]) -> Iterator[lorelog.Store]:
    with tempfile.TemporaryDirectory() as folder, lorelog.open(folder) as store:
        for start in range(0, len(facts), 1000):
            batch = facts[start : start + 1000]
            writer_of(store).commit(
                lambda _, c, batch=batch: [NewEvent("note.added", Note(id=c.new_id(), text=t)) for t in batch]
            )
        yield store


@contextmanager
def _mem0(environment: Path) -> Iterator[Callable[[str, str], float]]:
    with tempfile.TemporaryDirectory() as folder:
        command = [environment / "bin/python", Path(__file__).with_name("mem0_peer.py"), folder]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={"HOME": folder}
        ) as peer:

            def call(verb: str, text: str) -> float:
                print(json.dumps([verb, text]), file=peer.stdin, flush=True)
                return float(peer.stdout.readline())

            yield call
