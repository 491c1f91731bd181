"""Codex's rollouts: sessions/YYYY/MM/DD/rollout-*.jsonl. Its records have no ids, so their positions serve."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path

from lorelog.adapters.codex.rollout import ending_of, error_of, script_of
from lorelog.decide.message import Message
from lorelog.importers import translation
from lorelog.importers.lines import follow_file, import_files
from lorelog.importers.recorder import Progress, no_progress
from lorelog.importers.report import Report
from lorelog.importers.translation import Conversation, Record, headless_prompt, seconds, text_of, unpacked
from lorelog.writer import Writer
from lorelog_eventlog.events.messages import SessionKind
from lorelog_projections.calls import as_data
from lorelog_projections.search.sessions import StoredMessage

IMPORT_HELP = """\
Import Codex's conversations from its home, a folder or one file.

Example: `lorelog import codex ~/.codex`
"""

_BOOKKEEPING = (
    "turn_context", "event_msg", "compacted", "reasoning", "compaction", "ghost_snapshot", "web_search_call",
    "tool_search_call", "tool_search_output", "image_generation_call", "world_state", "token_usage_record",
    "inter_agent_communication_metadata", "inter_agent_communication", "context_compaction", "compaction_summary",
)  # fmt: skip
# Codex sends these in the user's name. Its newer versions also label each part of a message.
_NOT_THE_USER = (
    "<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>", "<skill>",
    "<user_shell_command>", "<subagent_notification>", "<hook_prompt", "<recommended_plugins>", "<user_action>",
    "<codex_internal_context", "<goal_context>", "<image name=", "<image>", "</image>",
    "Warning: apply_patch was requested", "Warning: The maximum number of unified exec", "Warning: Your account was",
)  # fmt: skip
_CODE_MODE = ("exec", "wait")
_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")  # a UUID that begins with the time at which it was made
_LINE_AND_PIPE = re.compile(r".*\n\n<stdin>\n")
_PAUSE = 0.5  # seconds between two records that were not written at once


def import_history(writer: Writer, path: Path, progress: Progress = no_progress) -> Report:
    """`path` is ~/.codex, a folder within it, or one rollout."""
    return import_files(writer, path, progress, Translator, _find)


def follow(writer: Writer, rollout: Path) -> list[StoredMessage]:
    return follow_file(writer, Path(rollout), Translator)


def _find(folder: Path) -> Iterable[Path]:
    home = folder / ".codex" if (folder / ".codex").is_dir() else folder
    tops = [top for name in ("sessions", "archived_sessions") if (top := home / name).is_dir()] or [home]
    return (path for top in tops for path in top.rglob("*.jsonl*") if path.name != "history.jsonl")


class Translator(translation.Translator):
    SOURCE = "codex"

    def __init__(self) -> None:
        super().__init__()
        self._copy: _ParentsCopy | None = None

    @property
    def settled(self) -> bool:
        return super().settled and not self._copy

    def feed(self, record: Record) -> list[Message]:
        item, time = record.get("payload", {}), record.get("timestamp")
        if self._copy and not self._copy.ends_at(item, seconds(time)):
            return []
        self._copy = None
        match item["type"] if record["type"] == "response_item" else record["type"]:
            case "session_meta" if not self.conversation:
                self.conversation = Conversation(str(item["id"]), str(item.get("cwd") or ""), _kind(item))
            case "session_meta" if self.conversation and item["id"] != self.conversation.session:
                self._copy = _ParentsCopy(self.conversation.session, seconds(time))
            case "message" if item["role"] == "assistant":
                return self._assistant(text_of(item["content"]), time, self.position)
            case "agent_message":  # from one agent to another
                return self._assistant(text_of(item.get("content") or item.get("message")), time, self.position)
            case "message" if item["role"] == "user":
                return self._user(self._prompt("\n".join(_users_parts(item))), time, self.position)
            case "function_call" | "custom_tool_call" | "local_shell_call":
                name, namespace = item.get("name", "shell"), str(item.get("namespace"))
                name = f"{namespace.rstrip('_')}__{name}" if namespace.startswith("mcp__") else name
                self._call(item["call_id"], name, item.get("arguments") or item.get("input") or item.get("action"))
            case "function_call_output" | "custom_tool_call_output":
                return self._output(item["call_id"], item.get("output"), time)
            case "event_msg" if any(tool in _CODE_MODE for tool, _ in self._calls.values()):
                return self._call_in_script(item.get("item") or {}, time)
            case kind if kind not in (*_BOOKKEEPING, "message", "session_meta"):
                self.unknown[str(kind)] += 1
        return []

    def _prompt(self, text: str) -> str:
        """Codex marks piped text itself, but only if it was given an argument too."""
        is_headless = self.conversation and self.conversation.kind == "scheduled"
        return headless_prompt(text) if is_headless and not _LINE_AND_PIPE.match(text) else text

    def _output(self, call_id: str, output: object, time: object) -> list[Message]:
        match self._called(call_id)[0], as_data(output):
            case "request_user_input", {"answers": dict(answers)}:
                words = text_of([answer["answers"] for answer in answers.values()])
                step = self._step(call_id, "", False, time, self.position)
                return step + self._aside(words, time, f"{self.position} answer")
        ending = ending_of(as_data(output)) or ending_of(output)
        error, failed = error_of(ending) if ending else None, bool(ending[0]) if ending else None
        return self._step(call_id, error or unpacked(output), failed, time, self.position)

    def _call_in_script(self, item: Record, time: object) -> list[Message]:
        """In code mode the model writes a script, and only these events tell what that called."""
        if item.get("id") in self._calls:
            return []
        if item.get("type") == "CommandExecution":
            self._call(item["id"], "exec_command", {"cmd": script_of(item["command"])})
            ending = ending_of(item)
        elif item.get("type") == "McpToolCall":
            self._call(item["id"], f"mcp__{item['server']}__{item['tool']}", item.get("arguments"))
            ending = ending_of(item.get("result"))
        else:
            return []
        output, failed = (error_of(ending) or ending[1], bool(ending[0])) if ending else ("", None)
        return self._step(item["id"], output, failed, time, self.position)


class _ParentsCopy:
    """A fork may begin with its parent's records, all written at once and dated anew."""

    def __init__(self, fork: str, time: float | None) -> None:
        self._fork, self._time, self._has_turn_ids = fork, time, False

    def ends_at(self, item: Record, time: float | None) -> bool:
        if _ORDERED_ID.match(turn := str(item.get("turn_id"))) and _ORDERED_ID.match(self._fork):
            self._has_turn_ids = True
            return turn > self._fork
        before, self._time = self._time, time
        return not self._has_turn_ids and (before is None or time is None or time - before > _PAUSE)


def _kind(meta: Record) -> SessionKind:
    if "subagent" in str(meta.get("source")):
        return "subagent"
    return "scheduled" if meta.get("source") == "exec" or meta.get("thread_source") == "automation" else "human"


def _users_parts(message: Record) -> Iterator[str]:
    parts = message["content"] if isinstance(message["content"], list) else [message["content"]]
    labels = (message.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_kinds") or []
    for text, label in zip(map(text_of, parts), chain(labels, repeat("unknown")), strict=False):
        is_users = label == "unknown" or (label.startswith("user.") and label != "user.heartbeat")
        if text and is_users and not text.lstrip().startswith(_NOT_THE_USER):
            yield text
