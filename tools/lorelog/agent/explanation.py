"""Why a session did what it did: what it was shown in each turn, what was stopped, and what it learned."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime

import attrs

from lorelog.agent.deliveries import Delivery, How, deliveries
from lorelog.review.origins import Origin, Origins
from lorelog.subjects.transcripts import Transcripts
from lorelog.text.checks import brief
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.rules import Stopped
from lorelog_eventlog.expire import horizon
from lorelog_projections import history, reviews
from lorelog_projections.causes import KnownCause
from lorelog_projections.history import Change, Filter
from lorelog_projections.search.sessions import StoredMessage


@attrs.frozen
class ShownItem:
    """An item or a cause, as it then was."""

    id: str
    type: str
    text: str  # of a lesson, recipe or skill, its title or name
    origin: Origin | None  # a cause has none
    met_in: tuple[str, ...] = ()  # the sessions that had met a cause


@attrs.frozen
class Showing:
    """One text that was put before the model."""

    turn: int
    time: datetime
    how: How
    text: str
    items: tuple[ShownItem, ...]
    left_out: tuple[str, ...]  # the ids of what a limit cut from it


@attrs.frozen
class StoppedCall:
    turn: int
    time: datetime
    tool: str
    denied: bool  # otherwise it was a warning, and the same call would then have run
    reason: str
    by: tuple[ShownItem, ...]


@attrs.frozen
class Turn:
    number: int  # from 1
    seq: int  # for `store.transcripts.read`
    request: str  # how it began


@attrs.frozen
class Explanation:
    """Each list is oldest first. Turns are told from the transcript; without one, all is in turn 1."""

    session: str
    turns: tuple[Turn, ...]
    shown: tuple[Showing, ...]
    stopped: tuple[StoppedCall, ...]
    learned: tuple[Change, ...]  # with proposals, and with what has since been undone
    expired: bool  # it began before the oldest bookkeeping that is kept, so `shown` and `stopped` may lack some


def explain(writer: Writer, session: str) -> Explanation:
    unrecorded, messages = None, []
    try:
        messages = Transcripts(writer).read(session)
    except Error as error:
        if error.code not in ("not-found", "forgotten"):
            raise
        unrecorded = error
    turns, ends = _turns(messages)
    with writer.read() as state:
        found = history.find(state.db, Filter(session=session), state.pos)[::-1]
        if unrecorded and not found and not reviews.marks(state.db, session):
            raise unrecorded
        changes = [history.load(state.db, change, state.pos) for _, change in found]
        origins, given = Origins(state), deliveries(state, session)
        shown = [_showing(origins, delivery, bisect_left(ends, delivery.time) + 1) for delivery in given]
        began = [message.time for message in messages[:1]] + [change.time for change in changes[:1]]
        expired = bool(began and (until := horizon(state.db)) and min(began) < history.time_after(state.db, until))
    stopped = [_stopped(delivery, showing) for delivery, showing in zip(given, shown, strict=True) if delivery.stops]
    learned = [change for change in changes if change.steps]
    return Explanation(session, tuple(turns), tuple(shown), tuple(stopped), tuple(learned), expired)


def _turns(messages: Sequence[StoredMessage]) -> tuple[list[Turn], list[datetime]]:
    """Also when each finished turn ended. Its start would not do: a request is often recorded after its context."""
    turns: list[Turn] = []
    ends = []
    for before, message in zip([None, *messages], messages, strict=False):
        if message.role == "user" and not (turns and before and before.role == "user"):
            ends += [before.time] if before and turns else []
            turns.append(Turn(len(turns) + 1, message.seq, brief(message.text, 200)))
    if turns and messages[-1].role == "assistant":
        ends.append(messages[-1].time)
    return turns, ends


def _showing(origins: Origins, delivery: Delivery, turn: int) -> Showing:
    items = (*(_item(origins, item) for item in delivery.items), *map(_cause, delivery.causes))
    return Showing(turn, delivery.time, delivery.how, delivery.text, items, tuple(delivery.left_out))


def _item(origins: Origins, item: Item) -> ShownItem:
    return ShownItem(item.id, item.NOUN, item.label, origins.of(item))


def _cause(cause: KnownCause) -> ShownItem:
    return ShownItem(cause.id, "cause", cause.signature, None, cause.session_ids)


def _stopped(delivery: Delivery, showing: Showing) -> StoppedCall:
    kind, first = delivery.stops[0]
    tool = first.tool if isinstance(first, Stopped) else ""
    return StoppedCall(showing.turn, showing.time, tool, kind == "call.denied", showing.text, showing.items)
