"""Making calls fail, in a store whose clock can be moved."""

import lorelog
from lorelog.store import writer_of

MAKE = {"command": "make"}
NO_TARGET = "make: *** No rule to make target 'all'.  Stop."
HOUR = 3_600_000
DAY = 24 * HOUR


def fail(session, arguments=MAKE, error=NO_TARGET, times=3, tool="bash"):
    for _ in range(times):
        session.after_tool(tool, arguments, error=error)


def wait(store, milliseconds):
    """Sessions made afterwards see the later time."""
    now = writer_of(store).clock() + milliseconds
    writer_of(store).clock = lambda: now


def project(parent, name="shop"):
    (parent / name / ".git").mkdir(parents=True)
    return parent / name


def events(store):
    """How many the log holds, bookkeeping included."""
    with writer_of(store).read() as state:
        return state.pos


def stored_bytes(store):
    return b"".join(path.read_bytes() for path in store.home.rglob("*") if path.is_file())


def reopened(store):
    return lorelog.open(store.home)
