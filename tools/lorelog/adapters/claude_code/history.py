"""Claude Code's transcripts: projects/<folder>/<session>.jsonl. A message's id is its record's uuid."""

import re
from collections.abc import Iterable
from pathlib import Path

from lorelog.decide.message import Message
from lorelog.importers import translation
from lorelog.importers.lines import follow_file, import_files
from lorelog.importers.recorder import Progress, no_progress
from lorelog.importers.report import Report
from lorelog.importers.translation import Conversation, Record, blocks, text_of
from lorelog.writer import Writer
from lorelog_projections.search.sessions import StoredMessage

IMPORT_HELP = """\
Import Claude Code's conversations from its home, a folder or one file.

Example: `lorelog import claude-code ~/.claude`
"""

_BOOKKEEPING = (
    "system", "summary", "progress", "attachment", "file-history-snapshot", "queue-operation", "custom-title",
    "ai-title", "last-prompt", "permission-mode", "agent-name", "tag", "mode", "pr-link", "agent-color",
    "worktree-state", "file-history-delta", "attribution-snapshot", "content-replacement",
)  # fmt: skip
# Claude Code writes these on the user's lines.
_NOT_THE_USER = ("<local-command-", "<bash-std", "<task-notification>", "[Request interrupted by user")
_UNFINISHED = re.compile(
    r"^(?:<tool_use_error>)?(?:The user doesn't want to|Permission to use .* denied|Command running in background"
    r"|Sibling tool call errored|Cancelled: )|\[Request interrupted by user"
)
_COMMAND_TAG = re.compile(r"<command-message>[^<]*</command-message>|</?command-(?:name|args)>")
_REMINDER = re.compile(r"<system-reminder>(?:[^<]++|<(?!/?system-reminder>))*+</system-reminder>\n*")


def import_history(writer: Writer, path: Path, progress: Progress = no_progress) -> Report:
    """`path` is ~/.claude, a folder within it, or one transcript."""
    return import_files(writer, path, progress, Translator, _find)


def follow(writer: Writer, transcript: Path) -> list[StoredMessage]:
    return follow_file(writer, Path(transcript), Translator)


def _find(folder: Path) -> Iterable[Path]:
    top = next(top for top in (folder / ".claude" / "projects", folder / "projects", folder) if top.is_dir())
    return (path for path in top.rglob("*.jsonl") if path.name != "history.jsonl")


class Translator(translation.Translator):
    SOURCE = "claude-code"

    def feed(self, record: Record) -> list[Message]:
        kind, time = record["type"], record.get("timestamp")
        if kind == "attachment" and record["attachment"].get("type") == "queued_command":  # typed during a turn
            kind, content = "user", record["attachment"]["prompt"]
        elif kind in ("user", "assistant"):
            content = record["message"]["content"]
        else:
            self.unknown.update([] if kind in _BOOKKEEPING else [str(kind)])
            return []
        self._locate(record)
        key = record.get("uuid") or self.position
        if record.get("isMeta") or record.get("isCompactSummary") or record.get("isApiErrorMessage"):
            return []
        if kind == "assistant":
            for call in blocks(content, "tool_use"):
                self._call(call["id"], call["name"], call.get("input"))
            return self._assistant(text_of(content), time, key)
        steps = [step for result in blocks(content, "tool_result") for step in self._result(result, time)]
        text = _plain(content)
        if text.startswith(("<command-name>", "<command-message>")):  # as it was typed: /review 12
            text = " ".join(_COMMAND_TAG.sub(" ", text).split())
        return steps + ([] if text.startswith(_NOT_THE_USER) else self._user(text, time, key))

    def _result(self, result: Record, time: object) -> list[Message]:
        call_id, output = result["tool_use_id"], _plain(result.get("content"))
        failed = None if _UNFINISHED.search(output[:300]) else bool(result.get("is_error"))
        return self._step(call_id, output, failed, time, call_id)

    def _locate(self, record: Record) -> None:
        session, cwd = str(record["sessionId"]), str(record.get("cwd") or "")
        if record.get("isSidechain"):
            self.conversation = Conversation(f"{session}/agent-{record.get('agentId', '')}", cwd, "subagent")
        else:
            self.conversation = Conversation(session, cwd)


def _plain(content: object) -> str:
    return _REMINDER.sub("", text_of(content)).strip()
