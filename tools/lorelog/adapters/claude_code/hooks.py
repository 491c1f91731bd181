"""What is particular to Claude Code's hooks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from lorelog.adapters.hook import conversation, handoff
from lorelog.adapters.hook.conversation import MCP_SERVER
from lorelog.fail_open import fail_open


class Conversation(conversation.Conversation):
    CLIENT, TRANSCRIPTS = "claude-code", "projects"
    ON_NEW_SKILLS: ClassVar = {"reloadSkills": True}  # it lists its skills before SessionStart

    @staticmethod
    def of_mcp_call(home: Path, meta: Mapping[str, Any]) -> tuple[str, str] | None:
        """MCP carries only the call's id, which `will_call` saw."""
        match meta:
            case {"claudecode/toolUseId": str(call_id)} if caller := handoff.take(home, call_id):
                return caller[0], caller[1]
        return None

    def subagent_id(self) -> str:
        return f"{self.require('session_id')}/agent-{self.subagent}"

    def will_call(self, tool: str) -> None:
        if tool.startswith(f"mcp__{MCP_SERVER}__") and (call_id := self.text("tool_use_id")):
            with fail_open(self.home, "hook PreToolUse"):
                handoff.leave(self.home, call_id, [self.id, self.cwd])

    def call_returned(self) -> None:
        """A failure has an event of its own. A command that was interrupted or only started has not succeeded."""
        response, arguments = self.payload.get("tool_response"), self.payload.get("tool_input")
        if not (_has(response, "interrupted", "backgroundTaskId") or _has(arguments, "run_in_background")):
            self.report(None)


def _has(value: object, *fields: str) -> bool:
    return isinstance(value, dict) and any(map(value.get, fields))
