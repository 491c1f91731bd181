"""The commands that go through a whole store, against only reading its events."""

from collections.abc import Iterable

import lorelog
from lorelog.store import writer_of
from stores import new_and_large
from timing import Row, Size, ms, seconds


def rows(size: Size) -> Iterable[Row]:
    with lorelog.open(new_and_large(size)[1]) as store:

        def read() -> int:
            return sum(len(page) for log in (writer_of(store).events, store.transcripts.log) for page in log.pages())

        def verify() -> None:
            assert store.verify().ok

        count = read()
        for name, work in (("verify", verify), ("rebuild", store.rebuild)):
            floor, time = seconds(read), seconds(work)
            yield Row(f"`{name}`", ms(time), f"reading its {count:,} events, {ms(floor)}", time / floor, at_most=8)
