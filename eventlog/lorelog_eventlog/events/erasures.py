"""Erasures of text."""

from lorelog_eventlog.events.base import Body

KINDS: dict[str, type[Body]] = {}
