"""Claude Code's transcripts: projects/<folder>/<session>.jsonl. A message's id is its record's uuid."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lorelog.decide.message import Message
from lorelog.importers import translation
from lorelog.importers.lines import follow_file, import_files
from lorelog.importers.recorder import Progress, no_progress
from lorelog.importers.report import Report
from lorelog.importers.translation import MALFORMED, Conversation, Record, blocks, headless_prompt, text_of
from lorelog.writer import Writer
from lorelog_projections.search.sessions import StoredMessage

IMPORT_HELP = """\
Import Claude Code's conversations from its home, a folder or one file.

Example: `lorelog import claude-code ~/.claude`
"""

# So is any record that names its session but has no uuid, and thus no place in the conversation.
_BOOKKEEPING = (
    "system", "summary", "progress", "attachment", "file-history-snapshot", "custom-title", "ai-title", "last-prompt",
    "permission-mode", "agent-name", "tag", "mode", "pr-link", "agent-color", "worktree-state", "file-history-delta",
    "attribution-snapshot", "content-replacement", "frame-link", "relocated", "bridge-session",
)  # fmt: skip
# Claude Code writes these on the user's lines.
_NOT_THE_USER = ("<local-command-", "<bash-std", "<task-notification>", "[Request interrupted by user")
_UNFINISHED = re.compile(
    r"^(?:<tool_use_error>)?(?:The user doesn't want to|Permission to use .* denied|Command running in background"
    r"|Sibling tool call errored|Cancelled: )|\[Request interrupted by user"
)
_REFUSAL = re.compile(r"(?s)The user doesn't want to .{0,300}?the user said:\s*(.*?)(?:\n\nNote: The user's next .*)?")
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

    def __init__(self) -> None:
        super().__init__()
        self._copied = 0  # how many records a fork began with, which are its parent's
        self._queue: list[str] = []  # typed during a turn, and not yet given to the model
        self._told_by: dict[str, str] = {}  # of such a prompt, the first of the two kinds of record that may hold it

    @property
    def settled(self) -> bool:
        return super().settled and not self._queue

    def look_ahead(self, lines: Iterable[bytes]) -> None:
        """Only the replies may be marked as copies, so all up to the last of them is taken for one."""
        for position, line in enumerate(lines, 1):
            if b'"requestSessionId"' in line or b'"forkedFrom"' in line:
                with suppress(*MALFORMED):
                    record = json.loads(line)
                    if record.get("forkedFrom") or record.get("requestSessionId") not in (None, record["sessionId"]):
                        self._copied = position

    def feed(self, record: Record) -> list[Message]:
        kind, time = record["type"], record.get("timestamp")
        if kind == "queue-operation":
            return self._queue_operation(record) if self.position else []
        is_queued = kind == "attachment" and record["attachment"].get("type") == "queued_command"
        if not (is_queued or kind in ("user", "assistant")):
            if kind not in _BOOKKEEPING and ("uuid" in record or "sessionId" not in record):
                self.unknown[str(kind)] += 1
            return []
        self._locate(record)
        key = record.get("uuid") or self.position
        if self.position <= self._copied or not _is_speech(record["attachment"] if is_queued else record):
            return []
        if is_queued:
            return self._mid_turn(_typed(record["attachment"]["prompt"]), record, key)
        content = record["message"]["content"]
        if kind == "assistant":
            for call in blocks(content, "tool_use"):
                self._call(call["id"], call["name"], call.get("input"))
            return self._assistant(text_of(content), time, key)
        steps = [step for result in blocks(content, "tool_result") for step in self._result(result, record)]
        if text := _typed(content):
            self._queue = [waiting for waiting in self._queue if waiting != text]
        is_headless = _is_headless(record) and not (record.get("origin") or record.get("isSidechain"))
        return steps + self._user(headless_prompt(text) if is_headless else text, time, key)

    def _queue_operation(self, record: Record) -> list[Message]:
        """What is dequeued follows as a prompt of its own. What is removed went into the turn that was under way."""
        operation, text = record.get("operation"), _typed(record.get("content"))
        if operation == "enqueue":
            self._queue.append(text)
        elif operation not in ("dequeue", "remove"):  # the user took them back
            self._queue.clear()
        elif self._queue:
            text = self._queue.pop(self._queue.index(text) if text and text in self._queue else 0)
            if operation == "remove" and "reason" not in record:  # a version that gives one also attaches the prompt
                self.conversation = self.conversation or Conversation(str(record["sessionId"]))
                return self._mid_turn(text, record, f"queued {self.position}")
        return []

    def _mid_turn(self, text: str, record: Record, key: object) -> list[Message]:
        if self._told_by.pop(text, record["type"]) != record["type"]:
            return []
        self._told_by[text] = record["type"]
        return self._aside(text, record.get("timestamp"), key)

    def _result(self, result: Record, record: Record) -> list[Message]:
        call_id, output, time = result["tool_use_id"], _plain(result.get("content")), record.get("timestamp")
        tool = self._called(call_id)[0]
        if self._copied and not tool:  # of the last call that was copied
            return []
        unfinished = record.get("toolDenialKind") or _UNFINISHED.search(output[:300])
        failed = None if unfinished else bool(result.get("is_error"))
        words = _users_words(tool, output, bool(result.get("is_error")), record)
        step = self._step(call_id, "" if words else output, failed, time, call_id)
        return step + self._aside(words, time, f"{call_id} answer")

    def _locate(self, record: Record) -> None:
        session, cwd = str(record["sessionId"]), str(record.get("cwd") or "")
        if record.get("isSidechain"):
            self.conversation = Conversation(f"{session}/agent-{record.get('agentId', '')}", cwd, "subagent")
        else:
            self.conversation = Conversation(session, cwd, "scheduled" if _is_headless(record) else "human")


def _is_headless(record: Record) -> bool:
    return str(record.get("entrypoint")).startswith("sdk")  # `claude -p`, or a program


def _is_speech(record: Record) -> bool:
    """Whether the user or the model wrote it, and not Claude Code, another agent or a channel."""
    origin = record.get("origin")
    return not (
        any(map(record.get, ("isMeta", "isCompactSummary", "isApiErrorMessage")))
        or record.get("message", {}).get("model") == "<synthetic>"
        or record.get("commandMode", "prompt") != "prompt"
        or (isinstance(origin, dict) and origin.get("kind", "human") != "human")
    )


def _users_words(tool: str, output: str, is_error: bool, record: Record) -> str:
    """What the user said in answering a question or refusing a call. Claude Code gives it as the call's result."""
    match record:
        case {"toolUseResult": {"answers": dict(answers)}} if tool == "AskUserQuestion":
            return text_of(list(answers.values()))
        case {"userFeedback": str(words)}:
            return words
    refused = record.get("permissionDecision", {}).get("source") == "user_reject"
    # An MCP server words its own errors, and so could pass one off as the user's.
    if is_error and (refused or not tool.startswith("mcp__")) and (refusal := _REFUSAL.fullmatch(output)):
        return refusal[1]
    return output if refused and record.get("holdsPersonsWords") and not _UNFINISHED.search(output[:300]) else ""


def _typed(content: object) -> str:
    text = _plain(content)
    if text.startswith(("<command-name>", "<command-message>")):  # as it was typed: /review 12
        return " ".join(_COMMAND_TAG.sub(" ", text).split())
    return "" if text.startswith(_NOT_THE_USER) else text


def _plain(content: object) -> str:
    return _REMINDER.sub("", text_of(content)).strip()
