"""Errors, and the rules that come from them."""

from lorelog_eventlog.events.base import Body

KINDS: dict[str, type[Body]] = {}
