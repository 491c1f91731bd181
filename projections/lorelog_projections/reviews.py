"""The tables of sessions and review jobs."""

import apsw

from lorelog_eventlog.envelope import Event

TABLES: dict[str, str] = {}


def evolve(db: apsw.Connection, event: Event) -> None:
    pass
