"""installs.json: the harnesses that this machine's copy of a store is attached to."""

import json
from collections.abc import Sequence
from pathlib import Path

import attrs

from lorelog.adapters.install.rewrites import replace
from lorelog.boundary import structure
from lorelog.plain import plain
from lorelog.textfile import read_text
from lorelog_eventlog.error import Error

INSTALLS_FILE = "installs.json"
_MAX_BYTES = 1_000_000


@attrs.frozen
class Record:
    harness: str
    home: str
    profile: str
    python: str
    # What it needs in config.toml and the user had not put there, so what uninstalling may take out.
    memory_folders: tuple[str, ...] = ()
    skill_roots: tuple[str, ...] = ()


def load(store_home: Path) -> list[Record]:
    path, hint = store_home / INSTALLS_FILE, "Delete it, then run `lorelog install` again for each harness."
    try:
        data = json.loads(read_text(path, _MAX_BYTES)) if path.exists() else []
    except (ValueError, RecursionError):
        raise Error("bad-file", f"{path} is not JSON.", hint) from None
    return structure(data, list[Record], code="bad-file", what=str(path), hint=hint)


def save(store_home: Path, records: Sequence[Record]) -> None:
    replace(store_home / INSTALLS_FILE, json.dumps(plain(records), indent=2).encode() + b"\n")
