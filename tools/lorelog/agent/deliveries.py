"""All that lorelog gave a session. The log holds only ids, so each text is made again from the state of its time."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Literal

import attrs

from lorelog.agent.advice import Offer
from lorelog.agent.learning_record import as_told
from lorelog.agent.prompt import View, continuation, size_of
from lorelog.decide import capacity, cause_blocks, stop_blocks
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.lessons import Offered
from lorelog_eventlog.events.memory import TARGETS, Entry
from lorelog_eventlog.events.reviews import Listed, Shown, Told
from lorelog_eventlog.events.rules import Stopped
from lorelog_eventlog.expire import horizon
from lorelog_projections import causes, memory_file, reviews
from lorelog_projections.causes import KnownCause
from lorelog_projections.history import moment
from lorelog_projections.state import State

How = Literal["prompt", "entries", "advice", "stop", "learned"]


@attrs.frozen
class Delivery:
    time: datetime
    how: How
    text: str
    items: Sequence[Item] = ()  # as they then were
    causes: Sequence[KnownCause] = ()
    left_out: Sequence[str] = ()  # the ids of what a limit cut
    stops: Sequence[NewEvent] = ()  # the warnings or the denial of one call
    size: tuple[int, int] = attrs.Factory(lambda self: size_of(self.text), takes_self=True)  # characters and bytes


def deliveries(state: State, session: str, only_counted: bool = False) -> list[Delivery]:
    """Oldest first. A prompt counts once, though it goes with every request.

    `only_counted` leaves out what is slow to make and adds to no count: causes, and a text whose size was logged.
    """
    end = state.pos
    marks = [event for event in reviews.marks(state.db, session) if event.pos <= end]
    found = [*_prompts(state, marks, only_counted), *_learning_records(state, marks)]
    for _, change in groupby(marks, attrgetter("change")):
        events = list(change)
        found += [(events[0].pos, each) for each in _of_change(State(state.db, events[0].pos), events, only_counted)]
    return [delivery for _, delivery in sorted(found, key=lambda pair: pair[0]) if any(delivery.size)]


def _prompts(state: State, marks: list[Event], only_counted: bool) -> Iterator[tuple[int, Delivery]]:
    views: dict[str, View] = {}
    for event in marks:
        if event.kind == "session.shown":
            views[event.change] = View.of(state, event)
        if isinstance(shown := event.body(), Shown) and (view := views.get(event.cause or event.change)):
            time, items = moment(event.at), view.items(shown)
            if shown.size and only_counted:
                yield event.pos, Delivery(time, "prompt", "", items, left_out=shown.left_out, size=shown.size)
            else:
                named = cause_blocks.in_brief(view.causes, shown)
                yield event.pos, Delivery(time, "prompt", view.text(shown), items, named, shown.left_out)


def _learning_records(state: State, marks: list[Event]) -> Iterator[tuple[int, Delivery]]:
    since = horizon(state.db)
    for event in marks:
        if isinstance(told := event.body(), Told):
            if told.row:
                record = as_told(State(state.db, event.pos), event.session, told, since)
                yield event.pos, Delivery(moment(event.at), "learned", record.row)
            since = event.pos


def _of_change(then: State, events: list[Event], only_counted: bool) -> Iterator[Delivery]:
    time = moment(events[0].at)
    match body := events[0].body():
        case Offered():
            offer = Offer.recorded(then, body)
            yield Delivery(time, "advice", offer.text, [*offer.notes, *offer.corrections, *offer.advice], offer.fixes)
        case Listed():
            entries = [entry for entry in map(then.get, body.entries) if isinstance(entry, Entry)]
            if body.by == "overflow":
                yield Delivery(time, "entries", continuation(entries), entries)
                return
            for file in ([entry for entry in entries if entry.target == target] for target in TARGETS):
                text = capacity.listing(file) if body.by == "tool" else memory_file.render(file)
                yield Delivery(time, "entries", text, file)
        case Stopped():
            stopped = [stop for event in events if isinstance(stop := event.body(), Stopped)]
            stops = [NewEvent(events[0].kind, stop) for stop in stopped]
            ids = dict.fromkeys(each for stop in stopped for each in (stop.rule, stop.lesson))
            items = [item for item in map(then.get, ids) if item]
            meetings = [] if only_counted else [stop.meeting for stop in stopped]
            known = {c.id: c for meeting in meetings for c in causes.of_meeting(then.db, meeting, then.pos)}
            text = stop_blocks.reason(then, stops)
            told = [cause for cause in known.values() if cause.worked or cause.id[:8] in text]
            yield Delivery(time, "stop", text, items, told, stops=stops)
