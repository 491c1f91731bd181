"""What is particular to Codex's hooks."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lorelog.adapters.codex import rollout
from lorelog.adapters.hook import conversation


class Conversation(conversation.Conversation):
    CLIENT, TRANSCRIPTS = "codex", "sessions"

    @staticmethod
    def of_mcp_call(home: Path, meta: Mapping[str, Any]) -> tuple[str, str] | None:
        match meta:
            case {"threadId": str(session)} if session:
                return session, os.getcwd()
        return None

    def look_back(self, event: str) -> None:
        if event not in ("SessionStart", "SubagentStart", "SubagentStop"):
            rollout.settle(self)
        elif event == "SessionStart" and self.text("source") != "compact":
            rollout.skip(self)

    def call_returned(self) -> None:
        if ending := rollout.ending_of(self.payload.get("tool_response")):
            self.report(rollout.error_of(ending))
