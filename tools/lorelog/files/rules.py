"""Keeps RULES.md in step with each change by rewriting only the rows that it touched.

Nothing is ever read back from the file, so it needs neither staging nor a sync to disk. If anything else has touched
it, or a crash left it behind, it is rendered afresh, as it is by any look at all the files.
"""

import json
import os
from contextlib import suppress

from lorelog.files.bases import Bases
from lorelog.files.survey import FileState
from lorelog_eventlog.log import Log
from lorelog_projections import history, rules_file
from lorelog_projections.history import Change, Filter
from lorelog_projections.state import State

_OWNER = "rules"
_MOST_PATCHES = 50  # in one change; more would cost more than rendering


def follow(log: Log, bases: Bases, change: Change) -> None:
    """Call it after the commit, with the store's lock still held."""
    if not (steps := [step for step in change.steps if step.item.NOUN in rules_file.NOUNS]):
        return
    path = log.path.with_name("RULES.md")
    with suppress(OSError), log.unsynced(), log.writing() as db:
        state, base = State(db), bases.of(db, _OWNER).get(str(path))
        with open(path, "r+b", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600)) as file:
            is_current = base and base.digest == _stamp(path.stat()) and _previous(state, change) <= base.pos
            sizes = json.loads(base.entries) if base and base.entries and is_current else []
            if not (sizes and len(steps) <= _MOST_PATCHES and all(rules_file.patch(file, sizes, s) for s in steps)):
                file.seek(0)
                sizes = [file.write(part.encode()) for part in rules_file.parts(state)]
                file.truncate()
        bases.remember(db, [FileState(path, _OWNER, _stamp(path.stat()))], state.pos, json.dumps(sizes))
        if not any(sizes):
            path.unlink()


def _previous(state: State, change: Change) -> int:
    """Where the last earlier change that shows in the file begins."""
    before = history.start_of(state.db, change.id) - 1
    found = (history.find(state.db, Filter(kind=noun), before, 1) for noun in rules_file.NOUNS)
    return max((first for changes in found for first, _ in changes), default=0)


def _stamp(status: os.stat_result) -> str:
    """Stands in for the file's digest, which would cost more with every row."""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
