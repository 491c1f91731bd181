"""Makes `os.fork` safe: it waits until no other thread is using a store, and closes every connection first.

A child inherits SQLite's record of its file locks but not the locks. With one connection carried over, even a new one
would write unprotected, to a journal that the parent may delete.
"""

import os
import threading
import time
from typing import Protocol
from weakref import WeakSet

PATIENCE = 30.0  # seconds that a fork waits for other threads
_TRY = 0.05


class Watched(Protocol):
    def close_if_idle(self) -> None: ...

    def abandon(self) -> None: ...


_registry = threading.RLock()
_locks: "WeakSet[threading.RLock]" = WeakSet()
_databases: "WeakSet[Watched]" = WeakSet()
_held: list[threading.RLock] = []  # by the thread that is forking, which also holds _registry


def lock() -> threading.RLock:
    """A lock that no other thread holds in the child of a fork."""
    made = threading.RLock()
    with _registry:
        _locks.add(made)
    return made


def watch(database: Watched) -> None:
    with _registry:
        _databases.add(database)


def _before() -> None:
    _take_all()
    for database in _databases:
        database.close_if_idle()


def _take_all() -> None:
    """Threads nest these locks in several orders, so on meeting a busy one let go of the rest and start with that."""
    deadline = time.monotonic() + PATIENCE
    busy: threading.RLock | None = None
    while True:
        first = [busy] if busy and busy.acquire(timeout=max(0, deadline - time.monotonic())) else []
        _registry.acquire()
        _held[:], busy = first, None
        for wanted in list(_locks):
            if wanted.acquire(timeout=_TRY):
                _held.append(wanted)
            elif time.monotonic() < deadline:
                busy = wanted
                break
        if not busy:
            return
        _release()


def _release() -> None:
    while _held:
        _held.pop().release()
    _registry.release()


def _in_child() -> None:
    for database in _databases:
        database.abandon()
    for stuck in set(_locks).difference(_held):
        stuck._at_fork_reinit()  # type: ignore[attr-defined]  # as `logging` frees its own
    _release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_release, after_in_child=_in_child)
