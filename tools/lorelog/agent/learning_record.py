"""The one line that tells a conversation what it has taught the agent."""

import attrs

from lorelog.decide.context import Context
from lorelog.review.reports import learned
from lorelog.text.injected import fence
from lorelog.text.wording import summary, waiting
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


def take(writer: Writer) -> LearningRecord | None:
    """Each change is reported once, whichever process asks."""
    settings = writer.settings.agent
    with writer.read() as state:
        if settings.notify == "off" or not _untold(state, writer.session_id):
            return None
    taken: list[LearningRecord] = []

    def tell(state: State, context: Context) -> list[NewEvent]:
        if not (changes := _untold(state, context.session)):
            return []
        line = _line(changes, len(state.all(Proposal)), 60 if settings.notify == "verbose" else 0)
        row = fence("learned", f"[Automatic note, not from the user] {line}").replace("\n", "")
        taken.append(LearningRecord(line, row if settings.transcript_row else "", tuple(c.id for c in changes)))
        return [NewEvent("session.told", Told())]

    writer.commit_routine(tell)
    return taken[0] if taken else None


def _untold(state: State, session: str) -> tuple[Change, ...]:
    told = reviews.last_mark(state.db, session, "session.told")
    return learned(state, session, told.pos if told else horizon(state.db), _LOOK_BACK)


def _line(changes: tuple[Change, ...], proposals: int, width: int) -> str:
    """What a review wrote comes first: the rest was seen as tool calls, and can better be left out."""
    parts = [
        f"{_some(summary(change, width), _MOST_PHRASES, ', ')} (lorelog undo {change.id[:8]})"
        for change in sorted(changes, key=lambda change: change.actor != "review")
    ]
    return f"lorelog {_some(parts, _MOST_CHANGES, '; ')}." + (f" {waiting(proposals)}." if proposals else "")


def _some(parts: list[str], most: int, separator: str) -> str:
    return separator.join(parts[:most]) + (f" and {len(parts) - most} more" if len(parts) > most else "")
