"""Asks the child of the profile in use. One process can serve several profiles, so each request looks again."""

import os
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

from hermes_constants import get_hermes_home

from . import private
from .link import command_of, log
from .relay import Json, Relay
from .services import SERVICES

# Seconds that the child may take. Hermes blocks a tool if the guard's hook takes 30.
PATIENCE = {"before_tool": 5, "after_tool": 5, "tool": 30, "slash": 30, "compact": 60}
USUAL_PATIENCE = 10

_relays: dict[object, Relay] = {}
_lock = threading.Lock()


def relay() -> Relay | None:
    """None if the profile is not attached."""
    if (command := command_of(str(get_hermes_home()))) is None:
        return None
    with _lock:
        key = command, os.getpid()  # a fork must not read its parent's answers
        return _relays.get(key) or _relays.setdefault(key, Relay(command))


@lru_cache(maxsize=1024)
def about_turn(turn_id: str) -> Json:
    """What only the turn's first hook is told."""
    return {"platform": ""}


def ask(
    method: str,
    session_id: str | None = "",
    turn_id: str | None = "",
    services: Mapping[str, Callable[..., object]] = SERVICES,
    **params: object,
) -> Any:
    """The child's answer, or None after any failure."""
    try:
        if (child := relay()) is None:
            return None
        turn = {"session": session_id or "", "id": turn_id or "", "review": bool(private.is_review()), "cwd": _cwd()}
        turn |= {"home": str(get_hermes_home())} | about_turn(turn_id or "")
        patience = PATIENCE.get(method, USUAL_PATIENCE)
        return child.ask(method, {"turn": turn, **params}, patience, partial(_serve, services))
    except Exception:
        log.warning("lorelog's %s failed.", method, exc_info=True)
        return None


def _serve(services: Mapping[str, Callable[..., object]], question: Json) -> Json:
    try:
        return {"value": services[question["service"]](*question["args"])}
    except Exception as failure:
        return {"error": f"{type(failure).__name__}: {failure}"}


def _cwd() -> str | None:
    try:
        return str(private.cwd())
    except OSError:  # the agent has deleted it
        return None
