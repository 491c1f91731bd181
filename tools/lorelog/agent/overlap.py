"""Chat messages have no ids, and a caller may pass its whole history each time. This finds what is new in it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

from lorelog.decide.message import Message
from lorelog.decide.secrets.values import REDACTED
from lorelog.text.checks import well_formed
from lorelog.writer import Writer
from lorelog_eventlog.events.base import ERASED
from lorelog_projections.search import sessions
from lorelog_projections.search.sessions import StoredMessage

M = TypeVar("M", Message, StoredMessage)

_LOOK_BACK = 200  # messages before the last turn
_REMOVED = re.compile("|".join(map(re.escape, (REDACTED, ERASED, "[… cut …]"))))


def unrecorded(writer: Writer, given: list[Message], may_repeat: bool) -> list[Message]:
    """With `may_repeat`, a lone turn that equals the last one recorded is taken to have happened again."""
    if not (turns := by_turn(given)):
        return []
    with writer.transcripts.reading() as db:
        status = sessions.status(db, writer.session_id)
        start = max(0, status.messages - len(turns[-1]) - _LOOK_BACK)
        recorded = by_turn(sessions.between(db, status.number, start, status.messages) if status.described else [])
    # Steps alone cannot be told from the like steps before them.
    if recorded and turns[-1][0].role != "tool" and _begins_with(turns[-1], recorded[-1]):
        rest = turns[-1][len(recorded[-1]) :]
        is_repeat = may_repeat and (len(turns) == 1 or len(given) > status.messages)
        return turns[-1] if is_repeat and not rest else rest
    # An earlier turn may be any of those recorded: the caller may since have dropped or edited the later ones.
    end = len(given) - len(turns[-1])
    for turn in reversed(turns[:-1]):
        if recorded and _begins_with(turn, recorded[-1]):
            return given[end - len(turn) + len(recorded[-1]) :]
        if any(_begins_with(turn, other[: len(turn)]) for other in recorded):
            return given[end:]
        end -= len(turn)
    return given if status.forgotten_until is None else turns[-1]


def by_turn(messages: Sequence[M]) -> list[list[M]]:
    starts: list[int] = [place for place, message in enumerate(messages) if message.role == "user" or not place]
    return [list(messages[start:end]) for start, end in pairwise([*starts, len(messages)])]


def _begins_with(turn: list[Message], recorded: list[StoredMessage]) -> bool:
    return len(recorded) <= len(turn) and all(map(_is_stored_as, turn, recorded))


def _is_stored_as(message: Message, stored: StoredMessage) -> bool:
    if message.role != stored.role:
        return False
    if message.role == "tool":  # callers shorten old outputs
        return _reads_as(message.tool or "", stored.tool)
    return _reads_as(message.text, stored.text)


def _reads_as(text: str, stored: str) -> bool:
    text = well_formed(text).strip()
    first, *others = (piece.strip() for piece in _REMOVED.split(stored))
    return text.startswith(first) and text.endswith(others[-1]) if others else text == first
