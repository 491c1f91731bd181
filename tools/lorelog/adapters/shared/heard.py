"""When lorelog last heard from a harness: the time of a file in the store's heard/. The hook imports this."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from lorelog_eventlog.error import Error

_FOLDER = "heard"


def note(store: Path, harness: str, home: Path, report: bytes = b"") -> None:
    """`report` is what the harness's plugin says of itself. Without one, the last stays."""
    path = _file(store, harness, home)
    with suppress(OSError, Error):
        if not path.exists():
            path.parent.mkdir(mode=0o700, exist_ok=True)
        if report and report != last(store, harness, home)[1]:
            from lorelog.files.disk import replace_file

            replace_file(path, report)
        path.touch(mode=0o600)


def last(store: Path, harness: str, home: Path) -> tuple[float, bytes]:
    """The time in seconds, which is 0 for never, and the report."""
    path = _file(store, harness, home)
    try:
        return path.stat().st_mtime, path.read_bytes()
    except OSError:
        return 0, b""


def _file(store: Path, harness: str, home: Path) -> Path:
    return store / _FOLDER / f"{harness}-{zlib.crc32(os.fsencode(os.path.realpath(home))):08x}"
