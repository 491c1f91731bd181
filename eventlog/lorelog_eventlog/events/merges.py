"""What was taken in from other machines."""

from lorelog_eventlog.events.base import Body

KINDS: dict[str, type[Body]] = {}
