"""The agent's tools as an MCP server over stdio."""

import asyncio
import os
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from lorelog.adapters.hook import handoff
from lorelog.adapters.hook.events import MCP_SERVER
from lorelog.agent.session import Session
from lorelog.core.extras import missing_extra
from lorelog.fail_open import fail_open
from lorelog.store import Store
from lorelog_eventlog.envelope import new_id

try:
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
except ImportError:
    raise missing_extra("mcp", "The MCP server") from None


def serve(store: Store, memory: bool = True) -> None:
    """Until the client closes stdin. `memory` gives the memory block as the server's instructions."""
    own = store.session(f"mcp-{new_id()[:12]}", os.getcwd(), source="mcp")

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        tools = [types.Tool(name=t.name, description=t.description, input_schema=t.schema) for t in own.tools()]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        session = _caller(store, params.meta or {}) or own
        result = await asyncio.to_thread(session.call, params.name, params.arguments)
        text = types.TextContent(text=result["message"].encode(errors="replace").decode())
        return types.CallToolResult(content=[text], is_error=not result["ok"])

    server = Server(
        MCP_SERVER,
        version=version("lorelog"),
        instructions=(own.system_prompt() if memory else "") or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run())


def _caller(store: Store, meta: Mapping[str, Any]) -> Session | None:
    """The conversation that made a call. Codex names it; Claude Code gives only the call's id, which the hook saw."""
    with fail_open(store.home, "mcp"):
        match meta:
            case {"threadId": str(session)} if session:
                return store.session(session, os.getcwd(), source="codex")
            case {"claudecode/toolUseId": str(call_id)} if conversation := handoff.take(store.home, call_id):
                return store.session(*conversation, source="claude-code")
    return None
