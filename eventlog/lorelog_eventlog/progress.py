"""Lets a caller follow passes over a whole log, however deep inside other work they happen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[int, int, str], object]  # the amount done, the total, and what is being done

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(done: int, total: int, stage: str) -> None:
    if watcher := _watcher.get():
        watcher(done, total, stage)
