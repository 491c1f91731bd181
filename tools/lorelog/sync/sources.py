"""Who wrote a merged item, where and why."""

from datetime import datetime

import attrs

from lorelog.writer import Writer
from lorelog_eventlog import reasons
from lorelog_eventlog.events.base import Item
from lorelog_projections import history, merges


@attrs.frozen
class Source:
    """A change on another machine."""

    origin: str
    change: str
    time: datetime
    actor: str
    session: str
    reason: str


def source_of(writer: Writer, item: Item) -> Source | None:
    """The change that wrote this version of an item, however many stores relayed it; None if it was written here."""
    with writer.read() as state:
        e = merges.source_of(state.db, item)
    return Source(e.origin, e.change, history.moment(e.at), e.actor, e.session, reasons.read(e.reason)) if e else None
