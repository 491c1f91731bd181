"""The log: a durable write, bulk append, replay, and commands as history grows."""

import itertools
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event

import lorelog
from lorelog_eventlog.envelope import Stamp, new_id
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.log import Log
from stores import fill_changes, sentence
from timing import Row, Size, medians, ms, rate, worst

ENTRIES = 20  # about 1,400 characters


def rows(size: Size) -> Iterable[Row]:
    count = 100_000 if size == "full" else 10_000
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        yield from _write(scratch, 500 if size == "full" else 100)
        long, short = (fill_changes(scratch / f"history{changes}", changes) for changes in (count, 1000))
        yield from _bulk(scratch, long, count)
        yield worst(f"open and run one of {{}} commands, at {count:,} changes", _growth(long, short))


def _replacing(replace: Callable[[str, str], object]) -> Callable[[], object]:
    numbers = itertools.count(1)
    return lambda: replace("The counter", f"The counter stands at {next(numbers)}.")


def _write(scratch: Path, rounds: int) -> Iterable[Row]:
    os.environ["HERMES_HOME"] = str(scratch / "hermes")
    from tools.memory_tool import MemoryStore

    hermes, store, repository = MemoryStore(), lorelog.open(scratch / "write"), scratch / "git"
    texts = [*map(sentence, range(ENTRIES)), "The counter stands at 0."]
    for text in texts:
        store.memory.add(text)
        assert hermes.add("memory", text)["success"]

    def git(*words: str) -> None:
        identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
        subprocess.run(["git", "-C", repository, *identity, *words], check=True, capture_output=True)

    def commit(_: str, text: str) -> None:
        (repository / "MEMORY.md").write_text("\n§\n".join([*texts[:-1], text]))
        git("-c", "core.fsync=committed", "commit", "--quiet", "--message", "replace", "MEMORY.md")

    repository.mkdir()
    (repository / "MEMORY.md").touch()
    git("init")
    git("add", "MEMORY.md")
    ours = _replacing(store.memory.replace)
    write, theirs = medians(ours, _replacing(lambda old, new: hermes.replace("memory", old, new)), rounds=rounds)
    assert hermes.memory_entries == [entry.text for entry in store.memory.entries()]
    note = "three syncs to its one"
    yield Row("durable memory write, time", ms(write), f"Hermes, {ms(theirs)}", write / theirs, at_most=2, note=note)
    write, theirs = medians(ours, _replacing(commit), rounds=rounds // 5)
    yield Row("durable memory write, speed", ms(write), f"git commit, {ms(theirs)}", theirs / write, at_least=5)


class Memory(Aggregate):
    def __init__(self) -> None:
        self.entries: dict[str, str] = {}

    @event("Written")
    def write(self, entry: str, text: str) -> None:
        self.entries[entry] = text


def _bulk(scratch: Path, history: Path, count: int) -> Iterable[Row]:
    """Every tenth event makes an entry and the others reword one. Both sides make their events, then store them."""
    ids = [new_id() for _ in range(count // 10)]
    writes = [(ids[number % len(ids)], sentence(number)) for number in range(count)]
    kinds = ["memory.added"] * len(ids) + ["memory.replaced"] * (count - len(ids))
    logs, applications, memories = [], [], []

    def append() -> None:
        logs.append(Log(scratch / f"bulk{len(logs)}.db"))
        entries = (Entry(id=entry, target="memory", text=text) for entry, text in writes)
        logs[-1].append(Stamp(new_id(), 0, "import"), list(map(NewEvent, kinds, entries)))

    def save() -> None:
        path = scratch / f"peer{len(applications)}.db"
        applications.append(Application({"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": str(path)}))
        memories.append(Memory())
        for write in writes:
            memories[-1].write(*write)
        applications[-1].save(memories[-1])

    def row(work: str, ours: float, theirs: float, at_least: int, note: str) -> Row:
        against = f"eventsourcing, {rate(count, theirs)}"
        return Row(work, rate(count, ours), against, theirs / ours, at_least=at_least, note=note)

    yield row("append events", *medians(append, save, rounds=3), 2, "the log alone, without its tables")
    with lorelog.open(history) as store:
        replay = partial(applications[0].repository.get, memories[0].id)
        yield row("`rebuild`", *medians(store.rebuild, replay, rounds=3), 1, "the peer checks and stores nothing")


def _growth(*homes: Path) -> Iterable[Row]:
    numbers = itertools.count()

    def opened(home: Path, work: Callable[[lorelog.Store], object]) -> Callable[[], None]:
        def run() -> None:
            with lorelog.open(home) as store:
                work(store)

        return run

    works: dict[str, Callable[[lorelog.Store], object]] = {
        "write": lambda store: store.memory.replace(store.memory.entries()[0].id, f"Reworded {next(numbers)} times."),
        "undo": lambda store: store.undo(next(store.log())),
        "blame": lambda store: store.blame(),
        "read the past": lambda store: store.at("2020-01-01T00:05Z").memory.entries(),
        "`log --until`": lambda store: list(itertools.islice(store.log(until="2020-01-01T00:05Z"), 20)),
    }
    for name, work in works.items():
        large, small = medians(*(opened(home, work) for home in homes), rounds=30)
        yield Row(name, ms(large), f"at 1,000, {ms(small)}", large / small, at_most=2)
