"""The long-lived Python child to which a plugin relays: `python -m PACKAGE STORE`. It ends when its stdin does."""

import os
import signal
import sys
from collections.abc import Callable, Collection, Iterable
from typing import Any, NoReturn

from lorelog.adapters.shared.wire import CallBack, Json, Wire
from lorelog.agent.session import Session
from lorelog.agent.tool import Tool
from lorelog.fail_open import record_failure
from lorelog_eventlog.error import Error


def serve(answer: Callable[[str, Json, CallBack], object], in_order: Collection[str] = ()) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for the harness, which has a turn's end to report
    protocol = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that no stray print can be taken for an answer
    Wire(protocol, answer, in_order).serve(sys.stdin.buffer)
    os._exit(0)  # a review that is under way stays in the queue


def hello(session: Session, params: Json, tools: Iterable[Tool[Any]] = ()) -> Json:
    """Gives the tools, by default all that are on, and records what became of the children before this one."""
    for mishap in params.get("mishaps", ()):
        record_failure(session.writer.home, f"{session.source} plugin", Error("busy", mishap))
    tools = tools or session.tools()
    return {"tools": [{"name": t.name, "description": t.description, "parameters": t.schema} for t in tools]}
