"""The agent's tools as an MCP server over stdio."""

import asyncio
import os
from collections.abc import Collection, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

import attrs

from lorelog.adapters.hook import events, unchecked
from lorelog.adapters.hook.conversation import MCP_SERVER
from lorelog.agent.session import Session
from lorelog.agent.tools import skill_read
from lorelog.core.extras import missing_extra
from lorelog.core.harnesses import having, part
from lorelog.fail_open import fail_open
from lorelog.files.survey import Decide
from lorelog.store import Store, writer_of
from lorelog_eventlog.envelope import new_id
from lorelog_eventlog.events.proposals import OUTSIDE
from lorelog_eventlog.reasons import because
from lorelog_projections.history import Change

try:
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
except ImportError:
    raise missing_extra("mcp", "The MCP server") from None

# Every write can be undone, and no tool reaches the network. Without these, `codex exec` cancels each call.
_HINTS = types.ToolAnnotations(destructive_hint=False, open_world_hint=False)


class _Untraced(Session):
    """It has read outside content, and left no transcript that could show what a write rests on."""

    def commit(self, decide: Decide, reason: str = "", skills: Collection[str] = ()) -> Change | None:
        why = because(OUTSIDE, source="a session that was not saved")
        return super().commit(
            lambda state, context: decide(state, attrs.evolve(context, must_wait=why)), reason, skills
        )


def serve(store: Store, memory: bool = True) -> None:
    """Until the client closes stdin. `memory` gives the memory block as the server's instructions."""
    callers: set[tuple[str, str]] = set()

    @cache
    def own() -> Session:
        """Made only when needed: a session notes its checkout, which the client's own may be leaving out."""
        return store.session(f"mcp-{new_id()[:12]}", os.getcwd(), source="mcp")

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        tools = [
            types.Tool(name=t.name, description=t.description, input_schema=t.schema, annotations=_HINTS)
            for t in store.session("", source="mcp").tools()
            if memory or t is not skill_read.TOOL  # a client that has hooks loads skills itself
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        session = _caller(store, params.meta or {}) or own()
        callers.add((session.source, session.id))
        result = await asyncio.to_thread(session.call, params.name, params.arguments)
        text = types.TextContent(text=result["message"].encode(errors="replace").decode())
        return types.CallToolResult(content=[text], is_error=not result["ok"])

    server = Server(
        MCP_SERVER,
        version=version("lorelog"),
        instructions=(own().system_prompt() if memory else "") or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    try:
        asyncio.run(run())
    finally:
        for client, session_id in callers:
            if where := unchecked.take_open_turn(store.home, session_id):
                events.answer(client, store.home, where | {"hook_event_name": events.SERVER_CLOSED})


def _caller(store: Store, meta: Mapping[str, Any]) -> Session | None:
    with fail_open(store.home, "mcp"):
        for client in having("hooks"):
            if caller := part(client, "hooks").Conversation.of_mcp_call(store.home, meta):
                kind = _Untraced if unchecked.cannot_be_traced(store.home, caller[0]) else Session
                return kind(writer_of(store), *caller, source=client)
    return None
