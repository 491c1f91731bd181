"""What a look at the files found: what to record, what to write, and what could not be read."""

from collections.abc import Callable, Collection, Mapping
from hashlib import sha256
from pathlib import Path

import attrs

from lorelog.decide.context import Context
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_projections.state import State

Decide = Callable[[State, Context], list[NewEvent]]

ABSENT = ""  # the digest of a file that is not there


def digest(data: bytes | None) -> str:
    return ABSENT if data is None else sha256(data).hexdigest()


@attrs.frozen
class Scope:
    """Which files to look at."""

    watch: Collection[str] = ()  # memory targets to check for outside edits
    render: Collection[str] = ()  # memory targets to compare with the state as well
    skills: Collection[str] | None = ()  # names; None is all of them
    removed: Collection[str] = ()  # ids of skills that are no longer live
    changed: Mapping[
        str, str
    ] = {}  # ids of skills that this very write changes, each with the checkout it was edited in
    rules: bool = False
    adopt: bool = True  # record skills that are found on disk
    restore: bool = False  # write missing skill files again, instead of proposing their removal


@attrs.frozen
class FileState:
    """A file as it was just found. `owner` is a memory target or a skill's id; `root` the skill root it is under."""

    path: Path
    owner: str
    digest: str
    root: str = ""


@attrs.frozen
class Outside:
    """Files that are not as we left them. `decide` gives the events that explain them, if any do."""

    files: list[FileState]
    reason: str = ""
    decide: Decide = lambda state, context: []
    entries: Callable[[State], str | None] = lambda state: None  # for the base, once those events are recorded
    checkout: str = ""  # that the files lie in
    marks: Mapping[str, str] = {}


@attrs.frozen
class Write:
    file: FileState
    subject: str  # the memory target or skill key that a failure is reported under
    data: bytes | None  # None deletes
    executable: bool = False
    blocked: bool = False  # by a file that must be deleted first


@attrs.define
class Survey:
    scope: Scope  # what was looked at
    outside: list[Outside] = attrs.Factory(list)
    writes: list[Write] = attrs.Factory(list)
    problems: dict[str, Error] = attrs.Factory(dict)  # by subject
