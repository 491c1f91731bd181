"""Answers that take as long as the store is large. They are worked out beside the page, which never waits long."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

import attrs

from lorelog.panel.visit import Visit
from lorelog.store import Store, writer_of
from lorelog.writer import Writer

T = TypeVar("T")

PATIENCE = 0.5  # seconds for which a page waits
_STALE = 60  # seconds after which an outdated answer is no longer shown meanwhile
_REST = 3  # a slow question takes at most one part in so many of the time
_KEPT = 16  # questions


@attrs.frozen
class Answer(Generic[T]):
    value: T | None  # None until there is one
    as_of: datetime | None = None  # if the store has changed since


def answer(visit: Visit, question: Callable[..., T], *arguments: Hashable) -> Answer[T]:
    """What `question(store, *arguments)` gives. A page without the present answer is redrawn at the next poll."""
    hour = writer_of(visit.store).clock() // 3_600_000  # things expire, though nothing is written
    found: Answer[T] = writer_of(visit.store).resource(_Answers).get(question, arguments, (visit.pulse, hour))
    if found.value is None or found.as_of:
        visit.pulse = ""
    return found


@attrs.define
class _Run:
    version: object
    earlier: "_Run | None"  # shown until this one is done
    result: Future[Any] = attrs.Factory(Future)
    began: datetime = attrs.Factory(lambda: datetime.now(UTC))
    seconds: float = 0
    asked: float = attrs.Factory(time.monotonic)

    @property
    def has_rested(self) -> bool:
        """Beside a working agent, a slow count would otherwise start again as soon as it ends."""
        age = (datetime.now(UTC) - self.began).total_seconds()
        return self.result.done() and (self.seconds <= PATIENCE or abs(age) > _REST * self.seconds)


class _Answers:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._lock = writer, threading.Lock()
        self._runs: dict[Hashable, _Run] = {}  # the least recently asked first

    def close(self) -> None:
        self._runs = {}

    def get(self, question: Callable[..., Any], arguments: tuple[Hashable, ...], version: object) -> Answer[Any]:
        with self._lock:
            run = self._runs.pop((question, arguments), None)
            if run and run.result.done() and run.result.exception():
                run = None
            if not run or (run.version != version and run.has_rested):
                run = _Run(version, run if run and time.monotonic() - run.asked < _STALE else None)
                threading.Thread(target=self._work, args=(run, question, arguments), daemon=True).start()
            run.asked, earlier = time.monotonic(), run.earlier
            self._runs = dict([*self._runs.items(), ((question, arguments), run)][-_KEPT:])
        wait([run.result], 0 if earlier and earlier.seconds > PATIENCE else PATIENCE)
        if not (shown := run if run.result.done() else earlier):
            return Answer(None)
        return Answer(shown.result.result(), None if shown.version == version else shown.began)

    def _work(self, run: _Run, question: Callable[..., Any], arguments: tuple[Hashable, ...]) -> None:
        """On connections of its own, since threads take turns with one."""
        start, writer = time.monotonic(), self._writer
        try:
            with Store(Writer(writer.home, writer.clock, writer.timeout)) as store:
                value = question(store, *arguments)
        except Exception as failure:
            run.result.set_exception(failure)
        else:
            run.seconds = time.monotonic() - start
            run.result.set_result(value)
        run.earlier = None
