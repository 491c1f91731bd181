"""Computes every projection again from the logs."""

from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING

import attrs

from lorelog.care import places
from lorelog.decide.skill_edits import missing_proposals
from lorelog.files.disk import TEMPORARY, real
from lorelog.files.working_copy import EVERYTHING
from lorelog_eventlog import progress
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.log import head
from lorelog_eventlog.verify import audited
from lorelog_projections import tables

if TYPE_CHECKING:
    from lorelog.store import Store


@attrs.frozen
class Rebuilt:
    events: int  # in learning.db
    problems: list[Error]  # files that could not be read or written; the rest was rebuilt


def rebuild(store: "Store") -> Rebuilt:
    """Outside edits are recorded first, so none is lost. Missing files come back."""
    problems = []
    check_logs(store)
    if store.events.exists:
        with store.exclusive():
            problems = project(store)
            store.commit(
                lambda state, _: [NewEvent("proposal.withdrawn", proposal) for proposal in missing_proposals(state)],
                "the missing files were restored",
            )
            _remove_leftovers(store)
    rebuild_index(store)
    with store.events.reading() as db:
        return Rebuilt(head(db), problems)


def check_logs(store: "Store") -> None:
    """Refuse a damaged log before any file is written from it, since the files may be the better copy."""
    for log in (store.events, store.transcripts.log):
        with log.reading() as db:
            deque(audited(db, log.path), maxlen=0)


def rebuild_index(store: "Store") -> None:
    progress.report(0, 0, "Indexing messages")
    store.transcripts.rebuild_index()


def project(store: "Store") -> list[Error]:
    """Make the tables and files of a learning.db that is known to be sound."""
    with store.exclusive():
        with store.events.writing() as db:
            tables.catch_up(db, afresh=True)
        return restore_files(store)


def restore_files(store: "Store") -> list[Error]:
    return list(store.refresh(attrs.evolve(EVERYTHING, restore=True)).values())


def _remove_leftovers(store: "Store") -> None:
    """Of writes that never committed. The caller holds the lock and has published those that did."""
    beside = [store.home, *(real(file).parent for file in places.memory_files(store))]
    within = [store.home / "skills", *places.skill_roots(store), *places.skill_folders(store)]
    found = [path for folder in beside for path in folder.glob(f".*{TEMPORARY}")]
    for path in found + [path for top in within for path in places.walk(top) if path.name.endswith(TEMPORARY)]:
        with suppress(OSError):
            path.unlink()
