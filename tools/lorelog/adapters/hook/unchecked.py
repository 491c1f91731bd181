"""Slips by which the MCP server keeps the rule on outside content where the hook at a turn's end cannot.

A session that the client does not save has no text to trace a write to, so once it has read outside content all its
writes wait. A client that is killed reports no end, so the server, which outlives it, has its writes checked.
"""

import os
from pathlib import Path
from typing import Any

from lorelog.adapters.hook import handoff
from lorelog.adapters.hook.conversation import MCP_SERVER, Conversation
from lorelog.review import fetching
from lorelog_projections.calls import Attempt


def note_prompt(conversation: Conversation) -> None:
    """Only a headless run goes unsaved, and a prompt of several lines may have been piped into that."""
    if "\n" in conversation.text("prompt").strip() and not conversation.file("transcript_path"):
        _note_outside(conversation)


def note_call(conversation: Conversation, tool: str) -> None:
    is_saved, arguments = conversation.file("transcript_path"), conversation.payload.get("tool_input")
    if tool.startswith(f"mcp__{MCP_SERVER}__"):
        if is_saved and not conversation.subagent:
            where = {field: conversation.text(field) for field in ("session_id", "transcript_path", "cwd")}
            handoff.leave(conversation.home, f"{conversation.id} under way", where)
    elif not is_saved:
        named = arguments if isinstance(arguments, dict) else {}
        if fetching.address(tool, Attempt(tool, arguments).command[:20_000], named, "") is not None:
            _note_outside(conversation)


def take_open_turn(home: Path, session: str) -> Any:
    """Where a session is, as a payload says it, if a turn of it has called our tools and has not ended."""
    return handoff.take(home, f"{session} under way")


def cannot_be_traced(home: Path, session: str) -> bool:
    """A saved session may have had no transcript yet when the slip was left. A subagent shares its parent's slip."""
    slips = (handoff.read(home, f"{each} outside") for each in {session, session.partition("/")[0]})
    return any(transcript is not None and not os.path.isfile(os.path.expanduser(transcript)) for transcript in slips)


def _note_outside(conversation: Conversation) -> None:
    handoff.leave(conversation.home, f"{conversation.id} outside", conversation.text("transcript_path"))
