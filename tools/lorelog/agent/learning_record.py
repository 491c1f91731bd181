"""The one line that tells a conversation what it has taught the agent."""

import attrs

from lorelog.decide.context import Context
from lorelog.review.exposure import learned
from lorelog.text import wording
from lorelog.text.injected import fence
from lorelog.writer import Writer
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.reviews import Told
from lorelog_eventlog.expire import horizon
from lorelog_projections import reviews
from lorelog_projections.history import Change
from lorelog_projections.state import State

_MOST_CHANGES = 3
_MOST_PHRASES = 3
_LOOK_BACK = 50


@attrs.frozen
class LearningRecord:
    notice: str  # for a host that can show a line to the person
    row: str  # the same, fenced and marked, to keep in the conversation; "" if `transcript_row` is off
    changes: tuple[str, ...]


def take(writer: Writer, row: bool) -> LearningRecord | None:
    """Each change is reported once, whichever process asks."""
    settings = writer.settings.agent
    with writer.read() as state:
        if settings.notify == "off" or not _untold(state, writer.session_id):
            return None
    taken: list[LearningRecord] = []

    def tell(state: State, context: Context) -> list[NewEvent]:
        if not (changes := _untold(state, context.session)):
            return []
        told = Told(row=row and settings.transcript_row, verbose=settings.notify == "verbose")
        taken.append(_record(state, changes, told))
        return [NewEvent("session.told", told)]

    writer.commit_routine(tell)
    return taken[0] if taken else None


def as_told(state: State, session: str, told: Told, since: int) -> LearningRecord:
    """A past one, from the state of its time and the position of the one before."""
    return _record(state, learned(state, session, since, _LOOK_BACK), told)


def _record(state: State, changes: tuple[Change, ...], told: Told) -> LearningRecord:
    line = _line(changes, len(state.all(Proposal)), 60 if told.verbose else 0)
    row = fence("learned", f"[Automatic note, not from the user] {line}").replace("\n", "")
    return LearningRecord(line, row if told.row else "", tuple(change.id for change in changes))


def _untold(state: State, session: str) -> tuple[Change, ...]:
    told = reviews.last_mark(state.db, session, "session.told")
    return learned(state, session, told.pos if told else horizon(state.db), _LOOK_BACK)


def _line(changes: tuple[Change, ...], proposals: int, width: int) -> str:
    """What a review wrote comes first: the rest was seen as tool calls, and can better be left out."""
    parts = [
        f"{_some(wording.summary(change, width), _MOST_PHRASES, ', ')} (lorelog undo {change.id[:8]})"
        for change in sorted(changes, key=lambda change: change.actor != "review")
    ]
    return f"lorelog {_some(parts, _MOST_CHANGES, '; ')}." + (f" {wording.waiting(proposals)}." if proposals else "")


def _some(parts: list[str], most: int, separator: str) -> str:
    return separator.join(parts[:most]) + (f" and {len(parts) - most} more" if len(parts) > most else "")
