"""The daily expiry of idle sessions. It runs in a process of its own, since no hook or turn can wait for it."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from lorelog.erasure import job
from lorelog.transcripts import bookmarks
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_projections.rules import DAY
from lorelog_projections.search import sessions

_RETRY = 600_000  # milliseconds after which a run that has not finished is started again


def idle(writer: Writer, days: int, keep: str) -> dict[str, int]:
    """The sessions that have been idle for so many days, each with the time of its last message."""
    with writer.transcripts.reading() as db:
        found = sessions.idle_since(db, writer.clock() - days * DAY)
    found.pop(keep, None)
    return found


def start_if_due(writer: Writer, active: str) -> None:
    log, now, days = writer.transcripts, writer.clock(), writer.settings.transcripts.expire_days
    if not days or bookmarks.get(log, "expiry") == _today(writer):
        return
    with suppress(Error, OSError):  # the next message tries again
        if not idle(writer, days, active):
            bookmarks.put(log, "expiry", _today(writer))
        elif bookmarks.get(log, "expiry started") != [now // _RETRY]:
            bookmarks.put(log, "expiry started", [now // _RETRY])
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, os.fspath(writer.home), str(now), active],
                cwd=writer.home,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )


def run(writer: Writer, active: str) -> None:
    """The day is marked only once it is done."""
    if days := writer.settings.transcripts.expire_days:
        job.forget(writer, idle(writer, days, active))
        bookmarks.put(writer.transcripts, "expiry", _today(writer))


def _today(writer: Writer) -> list[int]:
    return [writer.clock() // DAY, writer.settings.transcripts.expire_days]


if __name__ == "__main__":
    from lorelog.fail_open import fail_open

    home, time, session = sys.argv[1:]
    with fail_open(Path(home), "expiry"), Writer(Path(home), lambda: int(time)) as opened:
        run(opened, session)
