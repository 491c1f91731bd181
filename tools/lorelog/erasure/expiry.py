"""The daily expiry of idle sessions and old bookkeeping.

It runs in a process of its own, since no hook or turn can wait for it. Hooks ask whether it is due, so what only the
run needs is imported late.
"""

import sys
from contextlib import suppress
from pathlib import Path

from lorelog.transcripts import bookmarks
from lorelog.writer import Writer
from lorelog_eventlog import expire
from lorelog_eventlog.error import Error
from lorelog_projections.rules import DAY

_RETRY = 600_000  # milliseconds after which a run that has not finished is started again


def idle(writer: Writer, days: int, keep: str) -> dict[str, int]:
    """The sessions that have been idle for so many days, each with the time of its last message."""
    from lorelog_projections.search import sessions

    with writer.transcripts.reading() as db:
        found = sessions.idle_since(db, writer.clock() - days * DAY)
    found.pop(keep, None)
    return found


def start_if_due(writer: Writer, active: str) -> None:
    log, now = writer.transcripts, writer.clock()
    with suppress(Error, OSError):  # the next call tries again
        days = writer.settings.transcripts.expire_days
        if not (days or _has_old_bookkeeping(writer)) or bookmarks.get(log, "expiry") == _today(writer):
            return
        if not (_has_old_bookkeeping(writer) or (days and idle(writer, days, active))):
            bookmarks.put(log, "expiry", _today(writer))
        elif bookmarks.get(log, "expiry started") != [now // _RETRY]:
            bookmarks.put(log, "expiry started", [now // _RETRY])
            _start(writer.home, now, active)


def run(writer: Writer, active: str) -> None:
    """The day is marked only once it is done."""
    from lorelog.erasure import bookkeeping, job

    if days := writer.settings.transcripts.expire_days:
        job.forget(writer, idle(writer, days, active))
    if _has_old_bookkeeping(writer):
        bookkeeping.run(writer)
    bookmarks.put(writer.transcripts, "expiry", _today(writer))


def _has_old_bookkeeping(writer: Writer) -> bool:
    with writer.events.connected() as db:
        return expire.any_before(db, writer.settings.bookkeeping_since(writer.clock()))


def _start(home: Path, now: int, active: str) -> None:
    from lorelog.core.detached import run_module

    run_module(__name__, home, str(now), active)


def _today(writer: Writer) -> list[int]:
    settings = writer.settings
    return [writer.clock() // DAY, settings.transcripts.expire_days, settings.bookkeeping.keep_days]


if __name__ == "__main__":
    from lorelog.fail_open import fail_open

    home, time, session = sys.argv[1:]
    with fail_open(Path(home), "expiry"), Writer(Path(home), lambda: int(time)) as opened:
        run(opened, session)
