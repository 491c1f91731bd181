"""From what a caller gives for a project, a folder or a name, to the key under which its items are stored.

These may record a checkout, so never call them inside a read or a commit.
"""

import os
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import overload

import apsw

from lorelog.core.repository import Checkout, claimed, find_checkout, origin_of, recorded_key
from lorelog.decide import projects as decide_projects
from lorelog.decide.context import Context
from lorelog.text.checks import brief, checked, well_formed
from lorelog.writer import Writer
from lorelog_eventlog.error import Error, phrase
from lorelog_projections import projects
from lorelog_projections.state import State

ProjectLike = str | os.PathLike[str]
MAX_PATH = 4096


@overload
def key_of(writer: Writer, project: ProjectLike, *, write: bool = False, strict: bool = False) -> str: ...
@overload
def key_of(writer: Writer, project: None, *, write: bool = False, strict: bool = False) -> None: ...
def key_of(writer: Writer, project: ProjectLike | None, *, write: bool = False, strict: bool = False) -> str | None:
    """The key for a `project=` argument. `write` says that something will be stored under it.

    None and "" pass through. So does any other text that names no project, as a label, unless `strict` refuses it.
    """
    if project is None:
        return None
    if isinstance(project, str) and project in ("", writer.project):
        return project
    if isinstance(project, os.PathLike):
        project = os.path.abspath(os.path.expanduser(project))
    given = checked(project, "project", MAX_PATH)
    path = os.path.expanduser(given)
    checkout = find_checkout(path) if os.path.exists(path) else None
    is_path = os.path.isabs(path) or path.partition("/")[0] in (".", "..")
    named = None if checkout and is_path else _named(writer, os.path.abspath(path) if is_path else given)
    if checkout and named:
        here = _place(writer, checkout, record=False)
        with writer.read() as state:
            if here not in projects.keys(state.db, named):
                message = f"{brief(given)!r} is a project's name, and also a folder of another project."
                raise Error("ambiguous", message, f"Write ./{given} for the folder, or {named} for the project.")
    if checkout:
        return _place(writer, checkout, record=write)
    if strict and not named:
        message = phrase("{name} is neither a folder in a git project nor a project's name.", name=brief(given))
        raise Error("not-found", message, "`lorelog project list` shows the names.")
    return named or given


def require_project(writer: Writer, typed: str) -> str:
    """What a person typed, refused unless it is "" or a project. A slip would otherwise match no session, unnoticed."""
    key_of(writer, typed, strict=True)
    return typed


def keys_of(writer: Writer, project: ProjectLike | None) -> frozenset[str] | None:
    """Every key of the project that a filter names."""
    if (key := key_of(writer, project)) is None:
        return None
    with writer.read() as state:
        return projects.keys(state.db, key)


def name_of(writer: Writer, key: str) -> str:
    with writer.read() as state:
        return projects.name(state.db, key)


def enter(writer: Writer, checkout: Checkout | None, record: bool = True) -> str:
    """The key for a session's checkout, which is in use from now on. An empty store notes it with its first write."""
    if not checkout:
        return ""
    if record and writer.events.exists:
        with suppress(Error, OSError, apsw.Error):
            return _place(writer, checkout, record=True)
    if record:
        writer.defer(checkout, lambda: _place(writer, checkout, record=True))
    with suppress(Error, OSError, apsw.Error):
        return _place(writer, checkout, record=False)
    return well_formed(checkout.remote or checkout.location)  # the store cannot be read, and a session must still start


def key_of_transcript(writer: Writer, cwd: str) -> str:
    """The key for the folder that a transcript names, which may be gone or another machine's; "" if there is none."""
    if not os.path.isabs(cwd):
        return ""
    checkout = find_checkout(cwd)
    if not os.path.exists(cwd):
        with writer.read() as state:
            if key := _once_held(state.db, cwd):
                return key
        # A repository of dot files lies above every folder, so it says nothing about one that is gone.
        if checkout and Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(checkout.folder):
            return ""
    return _place(writer, checkout, record=True, used=False) if checkout else ""


def carry_over(writer: Writer) -> None:
    """Join what is filed under plain folders, as in format 1, to the repositories that lie there."""
    _place(writer, None, record=False)


def transcript_keys(writer: Writer) -> set[str]:
    with suppress(Error, apsw.SQLError), writer.transcripts.reading() as db:
        return {key for (key,) in db.execute("SELECT DISTINCT project FROM sessions WHERE project != ''")}
    return set()


def _place(writer: Writer, checkout: Checkout | None, *, record: bool, used: bool = True) -> str:
    """A mere read records nothing, unless projects must be merged for its answer to be whole."""
    with writer.read() as state:
        if checkout and (key := recorded_key(state.db, checkout)):
            return key
    in_transcripts, key = transcript_keys(writer), ""

    def decide(state: State, context: Context) -> decide_projects.Placement:
        nonlocal key
        keys = projects.local_keys(state.db) | in_transcripts
        placement = decide_projects.Placement(state, context, keys)
        for folder in sorted(filter(os.path.isabs, keys - claimed(projects.history(state.db)))):
            if (old := find_checkout(folder)) and old.folder == folder:
                placement.place(old, _origins(old))
        if checkout:
            is_used = used or checkout.folder in keys
            key = placement.place(checkout if is_used else checkout._replace(folder=""), _origins(checkout))
        return placement

    outsider = writer.acting("external")
    with writer.read() as state:
        placement = decide(state, outsider.context())
    if placement.events and (record or placement.merges) and writer.past is None:
        reason = "they are one repository" if placement.merges else ""
        with nullcontext() if record else suppress(Error):  # a store that cannot be written can still be read
            outsider.commit(lambda s, context: decide(s, context).events, reason)
    return key


def _origins(checkout: Checkout) -> list[Checkout]:
    chain = [checkout]
    while (origin := origin_of(chain[-1])) and all(origin.location != each.location for each in chain):
        chain.append(origin)
    return chain[1:]


def _named(writer: Writer, given: str) -> str | None:
    """The project with this key or name, or of which this was once a folder."""
    with writer.read() as state:
        if given in projects.all_keys(state.db):
            return given
        if os.path.isabs(given):
            return None if os.path.exists(given) else _once_held(state.db, given)
    if given in (more := transcript_keys(writer)):
        return given
    carry_over(writer)
    with writer.read() as state:
        names = projects.names(state.db, more)
    wanted = given.casefold()
    found = [key for key, name in names.items() if wanted in (name.casefold(), key.casefold())]
    found = found or [
        key for key, name in names.items() if any(t.casefold().endswith(f"/{wanted}") for t in (key, name))
    ]
    if len(found) > 1:
        choices = [names[key] for key in found]
        message = f"{brief(given)!r} could be {', '.join(choices)}."
        raise Error("ambiguous", message, "Give one of those names, or a folder.", candidates=choices)
    return next(iter(found), None)


def _once_held(db: apsw.Connection, path: str) -> str | None:
    """The project of a checkout that has been removed or renamed."""
    for folder in (Path(path), *Path(path).parents):
        if os.path.exists(folder):
            break
        if seen := projects.last_seen(db, str(folder)):
            return seen.project
    return None
