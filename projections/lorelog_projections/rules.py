"""The tables of errors and rules."""

import apsw

from lorelog_eventlog.envelope import Event

TABLES: dict[str, str] = {}


def evolve(db: apsw.Connection, event: Event) -> None:
    pass
