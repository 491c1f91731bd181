"""The few threads on which async callers' work is done. Each store takes its calls in order, on one at a time."""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

_THREADS = 8
_STUCK = 0.1  # seconds


async def off_loop(home: Path, work: Callable[[], T]) -> T:
    """The work is done even if the caller is cancelled meanwhile, so that a turn's end is never lost."""
    return await asyncio.wrap_future(submit(home, work))


def submit(home: Path, work: Callable[[], T]) -> "Future[T]":
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    _workers(os.getpid()).add(home, lambda: settle(future, work))
    return future


def settle(future: "Future[T]", work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except BaseException as failure:
        future.set_exception(failure)


def take_turn() -> threading.Lock:
    """Wait until no other thread is working for an async caller. Release the result when done.

    An event loop competes for the interpreter with each thread that runs, so they run one at a time.
    """
    return _workers(os.getpid()).take_turn()


class _Workers:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_THREADS, "lorelog")
        self._lock = threading.Lock()
        self._queues: dict[Path, deque[Callable[[], Any]]] = {}  # of the stores that have work under way
        self._turn, self._taken = threading.Lock(), time.monotonic()

    def take_turn(self) -> threading.Lock:
        while not (turn := self._turn).acquire(timeout=_STUCK):
            with self._lock:
                if time.monotonic() - self._taken > _STUCK:  # its holder may be waiting for a locked store
                    self._turn, self._taken = threading.Lock(), time.monotonic()
        self._taken = time.monotonic()
        return turn

    def add(self, home: Path, job: Callable[[], Any]) -> None:
        with self._lock:
            if home in self._queues:
                self._queues[home].append(job)
            else:
                self._pool.submit(self._serve, home)
                self._queues[home] = deque([job])

    def _serve(self, home: Path) -> None:
        """After each job the store goes to the back of the line, unless the process is exiting."""
        while True:
            with self._lock:
                job = self._queues[home].popleft()
            turn = self.take_turn()
            job()  # which never raises
            turn.release()
            with self._lock:
                if not self._queues[home]:
                    del self._queues[home]
                    return
            with suppress(RuntimeError):
                self._pool.submit(self._serve, home)
                return


@cache
def _workers(_process: int) -> _Workers:
    """A forked child has none of its parent's threads."""
    return _Workers()
