"""Keeps lorelog's failures out of a conversation, and remembers them in a file that needs no database.

The hook imports this before every tool call, so all but `fail_open` itself is imported on failure.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

FAILURES_FILE = "failures.log"
# The messages of these errors name files and settings, never what anyone said.
STORE_FAILURES = ("busy", "damaged", "disk", "read-only", "newer-format", "bad-config", "file-pending", "missing-extra")
_MAX_BYTES = 32_000


@contextmanager
def fail_open(home: Path, where: str) -> Iterator[None]:
    """Swallow any failure and record it for `lorelog status`. `where` is a fixed label, such as "hook Stop"."""
    try:
        yield
    except Exception as failure:
        record_failure(home, where, failure)


def record_failure(home: Path, where: str, failure: BaseException) -> None:
    """Never raises. If even the store's folder cannot be written, it falls back on the `lorelog` logger."""
    import json
    import logging
    import time

    from lorelog.decide.secrets import redact

    code, message = _describe(failure)
    if code == "upgrading":  # it passes by itself
        return
    message = redact(message)[:400]
    line = json.dumps([time.time_ns() // 1_000_000, where[:80], code, message]) + "\n"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(home / FAILURES_FILE, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if file.tell() > _MAX_BYTES:
                file.seek(-_MAX_BYTES // 2, os.SEEK_END)
                line = file.read().partition(b"\n")[2].decode("ascii", "ignore") + line
                file.truncate(0)
            file.write(line.encode())
    except (OSError, ValueError):
        logging.getLogger("lorelog").warning("lorelog carried on after a failure in %s: %s", where, message)


def recorded_failures(home: Path) -> list[tuple[int, str, str, str]]:
    """The time in milliseconds, place, code and message of each, oldest first."""
    import msgspec

    found = []
    with suppress(OSError), open(home / FAILURES_FILE, "rb") as file:
        for line in file.read(4 * _MAX_BYTES).splitlines():
            with suppress(ValueError, msgspec.MsgspecError):  # two processes may have trimmed the file at once
                found.append(msgspec.json.decode(line, type=tuple[int, str, str, str]))
    return found


def _describe(failure: BaseException) -> tuple[str, str]:
    import traceback

    from lorelog_eventlog.error import Error

    if isinstance(failure, Error) and failure.code in STORE_FAILURES:
        return failure.code, f"{failure.message} {failure.hint}".strip()
    code = failure.code if isinstance(failure, Error) else type(failure).__name__
    places = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in traceback.extract_tb(failure.__traceback__)]
    cause = f" ({failure.strerror})" if isinstance(failure, OSError) and failure.strerror else ""
    return code, f"{code}{cause} at {' < '.join(places[:-4:-1])}"
