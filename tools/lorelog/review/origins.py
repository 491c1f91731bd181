"""Where an item's words came from: who wrote them, on what quote, and who approved them."""

from datetime import datetime

import attrs

from lorelog_eventlog.events.base import Item, same
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.reviews import Finished, Quote
from lorelog_projections import changes, history
from lorelog_projections.history import Change, moment
from lorelog_projections.state import State

_TELLING = ("proposal.approved", "source.quoted", "review.finished")


@attrs.frozen
class Origin:
    """Of an approved item, this is the change that proposed it."""

    change: str
    actor: str
    session: str
    time: datetime
    quote: Quote | None = None
    model: str = ""  # of the review
    approval: str = ""  # the change by which a person approved it


class Origins:
    """One change may have written very many items, so each is read once, and only if it has more to tell."""

    def __init__(self, state: State, read: dict[str, Change] | None = None) -> None:
        self._state = state
        self._changes = {} if read is None else read

    def of(self, item: Item) -> Origin:
        item = self._first_written(item)
        if not any(changes.has(self._state.db, item.change, kind) for kind in _TELLING):
            return Origin(item.change, item.actor, item.session, moment(item.at))
        change, approval = self._change(item.change), ""
        if proposed_by := change.proposed_by(item.id):
            change, approval = self._change(proposed_by), change.id
        about = [edit.item.id for edit in item.edits] if isinstance(item, Proposal) else [item.id]
        quote = next((each for each in change.quotes if each.item in about), None)
        model = next((body.model for _, body in change.notes if isinstance(body, Finished)), "")
        return Origin(change.id, change.actor, change.session, change.time, quote, model, approval)

    def _first_written(self, item: Item) -> Item:
        """An undo writes the same words again."""
        db = self._state.db
        if not changes.is_undo(db, item.change):
            return item
        earlier = (v for v in self._state.ever(type(item), item.key) if v.id == item.id and v.at <= item.at)
        written = (version for version in earlier if same(version, item) and not changes.is_undo(db, version.change))
        return max(written, key=lambda version: version.at, default=item)

    def _change(self, change: str) -> Change:
        if change not in self._changes:
            self._changes[change] = history.load(self._state.db, change, self._state.pos)
        return self._changes[change]
