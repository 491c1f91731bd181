"""DSH's session logs: sessions/<folder>/<id>/session.vN.jsonl.zstd. A message's id is its event's seq."""

import re
from collections.abc import Iterable
from pathlib import Path

from lorelog.adapters.dsh.outcome import logged_failure
from lorelog.decide.message import Message
from lorelog.importers import translation
from lorelog.importers.lines import import_files
from lorelog.importers.recorder import Progress, no_progress
from lorelog.importers.report import Report
from lorelog.importers.translation import Conversation, Record, blocks, text_of
from lorelog.writer import Writer

IMPORT_HELP = """\
Import a DSH home: what its self-evolution and error-improvement plugins learned, and its conversations.

One session's log may be given in place of the home.

Example: `lorelog import dsh ~/.dsh`
"""

_LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")
_BOOKKEEPING = re.compile(
    "(agent|agent-preset|approval|assistant|command|compaction|deliverables|developer|feedback|goal|hook|image|job|llm"
    "|model|permission|plan|request|sandbox|schedule|session|session-log-deepseek|step|subagent|system|team|todo"
    "|tool-workflow|turn|web|working-directory|workspace)/.*|tool/ptc-dispatch.*|.*-chunks"
)


def import_history(writer: Writer, path: Path, progress: Progress = no_progress) -> Report:
    """`path` is DSH's home, a folder within it, or one log."""
    return import_files(writer, path, progress, Translator, _find)


def _find(folder: Path) -> Iterable[Path]:
    """A migrated session keeps its older logs beside the newest."""
    top = folder / "sessions" if (folder / "sessions").is_dir() else folder
    logs = [(int(name[1] or 0), path) for path in top.rglob("session*") if (name := _LOG_NAME.fullmatch(path.name))]
    return {path.parent: path for _, path in sorted(logs)}.values()


class Translator(translation.Translator):
    """Takes the events of a log, or the same events live."""

    SOURCE = "dsh"

    def feed(self, record: Record) -> list[Message]:
        data, time = record.get("data", {}), record.get("time")
        if record.get("surfaceOp", "append") != "append":  # a shortened stand-in for events that are still there
            return []
        match record["type"]:
            case "session":
                kind = "subagent" if record.get("origin") == "subagent" else "human"
                self.conversation = Conversation(str(record["id"]), str(record.get("cwd") or ""), kind)  # type: ignore[arg-type]
            case "user/message":
                if data["source"]["kind"] == "user":  # the rest is context from DSH and its plugins
                    return self._user(text_of(data["content"]), time, record["seq"])
            case "assistant/message":
                return self._assistant(text_of(data["message"]["content"]), time, record["seq"])
            case "tool/call":
                self._call(data["callId"], data["name"], data.get("arguments"))
            case "tool/result":
                result = next(
                    iter(blocks(data["message"]["content"], "tool-result")), data["message"]
                )  # as in version 0
                call_id = result.get("toolCallId")
                failed = logged_failure(self._called(call_id)[0], result, data.get("error") or {})
                return self._step(call_id, result["content"], failed, time, record["seq"])
            case other if not _BOOKKEEPING.fullmatch(other):
                self.unknown[other] += 1
        return []
