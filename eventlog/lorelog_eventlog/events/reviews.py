"""What sessions were shown, and the reviews of their turns."""

from lorelog_eventlog.events.base import Body

KINDS: dict[str, type[Body]] = {}
