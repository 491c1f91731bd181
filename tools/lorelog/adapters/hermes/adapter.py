"""What each of the plugin's requests does. All that matters is in the store, so the child can be replaced."""

from collections.abc import Callable
from pathlib import Path

import lorelog
from lorelog.adapters.hermes import calls, compaction, slash, turns
from lorelog.adapters.hermes.host import Host, Turn
from lorelog.adapters.shared.child import hello
from lorelog.adapters.shared.wire import CallBack, Json
from lorelog.fail_open import fail_open
from lorelog.store import Store

# Seconds to wait for another writer. Each step of a turn waits for what is hurried.
_HURRIED, _PATIENT = 0.5, 2
_PATIENTLY = ("tool", "slash", "compact", "handshake")


def _hello(host: Host, **params: object) -> Json:
    return hello(host.session, params, calls.TOOLS)


def _handshake(host: Host) -> str:
    host.store.proposals.pending()
    return str(host.store.home)


_HANDLERS: dict[str, Callable[..., object]] = {
    "hello": _hello,
    "handshake": _handshake,
    "begin": turns.begin,
    "request": turns.request,
    "end": turns.end,
    "offered": calls.offered,
    "before_tool": calls.before,
    "tool": calls.answer,
    "after_tool": calls.after,
    "slash": slash.answer,
    "compaction": compaction.settings,
    "compact": compaction.compact,
}


class Adapter:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._stores: dict[float, Store] = {}

    def answer(self, method: str, params: Json, call_back: CallBack) -> object:
        """None, after any failure, has Hermes carry on without lorelog."""
        with fail_open(self._home, f"hermes {method}"):
            timeout = _PATIENT if method in _PATIENTLY else _HURRIED
            if timeout not in self._stores:
                self._stores.setdefault(timeout, lorelog.open(self._home, timeout=timeout))
            host = Host(self._stores[timeout], Turn(**params.pop("turn", {})), call_back)
            return _HANDLERS[method](host, **params)
        return None
