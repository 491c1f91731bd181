"""How a tool call ended. DSH does not count a command that exits with a failure as an error."""

import re
from typing import NamedTuple

from lorelog.adapters.shared.wire import Json
from lorelog.importers.translation import text_of

_SHELLS = ("bash", "pwsh")
# A persistent shell reports its status only in its text.
_FINISHED = re.compile(r"^\[Command finished with exit code (-?\d+)\]\Z", re.MULTILINE)
_DIED = re.compile(r"^\[(?:Command timed out|shell killed|shell exited: code (?!0\]))", re.MULTILINE)
_LOGGED_FAILURE = re.compile(r"^\[(?:exit code: (?!0\])-?\d+\]|timed out|killed by)", re.MULTILINE)


class Outcome(NamedTuple):
    error: str | None  # None if it worked


def outcome(tool: str, result: Json) -> Outcome | None:
    """None if the call was interrupted or is still running, which says nothing either way."""
    text, error, status = text_of(result.get("content")), result.get("error") or {}, result.get("status") or {}
    if result.get("isError"):
        interrupted = str((error.get("info") or {}).get("code")).startswith("ABORTED")
        return None if interrupted else Outcome(error.get("message") or text)
    if tool not in _SHELLS:
        return Outcome(None)
    if "exitCode" in status:
        if status.get("aborted") or status.get("stopped"):
            return None
        return Outcome(text if status["exitCode"] != 0 or status.get("timedOut") else None)
    if status:
        return None
    if finished := _FINISHED.search(text):
        return Outcome(text if int(finished[1]) else None)
    return Outcome(text) if _DIED.search(text) else None


def logged_failure(tool: str, result: Json, error: Json) -> bool | None:
    """Whether a call in a session's log failed. The log keeps a command's status only in its last lines."""
    if ended := outcome(tool, {**result, "error": {"info": error}}):
        return ended.error is not None
    return None if result.get("isError") else bool(_LOGGED_FAILURE.search(text_of(result.get("content"))[-200:]))
