"""`lorelog mcp`."""

from typing import Annotated

from cyclopts import Parameter

import lorelog
from lorelog.cli.common import COMMON, Common

_LOCK_TIMEOUT = 10  # seconds; well within the time that clients give a call


def mcp(
    *,
    no_memory: Annotated[bool, Parameter(help="Leave memory out of the instructions, as a hook gives it.")] = False,
    common: Common = COMMON,
) -> None:
    """Serve the agent's tools to an MCP client over stdio. None of them can approve, reject, undo or erase.

    Example: `lorelog mcp --store ~/notes`
    """
    from lorelog.adapters.mcp import serve

    with lorelog.open(common.store, timeout=_LOCK_TIMEOUT) as store:
        serve(store, memory=not no_memory)
