"""Compactions of a conversation's history."""

from lorelog_eventlog.events.base import Body

KINDS: dict[str, type[Body]] = {}
