"""Reading config.toml with its revision, and saving it unless it has changed since."""

import hashlib
from pathlib import Path

import attrs

from lorelog.core import settings
from lorelog.core.textfile import decode, read_bytes
from lorelog.files.disk import locked, make_folder, real, write_durably
from lorelog_eventlog import portable
from lorelog_eventlog.database import disk_error
from lorelog_eventlog.error import Error

_LOCK_TIMEOUT = 10


@attrs.frozen
class Config:
    path: Path
    text: str
    revision: str


def read_config(home: Path) -> Config:
    """A missing file reads as an empty one."""
    path = home / settings.CONFIG_FILE
    data = read_bytes(path, settings.MAX_BYTES) or b""
    return Config(path, decode(data, path), hashlib.sha256(data).hexdigest())


def save_config(home: Path, text: str, revision: str) -> None:
    """Replace the file in one step, if `text` is valid and the file is still at `revision`."""
    path = home / settings.CONFIG_FILE
    settings.parse(text, path)
    if len(data := text.encode()) > settings.MAX_BYTES:
        raise Error("too-large", f"{path} would be over the limit of {settings.MAX_BYTES:,} bytes.", "Shorten it.")
    target = real(path)
    draft = target.with_name(f".{target.name}.new")
    try:
        make_folder(home)
        with locked(home / "lock", _LOCK_TIMEOUT):
            write_durably(draft, data, like=target)
            try:
                if read_config(home).revision != revision:
                    hint = "Look at it again, then repeat your change."
                    raise Error("conflict", f"{path} has changed since it was read; nothing was saved.", hint)
                portable.replace(draft, target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as failure:
        raise disk_error(path, failure) from failure
