"""Codex's rollouts: sessions/YYYY/MM/DD/rollout-*.jsonl. Its records have no ids, so their positions serve."""

from collections.abc import Iterable
from pathlib import Path

from lorelog.adapters.codex.rollout import ending_of, error_of
from lorelog.decide.message import Message
from lorelog.importers import translation
from lorelog.importers.lines import follow_file, import_files
from lorelog.importers.recorder import Progress, no_progress
from lorelog.importers.report import Report
from lorelog.importers.translation import Conversation, Record, text_of, unpacked
from lorelog.writer import Writer
from lorelog_projections.calls import as_data
from lorelog_projections.search.sessions import StoredMessage

IMPORT_HELP = """\
Import Codex's conversations from its home, a folder or one file.

Example: `lorelog import codex ~/.codex`
"""

_BOOKKEEPING = (
    "turn_context", "event_msg", "compacted", "reasoning", "compaction", "ghost_snapshot", "web_search_call",
    "tool_search_call", "tool_search_output", "image_generation_call",
)  # fmt: skip
# Codex sends these in the user's name.
_NOT_THE_USER = (
    "<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>", "<skill>",
    "<user_shell_command>", "<subagent_notification>", "<hook_prompt", "<recommended_plugins>", "<user_action>",
    "<codex_internal_context", "<goal_context>", "<image name=", "<image>", "</image>",
)  # fmt: skip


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

    def feed(self, record: Record) -> list[Message]:
        item, time = record.get("payload", {}), record.get("timestamp")
        match item["type"] if record["type"] == "response_item" else record["type"]:
            case "session_meta" if not self.conversation:
                delegated = "subagent" in str(item.get("source"))
                self.conversation = Conversation(
                    str(item["id"]), str(item.get("cwd") or ""), "subagent" if delegated else "human"
                )
            case "message" if item["role"] == "assistant":
                return self._assistant(text_of(item["content"]), time, self.position)
            case "message" if item["role"] == "user":
                parts = map(text_of, item["content"] if isinstance(item["content"], list) else [item["content"]])
                own = [part for part in parts if part and not part.lstrip().startswith(_NOT_THE_USER)]
                return self._user("\n".join(own), time, self.position)
            case "function_call" | "custom_tool_call" | "local_shell_call":
                arguments = item.get("arguments") or item.get("input") or item.get("action")
                self._call(item["call_id"], item.get("name", "shell"), arguments)
            case "function_call_output" | "custom_tool_call_output":
                ending = ending_of(as_data(item.get("output"))) or ending_of(item.get("output"))
                output, failed = error_of(ending) if ending else None, bool(ending[0]) if ending else None
                return self._step(item["call_id"], output or unpacked(item.get("output")), failed, time, self.position)
            case kind if kind not in (*_BOOKKEEPING, "message", "session_meta"):
                self.unknown[str(kind)] += 1
        return []
