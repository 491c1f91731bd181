"""installs.json: the harnesses that this machine's copy of a store is attached to."""

from collections.abc import Sequence
from pathlib import Path

import attrs
import msgspec

from lorelog.core.textfile import read_text
from lorelog.files.disk import replace_file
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
    settings: dict[str, object] = attrs.Factory(dict)  # the harness's values of those that lorelog takes from it
    since: float = 0  # when the harness's files last had to be changed, in seconds


def load(store_home: Path) -> list[Record]:
    path = store_home / INSTALLS_FILE
    try:
        return msgspec.json.decode(read_text(path, _MAX_BYTES), type=list[Record]) if path.exists() else []
    except (msgspec.DecodeError, RecursionError) as failure:
        hint = "Delete it, then run `lorelog install` again for each harness."
        raise Error("bad-file", f"{path} cannot be read: {failure}.", hint) from None


def save(store_home: Path, records: Sequence[Record]) -> None:
    replace_file(store_home / INSTALLS_FILE, msgspec.json.format(msgspec.json.encode(records)) + b"\n")
