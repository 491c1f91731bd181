"""Compactions of a conversation's history. They lie on the session's own chain, and so are forgotten with it."""

from typing import Literal

from lorelog_eventlog.events.base import Body
from lorelog_eventlog.events.messages import InSession

Trigger = Literal["pressure", "overflow", "manual", "host"]  # "host": the harness chose the time and the messages


class HistoryCompacted(InSession, frozen=True, kw_only=True):
    FACTS = ("number", "trigger", "replaced", "tokens", "calls", "fallback")

    trigger: Trigger
    replaced: int  # how many messages the summary stands for
    tokens: int  # their estimated size
    calls: int  # how many answers it was built from
    fallback: bool = False  # the second route wrote it
    model: str = ""
    summary: str = ""


COMPACTED = "history.compacted"
KINDS: dict[str, type[Body]] = {COMPACTED: HistoryCompacted}
