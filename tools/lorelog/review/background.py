"""A review on a thread of its own, since its lock belongs to a thread. An async model still runs on its event loop."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar, cast

from lorelog.core import workers
from lorelog.fail_open import record_failure
from lorelog.review.model import AsyncModel, Model, Request

T = TypeVar("T")

_POLL = 0.1  # seconds


class Background(Generic[T]):
    _turn: threading.Lock  # held except while the model answers

    def __init__(self, home: Path, work: "Callable[[Background[T]], T]") -> None:
        self.outcome: Future[T] = Future()
        self.outcome.set_running_or_notify_cancel()
        self._home, self._work = home, work
        self._is_abandoned = False
        self._loop: asyncio.AbstractEventLoop | None = None
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()
        # Starting a thread waits for it, which an event loop must not. It is no daemon, so a script's exit waits too.
        thread = threading.Thread(None, workers.settle, "lorelog review", (self.outcome, self._run), daemon=False)
        if self._loop:
            workers.submit(home, thread.start).add_done_callback(self._pass_on_failure)
        else:
            thread.start()

    async def wait(self) -> T:
        try:
            return await asyncio.wrap_future(self.outcome)
        finally:
            self._is_abandoned = True

    def blocking(self, model: Model | AsyncModel) -> Model:
        """The model as the review's thread can call it."""

        def ask(request: Request) -> str:
            if self._is_abandoned:
                raise asyncio.CancelledError
            self._turn.release()
            try:
                answer = model(request)
                if self._loop and inspect.isawaitable(answer):
                    return self._await(self._loop, answer, request.timeout)
                return cast(str, answer)
            finally:
                self._turn = workers.take_turn()

        return ask

    def _await(self, loop: asyncio.AbstractEventLoop, answer: Awaitable[str], timeout: float) -> str:
        """Giving up raises what a review does not count as the model's failure, so the turn stays queued."""
        if loop.is_running():
            pending = asyncio.run_coroutine_threadsafe(asyncio.wait_for(answer, timeout), loop)
            while not pending.done() and loop.is_running() and not self._is_abandoned:
                wait([pending], _POLL)
            if not pending.cancel():
                return pending.result()
        elif inspect.iscoroutine(answer):
            answer.close()
        raise asyncio.CancelledError

    def _run(self) -> T:
        self._turn = workers.take_turn()
        try:
            return self._work(self)
        except Exception as failure:
            record_failure(self._home, "background review", failure)  # nobody may ever look at the outcome
            raise
        finally:
            self._turn.release()

    def _pass_on_failure(self, start: "Future[None]") -> None:
        if failure := start.exception():
            self.outcome.set_exception(failure)
