"""Many stores through one real PostgreSQL hub, and the cost of a sync that finds nothing new."""

import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import lorelog
import postgres
from timing import Row, Size, medians, ms, rate, seconds

WRITES = 3  # by each of the many stores


def rows(size: Size) -> Iterable[Row]:
    many, long = (50, 100_000) if size == "full" else (10, 10_000)
    with postgres.running() as server, tempfile.TemporaryDirectory() as folder, ExitStack() as stack:

        def new_store(name: object) -> lorelog.Store:
            return stack.enter_context(lorelog.open(Path(folder, str(name))))

        yield _crowd([new_store(n) for n in range(many)], server.new_database())
        urls = server.new_database(), server.new_database()
        small, large = _with_history(new_store("small"), 1000), _with_history(new_store("large"), long)
        small.sync(urls[0])
        sending = seconds(partial(large.sync, urls[1]))
        receiving = seconds(partial(new_store("empty").sync, urls[1]))
        yield Row(
            f"first sync of {long:,} events: receive and merge",
            rate(long, receiving),
            f"send {rate(long, sending)}",
            receiving / sending,
        )
        short, lengthy = medians(partial(small.sync, urls[0]), partial(large.sync, urls[1]), rounds=31)
        work = f"sync with nothing new, at {long:,} events"
        yield Row(work, ms(lengthy), f"{ms(short)} at 1,000", lengthy / short, at_most=1.2)


def _crowd(stores: list[lorelog.Store], url: str) -> Row:
    """All write and sync at once, then all sync again."""

    def write_and_sync(number: int) -> None:
        for write in range(WRITES):
            stores[number].memory.add(f"Note {number}.{write}")
        stores[number].sync(url)

    def run() -> None:
        with ThreadPoolExecutor(len(stores)) as pool:
            list(pool.map(write_and_sync, range(len(stores))))
            list(pool.map(lambda store: store.sync(url), stores))

    duration = seconds(run)
    files = [(store.home / "memories/MEMORY.md").read_text(encoding="utf-8") for store in stores]
    agreeing = sum(file == files[0] and file.count("Note") == WRITES * len(stores) for file in files)
    return Row(
        f"{len(stores)} stores write {WRITES} entries each and sync twice, all at once",
        f"{ms(duration)} in all",
        "",
        agreeing,
        " stores agree",
        at_least=len(stores),
    )


def _with_history(store: lorelog.Store, events: int) -> lorelog.Store:
    """Ten entries, rewritten until the shared chain has this many events."""
    store.memory.batch([lorelog.Operation("add", f"Entry {n}.") for n in range(10)])
    ids = [entry.id for entry in store.memory.entries("memory")]
    for start in range(10, events, 90):
        steps = range(start, min(start + 90, events))
        store.memory.batch([lorelog.Operation("replace", f"Entry {n}.", ids[n % 10]) for n in steps])
    return store
