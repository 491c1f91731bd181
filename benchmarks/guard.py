"""`before_tool` and `context` against our own memory write, in a store with a long history of errors."""

import itertools
import random
import tempfile
from collections.abc import Iterable
from pathlib import Path

import lorelog
from lorelog.store import writer_of
from lorelog_eventlog.envelope import new_id
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.lessons import Lesson
from stores import fill_errors, sentence
from timing import Row, Size, medians, ms, worst

_TOOLS = "docker git npm cargo pytest make postgres redis nginx terraform helm gradle webpack celery kafka ansible"
_THINGS = "cache lockfile branch schema image volume token port index queue bundle secret migration fixture manifest"
_ACTS = "rebuild publish deploy restart upgrade rotate restore rename"


def rows(size: Size) -> Iterable[Row]:
    return measure(100_000 if size == "full" else 10_000, 100, 400, 500 if size == "full" else 100)


def measure(errors: int, rules: int, lessons: int, rounds: int) -> Iterable[Row]:
    with tempfile.TemporaryDirectory() as scratch, lorelog.open(Path(scratch)) as store:
        _fill(store, errors, rules, lessons)
        session, numbers, chance = store.session("now"), itertools.count(), random.Random(1)

        def request() -> str:
            return f"Could you {_topic(chance)} for the billing service, and tell me when it is done?"

        def stop() -> None:
            assert store.session(f"new {next(numbers)}").before_tool("bash", _command(chance.randrange(rules)))

        def advise() -> None:
            assert store.session(f"new {next(numbers)}").context(request())

        assert session.before_tool("bash", _command(0))
        works = {
            "a call that no rule matches": lambda: session.before_tool("bash", _command(rules + next(numbers))),
            "the retry after a warning": lambda: session.before_tool("bash", _command(0)),
            "a stop": stop,
            "a later request": lambda: session.context(request()),
            "a first request": advise,
        }
        write, *times = medians(
            lambda: store.memory.replace("The counter", f"The counter stands at {next(numbers)}."),
            *works.values(),
            rounds=rounds,
        )
    timed = list(zip(works, times, strict=True))
    for work, cases, most in (
        (f"`before_tool`, {rules} rules", timed[:3], 0.2),
        (f"`context`, {lessons} lessons", timed[3:], 1),
    ):
        against = f"a memory write, {ms(write)}"
        yield worst(work, [Row(case, ms(time), against, time / write, at_most=most) for case, time in cases])


def _command(number: int) -> dict[str, str]:
    return {"command": f"make target-{number}", "description": "Build it"}


def _topic(chance: random.Random) -> str:
    return "{} the {} {}".format(*(chance.choice(words.split()) for words in (_ACTS, _TOOLS, _THINGS)))


def _fill(store: lorelog.Store, errors: int, rules: int, lessons: int) -> None:
    chance = random.Random(0)
    store.home.joinpath("config.toml").write_text(f"[rules]\nmax_rules = {min(rules, 100)}\n")
    fill_errors(store, errors)
    made = []
    for number in range(lessons):
        topic = _topic(chance)
        lesson = Lesson(
            id=new_id(),
            title=f"Take care when you {topic} ({number})",
            mistake=f"Tried to {topic} while it was in use. {sentence(number)}",
            prevention=f"Before you {topic}, always {_topic(chance)} and read the output.",
            keywords=", ".join(topic.split()[2:]),
        )
        made.append(NewEvent("lesson.added", lesson))
    writer_of(store).commit(lambda *_: made)
    for number in [number for number in range(rules) for _ in range(3)]:
        store.session("earlier").after_tool("bash", _command(number), "make: *** No rule to make target.  Stop.")
    assert len(store.rules.list()) == min(rules, 100)
    for text in (*map(sentence, range(20)), "The counter stands at 0."):
        store.memory.add(text)
