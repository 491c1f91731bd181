"""Keeps RULES.md in step with each change by rewriting only the rows that it touched.

Nothing is ever read back from the file, so it needs neither staging nor a sync to disk. If anything else has touched
it, or a crash left it behind, it is rendered afresh, as it is by any look at all the files.
"""

import os
from contextlib import suppress

from lorelog.files.bases import Bases
from lorelog.files.survey import FileState
from lorelog_eventlog.log import Log
from lorelog_projections import history, rules_file
from lorelog_projections.history import Change, Filter
from lorelog_projections.state import State

_OWNER = "rules"


def follow(log: Log, bases: Bases, change: Change) -> None:
    """Call it after the commit, with the store's lock still held."""
    if not any(step.item.NOUN in rules_file.NOUNS for step in change.steps):
        return
    path = log.path.with_name("RULES.md")
    with suppress(OSError), log.unsynced(), log.writing() as db:
        with open(path, "r+b", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600)) as file:
            state, base = State(db), bases.of(db, _OWNER).get(str(path))
            data, offset = bytearray(), None
            if base and base.digest == _stamp(os.fstat(file.fileno())) and _previous(state, change) <= base.pos:
                data += file.read()
                offset = rules_file.patch(data, change.steps)
            if offset is None:
                data, offset = bytearray(rules_file.render(state).encode()), 0
            file.seek(offset)
            file.write(data[offset:])
            file.truncate()
        bases.remember(db, [FileState(path, _OWNER, _stamp(path.stat()))], state.pos, None)
        if not data:
            path.unlink()


def _previous(state: State, change: Change) -> int:
    """Where the last earlier change that shows in the file begins."""
    before = history.start_of(state.db, change.id) - 1
    found = (history.find(state.db, Filter(kind=noun), before, 1) for noun in rules_file.NOUNS)
    return max((first for changes in found for first, _ in changes), default=0)


def _stamp(status: os.stat_result) -> str:
    """Stands in for the file's digest, which would cost more with every row."""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
