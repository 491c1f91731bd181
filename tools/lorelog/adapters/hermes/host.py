"""What the running Hermes is doing now. One process can serve several profiles, so every call asks again."""

import logging
import os
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import attrs
from agent.runtime_cwd import resolve_agent_cwd
from hermes_cli.config import cfg_get, load_config_readonly
from hermes_constants import get_hermes_home
from tools.skill_provenance import is_background_review

from lorelog import store as api
from lorelog.adapters.hermes import link
from lorelog.adapters.hermes.history import KINDS, follow
from lorelog.agent.session import Session
from lorelog_eventlog.error import Error

PATIENCE = 2  # seconds to wait for another writer; Hermes gives a hook no time limit


@attrs.define
class Turn:
    platform: str = ""
    memory_refusals: int = 0  # in a row


@lru_cache(maxsize=1024)
def turn(turn_id: str) -> Turn:
    return Turn()


def setting(*keys: str) -> Any:
    return cfg_get(load_config_readonly(), *keys)


def store() -> api.Store | None:
    """The store of the profile in use, or None if it has none."""
    home = get_hermes_home()
    try:
        status = os.stat(f"{home}/{link.LINK_FILE}")
    except OSError:
        return None
    return _linked(home, (status.st_mtime_ns, status.st_size, status.st_ino))


def session(session_id: str, turn_id: str = "", staged: bool = False) -> Session | None:
    """Hermes's review runs under its parent's session id, but as a turn of its own."""
    if (attached := store()) is None:
        return None
    review_id = sha256(turn_id.encode(errors="replace")).hexdigest()[:16] if is_background_review() else ""
    kind = KINDS.get(turn(turn_id).platform, "human")
    return attached.session(
        session_id or "", _cwd(), source="hermes", kind=kind, one_skill_root=True, staged=staged, review_id=review_id
    )


def record(session: Session) -> None:
    """Record what Hermes has saved of the conversation since last time."""
    follow(session.writer, get_hermes_home() / "state.db", session.id)


def _cwd() -> Path | None:
    try:
        return Path(resolve_agent_cwd())
    except OSError:  # the agent has deleted it
        return None


@lru_cache(maxsize=64)
def _linked(home: Path, _version: object) -> api.Store | None:
    try:
        return _opened(link.store_of(home))
    except Error as problem:
        logging.getLogger("lorelog").warning("%s %s", problem.message, problem.hint)
        return None


@cache
def _opened(path: Path) -> api.Store:
    return api.open(path, timeout=PATIENCE)
