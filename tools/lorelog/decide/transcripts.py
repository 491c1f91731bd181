"""What is kept of a conversation's messages."""

import json
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple, TypeVar, get_args

from lorelog.core.times import to_seconds
from lorelog.decide.message import Message
from lorelog.decide.secrets import redact
from lorelog.text.checks import checked, well_formed
from lorelog.text.injected import with_stop_marked, without_injected
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.messages import (
    DESCRIBED,
    RECORDED,
    MessageRecorded,
    Role,
    SessionDescribed,
    SessionKind,
    as_text,
)
from lorelog_projections.calls import as_data
from lorelog_projections.search.sessions import SessionStatus

MAX_TEXT = 1_000_000
MAX_NAME = 500
LAST_SECOND = 32_503_680_000  # the year 3000; a time in milliseconds lies beyond it
SEARCH_TOOL = "session_search"
ROLES = get_args(Role)
KINDS = get_args(SessionKind)

_MARGIN = 20_000  # longer than any secret

T = TypeVar("T")


class Cleaned(NamedTuple):
    role: Role
    time: int | None
    id: str
    tool: str
    text: str
    arguments: str
    failed: bool | None


def cleaned(message: Message, tool_output_limit: int) -> Cleaned:
    """The message without secrets, injected text or excess."""
    if not isinstance(message, Message) or not isinstance(message.text, str):
        raise Error(
            "bad-argument", "A message must be a lorelog.Message whose text is a string.", "Nothing was recorded."
        )
    role = one_of(message.role, ROLES, "role")
    tool = checked(message.tool, "tool name", MAX_NAME) if message.tool else ""
    limit = tool_output_limit if role == "tool" else MAX_TEXT
    # A copy of other sessions would be found in their place, and outlive their forgetting.
    is_copy = role == "tool" and tool.endswith(SEARCH_TOOL)
    text = "" if is_copy else _kept(with_stop_marked(message.text) if role == "tool" else message.text, limit)
    arguments = "" if is_copy or role != "tool" or message.arguments is None else _arguments(message.arguments, limit)
    failed = None if message.failed is None else role == "tool" and bool(message.failed)
    identity = "" if message.id is None else checked(message.id, "message id", MAX_NAME)
    return Cleaned(role, _millis(message.time), identity, tool, text, arguments, failed)


def record(
    status: SessionStatus, known: Collection[str], now: int, about: SessionDescribed, messages: Iterable[Cleaned]
) -> list[NewEvent]:
    """`known` are the ids that the session already holds."""
    number, until, seen = status.number, status.forgotten_until, set(known)
    events: list[NewEvent] = []
    for message in messages:
        identity, time = message.id, message.time
        if identity in seen or (until is not None and (now if time is None else time) <= until):
            continue
        if identity:
            seen.add(identity)
        seq = status.messages + len(events)
        events.append(NewEvent(RECORDED, MessageRecorded(number=number, seq=seq, **message._asdict())))
    if old := status.described:
        project, source = old.project or about.project, old.source or about.source
        about = SessionDescribed(number=number, id=old.id, kind=old.kind, project=project, source=source)
    return [NewEvent(DESCRIBED, about), *events] if events and about != old else events


def one_of(value: T, choices: tuple[str, ...], what: str) -> T:
    if value not in choices:
        raise Error("bad-argument", f"{value!r:.80} is not a {what}.", f"Use one of {', '.join(choices)}.")
    return value


def _arguments(given: object, limit: int) -> str:
    """As a JSON object. An argument that holds a secret or is too long is kept as text, like an output."""
    try:
        data = as_data(given)
        named = data if isinstance(data, dict) else {"input": data}
        if _kept(text := as_text(named), limit) != text:
            named = {name: _argument(name, value, limit // 2) for name, value in named.items()}
            if (kept := _kept(text := as_text(named), limit)) != text:  # too many, or a secret that spans two
                named = {"input": kept}
        return well_formed(json.dumps(named, ensure_ascii=False, separators=(",", ":")))
    except (RecursionError, ValueError):
        return '{"input":"[… cut …]"}'


def _argument(name: str, value: object, limit: int) -> object:
    kept = _kept(text := as_text({name: value}), limit)
    return value if kept == text else kept.removeprefix(f"{name}: ")


def _kept(text: str, limit: int) -> str:
    """Keeps both ends, since a command's output opens with what it did and closes with how that went."""
    text, half = without_injected(text), limit // 2
    reach = half + 2 * _MARGIN
    if len(text) <= 2 * reach:
        head = tail = redact(well_formed(text))
        if len(head) <= limit:
            return head
    else:  # only the ends are read, and a secret that was cut in two lies in their margins
        head, tail = redact(well_formed(text[:reach]))[:-_MARGIN], redact(well_formed(text[-reach:]))[_MARGIN:]
    return f"{head[:half]}\n[… cut …]\n{tail[-half:]}"


def _millis(time: datetime | float | None) -> int | None:
    if time is None:
        return None
    seconds = to_seconds(time) if isinstance(time, datetime) else time
    if not isinstance(seconds, int | float) or not 0 <= seconds < LAST_SECOND:
        raise Error(
            "bad-time", f"{time!r:.80} is not the time of a message.", "Pass a datetime, or seconds since 1970."
        )
    return round(seconds * 1000)
