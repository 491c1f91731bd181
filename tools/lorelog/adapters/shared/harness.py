"""What a harness's module supplies, as `HARNESS`. The preview, backups, repeating and uninstalling are done for it."""

import os
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import attrs

from lorelog.core.settings.files import SkillRoot
from lorelog.decide.secrets import redact
from lorelog.importers.report import Report
from lorelog.store import Store
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error


@attrs.frozen
class Place:
    """One installation. Every path is absolute."""

    store: Path
    home: Path  # the harness's
    profile: str
    python: Path  # the interpreter that has lorelog


@attrs.frozen
class FileEdit:
    """Two pure functions of a file's text, which has LF and no BOM. A missing file is "", and "" deletes it.

    Each returns the text as it came when there is nothing to do, and raises `Error` on text that it cannot edit.
    """

    path: Path
    add: Callable[[str], str]
    remove: Callable[[str], str]


@attrs.frozen
class Setup:
    edits: Sequence[FileEdit] = ()
    memory_folders: Sequence[str] = ()  # for the store's config.toml, like the roots
    skill_roots: Sequence[SkillRoot] = ()
    # For config.toml too, as `table.key`. Each is set unless the user has set it, and uninstalling leaves it.
    settings: Mapping[str, object] = attrs.Factory(dict)
    own_folders: Sequence[Path] = ()  # that hold only lorelog's files, which need no backup
    notes: Sequence[str] = ()  # what the user should know or do after installing


@attrs.frozen(kw_only=True)
class Harness:
    title: str
    setup: Callable[[Place], Setup]  # changes nothing
    adopt: Callable[[Store, Place], Report]  # takes in what it has learned, before the store writes there; repeatable
    handshake: Callable[[Place], object]  # really runs what was installed; raises `Error` if it does not answer
    check: Callable[[Place], object] = lambda place: None  # raises `Error` if a setting shuts it out; runs nothing
    home: Callable[[Place], Path] = lambda place: place.home  # the folder that holds its sessions
    own_model: bool = False  # it reviews with its own model
    profiles: bool = False  # it takes --profile


def same_path(one: str | Path, other: str | Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def require_sole_store(place: Place, harness: str, other: str) -> None:
    """Two stores that both wrote a harness's files would each take the other's writes for outside edits."""
    if os.path.exists(other) and not same_path(other, place.store):
        hint = f"Run `lorelog uninstall {harness} --store {shlex.quote(other)}` first."
        raise Error("exists", f"{place.home} is attached to another store.", hint)


def run(command: Sequence[str], stdin: str = "", env: Mapping[str, str] | None = None, timeout: int = 60) -> str:
    """The output of a handshake's command."""
    shown = brief(" ".join(command), 300)
    try:
        done = subprocess.run(
            command,
            input=stdin,
            env=env,
            timeout=timeout,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except (OSError, subprocess.TimeoutExpired) as failure:
        raise no_handshake(f"`{shown}` failed: {failure}") from None
    if done.returncode:
        raise no_handshake(f"`{shown}` exited with {done.returncode}: {done.stderr.strip()[-500:]}")
    return done.stdout


def no_handshake(cause: str, hint: str = "Mend that and install again.") -> Error:
    return Error("no-handshake", redact(cause), hint)
