"""How far the person has read. It is kept beside the log, so it outlasts a restart and holds for every browser."""

from pathlib import Path
from typing import get_args

from lorelog.core.textfile import read_bytes
from lorelog.files.disk import replace_file
from lorelog.store import Store, writer_of
from lorelog_eventlog.envelope import Actor
from lorelog_projections import activity, history
from lorelog_projections.history import Filter
from lorelog_projections.state import State

ACTORS = [actor for actor in get_args(Actor) if actor != "user"]  # what a person did is no news to them

_FILE = "last-read"


def position(home: Path, state: State) -> int:
    """Where the last change read begins. If the file is missing or names no change here, everything is new."""
    name = (read_bytes(home / _FILE, 1000) or b"").decode(errors="replace")
    change = history.change_id(state.db, name)
    return history.start_of(state.db, change) if change else 0


def changes(state: State, after: int, most: int) -> list[str]:
    """The unread changes, newest first."""
    found = [row for actor in ACTORS for row in history.find(state.db, Filter(actor), state.pos, most)]
    return [change for first, change in sorted(found, reverse=True)[:most] if first > after]


def earliest(state: State, after: int, most: int) -> list[str]:
    """The unread changes, oldest first."""
    found = [row for actor in ACTORS for row in activity.by_actor(state.db, actor, after, most)]
    return [change for _, change in sorted(found)[:most]]


def mark(store: Store, change_id: str) -> None:
    """Count as read all up to a change. A page that was left open cannot move the mark back."""
    change, path = store.change(change_id), store.home / _FILE
    with writer_of(store).exclusive():
        with writer_of(store).read() as state:
            if history.start_of(state.db, change.id) <= position(store.home, state):
                return
        replace_file(path, change.id.encode())
