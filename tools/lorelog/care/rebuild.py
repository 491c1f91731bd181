"""Computes every projection again from the logs."""

from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING

import apsw
import attrs

from lorelog.care import places
from lorelog.decide.skill_edits import missing_proposals
from lorelog.files.disk import real
from lorelog.files.working_copy import EVERYTHING
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Fact
from lorelog_eventlog.log import head
from lorelog_eventlog.verify import RESCUE, audited
from lorelog_projections import tables

if TYPE_CHECKING:
    from lorelog.api import Store


@attrs.frozen
class Rebuilt:
    events: int  # in learning.db
    problems: list[Error]  # files that could not be read or written; the rest was rebuilt


def rebuild(store: "Store") -> Rebuilt:
    """Outside edits are recorded first, so none is lost. Missing files come back."""
    problems = []
    if store.events.exists:
        with store.exclusive():
            problems = project(store)
            store.commit(
                lambda state, _: [Fact("proposal.withdrawn", proposal) for proposal in missing_proposals(state)],
                "the missing files were restored",
            )
            _remove_leftovers(store)
    with store.transcripts.log.reading() as db:
        deque(audited(db, store.transcripts.log.path), 0)
    store.transcripts.rebuild_index()
    with store.events.reading() as db:
        return Rebuilt(head(db), problems)


def project(store: "Store") -> list[Error]:
    """The tables and files of learning.db. A damaged log is refused, since the files may be the better copy."""
    with store.exclusive():
        with store.events.writing() as db:
            deque(audited(db, store.events.path), 0)
            if refusal := cut_tail(store, db):
                raise refusal
            tables.catch_up(db, afresh=True)
        return list(store.refresh(attrs.evolve(EVERYTHING, restore=True)).values())


def cut_tail(store: "Store", db: apsw.Connection) -> Error | None:
    """The tables remember how far the log once went."""
    reached = db.execute("SELECT CAST(value AS INTEGER) FROM meta WHERE name = 'projected'").get or 0
    message = f"{store.events.path} ends at event {head(db):,}, but once reached {reached:,}: its tail was cut."
    return Error("damaged", message, RESCUE) if reached > head(db) else None


def _remove_leftovers(store: "Store") -> None:
    """Of writes that never committed. The caller holds the lock and has published those that did."""
    beside = [store.home, *(real(file).parent for file in places.memory_files(store))]
    within = [store.home / "skills", *places.skill_roots(store), *places.skill_folders(store)]
    found = [path for folder in beside for path in folder.glob(f".*{places.TEMPORARY}")]
    for path in found + [path for top in within for path in places.walk(top) if path.name.endswith(places.TEMPORARY)]:
        with suppress(OSError):
            path.unlink()
