"""An event log for what an AI agent learns: audit it, undo it, export it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lorelog.agent.session import Session
    from lorelog.decide.memory import Operation
    from lorelog.decide.message import Message
    from lorelog.decide.signature import error_signature
    from lorelog.store import Store, open
    from lorelog_eventlog.error import Error
    from lorelog_projections.history import Change

__all__ = ["Change", "Error", "Message", "Operation", "Session", "Store", "error_signature", "open"]

# Imported on first use, because the hook starts a process before every tool call and needs none of them.
_MODULES = {
    "Change": "lorelog_projections.history",
    "Error": "lorelog_eventlog.error",
    "Message": "lorelog.decide.message",
    "Operation": "lorelog.decide.memory",
    "Session": "lorelog.agent.session",
    "Store": "lorelog.store",
    "error_signature": "lorelog.decide.signature",
    "open": "lorelog.store",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'lorelog' has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(_MODULES[name]), name))
