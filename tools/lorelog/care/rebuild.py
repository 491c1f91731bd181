"""Computes every projection again from the logs."""

from typing import TYPE_CHECKING

import attrs

from lorelog.decide.skill_edits import missing_proposals
from lorelog.files.working_copy import EVERYTHING
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Fact
from lorelog_eventlog.log import head
from lorelog_eventlog.verify import Auditor, rows
from lorelog_projections import tables

if TYPE_CHECKING:
    from lorelog.api import Store


@attrs.frozen
class Rebuilt:
    events: int
    problems: list[Error]  # files that could not be read or written; the rest was rebuilt


def rebuild(store: "Store") -> Rebuilt:
    """Outside edits are recorded first, so none is lost. Missing files come back."""
    problems: dict[str, Error] = {}
    if store.events.exists:
        with store.exclusive():
            with store.events.writing() as db:
                auditor = Auditor()
                for event in rows(db):
                    auditor.add(event)
                if faults := auditor.faults():
                    hint = "Nothing was rebuilt. Run `lorelog restore` on a backup, or `lorelog salvage NEW_FOLDER`."
                    raise Error("damaged", f"{store.events.path} is damaged: {faults[0]}.", hint)
                tables.catch_up(db, afresh=True)
            problems = store.refresh(attrs.evolve(EVERYTHING, restore=True))
            store.commit(
                lambda state, _: [Fact("proposal.withdrawn", proposal) for proposal in missing_proposals(state)],
                "the missing files were restored",
            )
    with store.events.reading() as db:
        return Rebuilt(head(db), list(problems.values()))
