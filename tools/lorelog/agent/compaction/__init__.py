"""Replaces the older part of a long conversation with a summary, once that is safely in the log."""

from lorelog.agent.compaction.compactor import Compaction, Compactor
from lorelog.agent.compaction.history import Chat, estimate
from lorelog.agent.compaction.record import compactions
from lorelog.agent.compaction.summary import is_overflow

__all__ = ["Chat", "Compaction", "Compactor", "compactions", "estimate", "is_overflow"]
