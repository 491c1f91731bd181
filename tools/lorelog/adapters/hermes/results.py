"""Tool results as Hermes has them: JSON text, with `success` and `error`."""

import json
from contextlib import suppress
from typing import Any

from lorelog.agent.tool import Result

_NOT_RUN = ("blocked", "pending_approval", "disabled", "cancelled")
_INTERRUPTED = 130


def for_hermes(answer: Result) -> str:
    fields = {key: value for key, value in answer.items() if key not in ("ok", "hint")}
    if not answer["ok"]:
        fields["error"] = fields.pop("message")
    return json.dumps({"success": answer["ok"], **fields}, ensure_ascii=False)


def written(result: Result, done: str) -> Result:
    """Hermes shows the user a review's message if it says "created" or "updated", and guesses from other words."""
    if result["proposal"]:
        message = f"Proposal created, not yet saved (/lorelog approve {result['proposal'][:8]})."
        return {"ok": True, "staged": True, "message": message, "note": result["message"]}
    message = f"{done} (/lorelog undo {result['change'][:8]})." if result["change"] else "Nothing changed."
    return {"ok": True, "done": True, "message": message, "note": result["message"]}


def never_ran(result: object) -> bool:
    """The user refused or interrupted it, which says nothing about the call itself."""
    fields = _fields(result)
    return fields.get("status") in _NOT_RUN or fields.get("exit_code") == _INTERRUPTED


def error_of(result: object) -> str | None:
    """Hermes reports a command that fails as a call that worked, and explains an exit code that is no failure."""
    fields = _fields(result)
    code = None if fields.get("exit_code_meaning") else fields.get("exit_code")
    if not (code or fields.get("error") or fields.get("success") is False):
        return None
    text = "\n".join(str(fields[key]) for key in ("output", "error", "message") if fields.get(key))
    return text or (f"exit code {code}" if code else "failed")


def with_advice(result: str, advice: str) -> str:
    """As a field, because Hermes goes on to parse the result."""
    return json.dumps(_fields(result) | {"lorelog": advice}, ensure_ascii=False)


def _fields(result: object) -> dict[str, Any]:
    if isinstance(result, str) and result.startswith("{"):
        with suppress(ValueError, RecursionError):
            return dict(json.loads(result))
    return {}
