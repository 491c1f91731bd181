"""The messages of transcripts."""

from lorelog_eventlog.events.base import Body

KINDS: dict[str, type[Body]] = {}
