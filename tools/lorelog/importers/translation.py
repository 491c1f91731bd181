"""What the harnesses' records have in common. Nothing here touches a store or a file."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple

from lorelog.decide.message import Message
from lorelog.decide.transcripts import LAST_SECOND
from lorelog_eventlog.events.messages import SessionKind, as_text
from lorelog_projections.calls import as_data

Record = dict[str, Any]

MALFORMED = (LookupError, TypeError, AttributeError, ValueError, RecursionError)  # what `feed` raises on a bad record


class Conversation(NamedTuple):
    session: str
    cwd: str = ""
    kind: SessionKind = "human"


class Translator:
    """Turns one session's records, in order, into messages. A tool's call and its result become one step."""

    SOURCE: ClassVar[str]

    def __init__(self) -> None:
        self.conversation: Conversation | None = None  # that the last record belongs to
        self.position = 0  # how many records have been read, this one included
        self.unknown: Counter[str] = Counter()  # types of record
        self._calls: dict[str, tuple[str, object]] = {}

    def look_ahead(self, lines: Iterable[bytes]) -> None:
        """Called before a file is read from its start, for a format whose records do not all speak for themselves."""

    def feed(self, record: Record) -> list[Message]:
        raise NotImplementedError

    @property
    def settled(self) -> bool:
        """Whether reading could start afresh here: no call awaits its result."""
        return not self._calls

    def _call(self, call_id: object, name: object, arguments: object) -> None:
        self._calls[str(call_id)] = _label(name or ""), as_data(arguments)

    def _called(self, call_id: object) -> tuple[str, object]:
        """The tool and the arguments of a call that awaits its result."""
        return self._calls.get(str(call_id), ("", None))

    def _step(
        self, call_id: object, output: object, failed: bool | None, time: object, key: object, name: object = ""
    ) -> list[Message]:
        tool, arguments = self._calls.pop(str(call_id), (_label(name or ""), None))
        return [Message("tool", text_of(output).strip(), seconds(time), tool or None, _label(key), arguments, failed)]

    def _user(self, text: str, time: object, key: object) -> list[Message]:
        if text.strip():
            self._calls.clear()  # they were interrupted
        return self._aside(text, time, key)

    def _aside(self, text: str, time: object, key: object) -> list[Message]:
        """What the user says while the turn goes on."""
        return [Message("user", text, seconds(time), id=_label(key))] if text.strip() else []

    def _assistant(self, text: str, time: object, key: object) -> list[Message]:
        return [Message("assistant", text, seconds(time), id=_label(key))] if text.strip() else []


def headless_prompt(text: str) -> str:
    """Piped text cannot be told from the argument, so all of a longer prompt gets the mark that Codex puts on it."""
    return f"<stdin>\n{text.strip()}\n</stdin>" if "\n" in text.strip() else text


def text_of(content: object) -> str:
    """The text in a string or a list of blocks. Images and reasoning have none."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        is_text = content.get("type", "text") in ("text", "input_text", "output_text")
        return text_of(content.get("text", content.get("content"))) if is_text else ""
    return "" if content is None else str(content)


def blocks(content: object, kind: str) -> list[Record]:
    return [b for b in content if isinstance(b, dict) and b.get("type") == kind] if isinstance(content, list) else []


def unpacked(value: object) -> object:
    """A string that holds a JSON object, as text; anything else as it is."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError, RecursionError):
            return as_text(json.loads(value))
    return value


def seconds(time: object) -> float | None:
    """From ISO text, seconds or milliseconds. A message is still worth having without its time."""
    if isinstance(time, str):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(time)
            time = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not isinstance(time, int | float) or not 0 <= time < LAST_SECOND * 1000:
        return None
    return time if time < LAST_SECOND else time / 1000


def _label(value: object) -> str:
    return str(value).replace("\0", "")[:200]
