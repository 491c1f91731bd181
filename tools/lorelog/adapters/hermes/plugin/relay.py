"""The plugin's end of the wire that shared/wire.py describes. Nothing here waits without a limit."""

import itertools
import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from .link import log

Json = dict[str, Any]
CallBack = Callable[[Json], Json]

_STARTING = 20  # seconds that a child may take to say hello
_STEADY = 60  # a child that has lived this long was no part of a crash loop


class Child:
    """One process. Once it has failed, every request gives None."""

    def __init__(self, command: Sequence[str], on_failure: Callable[[str], None]) -> None:
        self._on_failure = on_failure
        self._ids = itertools.count(1)
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self._inboxes: dict[int, SimpleQueue[Json]] = {}
        self._failed = threading.Lock()  # taken once, by whoever notices first
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, creationflags=no_window
        )
        for work in (self._read, self._write):
            threading.Thread(target=work, name="lorelog-relay", daemon=True).start()

    @property
    def failed(self) -> bool:
        return self._failed.locked()

    def ask(self, method: str, params: Json, patience: float, call_back: CallBack | None = None) -> Any:
        """`call_back` runs in the asking thread, where Hermes keeps its context, and the child's time stands still."""
        number = next(self._ids)
        inbox = self._inboxes[number] = SimpleQueue()
        message = {"id": number, "method": method, "params": params}
        try:
            while not self.failed:
                self._outbox.put(json.dumps(message, default=str).encode() + b"\n")
                reply = inbox.get(timeout=patience)
                if not (call_back and "callback" in reply):
                    return reply.get("result")
                message = {"id": number, "answer": call_back(reply["callback"])}
        except Empty:
            self.fail(f"hung on {method}")
        except (KeyboardInterrupt, SystemExit):  # left waiting for an answer, it could keep the store's lock
            self.fail("was interrupted")
            raise
        finally:
            del self._inboxes[number]
        return None

    def fail(self, how: str) -> None:
        if not self._failed.acquire(blocking=False):
            return
        self._process.kill()
        self._outbox.put(b"")
        with self._errors as errors:
            errors.seek(max(0, errors.seek(0, 2) - 500))
            log.warning("The Python child %s. %s", how, errors.read().decode(errors="replace"))
        self._on_failure(f"The Python child {how}.")
        for inbox in list(self._inboxes.values()):
            inbox.put({})

    def _write(self) -> None:
        """In a thread of its own, since a child that has stopped reading would block the writer."""
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            for line in iter(self._outbox.get, b""):
                pipe.write(line)
                pipe.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            for line in pipe:
                with suppress(ValueError, LookupError, TypeError):
                    reply = json.loads(line)
                    self._inboxes[reply["id"]].put(reply)
        self.fail(f"ended ({self._process.wait()})")


class Relay:
    """Keeps a child running. One that fails again and again is restarted ever more slowly, and nothing waits for it."""

    def __init__(self, command: Sequence[str]) -> None:
        self.hello: Json = {}
        self._command = command
        self._starting = threading.Lock()
        self._child: Child | None = None
        self._settled = threading.Event()  # the latest start has ended, well or not
        self._born = self._not_before = 0.0
        self._strikes = 0
        self._mishaps: list[str] = []
        self._settled.set()

    def ask(self, method: str, params: Json, patience: float, call_back: CallBack | None = None) -> Any:
        child = self.ready(patience)
        return child.ask(method, params, patience, call_back) if child else None

    def ready(self, patience: float) -> Child | None:
        with self._starting:
            if self._settled.is_set() and not self._alive() and time.monotonic() >= self._not_before:
                self._settled.clear()
                self._born = time.monotonic()
                threading.Thread(target=self._start, name="lorelog-relay", daemon=True).start()
        if self._strikes < 2:  # a slow start is waited for once, not once for each request
            self._settled.wait(max(0, self._born + patience - time.monotonic()))
        return self._alive()

    def _alive(self) -> Child | None:
        return self._child if self._child and not self._child.failed else None

    def _start(self) -> None:
        try:
            child = Child(self._command, self._on_failure)
            if hello := child.ask("hello", {"mishaps": self._mishaps}, _STARTING):
                self.hello, self._mishaps, self._child = hello, [], child
            else:
                child.fail("gave no hello")
        except OSError as failure:
            log.warning("The Python child could not start: %s", failure)
            self._on_failure(f"The Python child could not start ({failure.strerror}).")
        finally:
            self._settled.set()

    def _on_failure(self, mishap: str) -> None:
        now = time.monotonic()
        self._strikes = (self._strikes if now - self._born < _STEADY else 0) + (1 if self._settled.is_set() else 2)
        self._not_before = 0 if self._strikes < 2 else now + min(2 ** min(self._strikes, 10) / 2, _STEADY)
        self._mishaps = [*self._mishaps[-9:], mishap]
