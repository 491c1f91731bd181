"""The commands that go through a whole store, against only reading its events."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import corpus
import lorelog
from lorelog.store import writer_of
from stores import new_and_large
from timing import Row, Size, ms, seconds


def rows(size: Size) -> Iterable[Row]:
    with tempfile.TemporaryDirectory() as scratch, lorelog.open(new_and_large(size)[1]) as store:

        def read() -> int:
            return sum(len(page) for log in (writer_of(store).events, store.transcripts.log) for page in log.pages())

        def verify() -> None:
            assert store.verify().ok

        def erase() -> None:
            assert store.erase(corpus.RARE_WORDS[0]).messages == corpus.RARE_COUNT

        works: dict[str, Callable[[], object]] = {
            "verify": verify,
            "rebuild": store.rebuild,
            "backup": lambda: store.backup(Path(scratch, "backup")),
            "export events": lambda: store.export_events(Path(scratch, "events.jsonl")),
            "erase": erase,
        }
        count, floor = read(), seconds(read)
        for name, work in works.items():
            time = seconds(work)
            yield Row(f"`{name}`", ms(time), f"reading {count:,} events, {ms(floor)}", time / floor)
