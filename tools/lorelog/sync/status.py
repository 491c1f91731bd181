"""When a store last synced, and how far ahead it has gone since."""

import json
from datetime import datetime

import attrs

from lorelog.writer import Writer
from lorelog_eventlog.events.base import SHARED
from lorelog_projections.history import moment


@attrs.frozen
class SyncStatus:
    """How a store stands to the hub that it last synced with."""

    hub: str  # without user or password
    name: str
    time: datetime
    ahead: int  # changes that the hub did not have then


def note_sync(writer: Writer, hub: str, name: str, pos: int) -> None:
    with writer.events.writing() as db:
        db.execute("REPLACE INTO meta VALUES ('synced', ?)", (json.dumps([hub, name, writer.clock(), pos]),))


def sync_status(writer: Writer) -> SyncStatus | None:
    """None if it has never synced. Does not ask the hub."""
    with writer.read() as state:
        if not (synced := state.db.execute("SELECT value FROM meta WHERE name = 'synced'").get):
            return None
        hub, name, at, pos = json.loads(synced)
        query = "SELECT count(DISTINCT change) FROM events WHERE pos > ? AND +stream = ?"
        return SyncStatus(hub, name, moment(at), state.db.execute(query, (pos, SHARED)).get)
