"""The changes in order, and the files as they were at any point."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby, islice
from typing import get_args

import attrs

from lorelog.core.times import When, to_millis
from lorelog.panel.chart import MOST_COUNTED, RANGES, chart
from lorelog.panel.visit import Context, Page, Visit
from lorelog.panel.wording import Wording
from lorelog.store import writer_of
from lorelog.subjects import audit
from lorelog.subjects.audit import check_kind, require_change
from lorelog_eventlog.envelope import Actor
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import TARGETS
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import LEARNED
from lorelog_projections import activity, changes, history, memory_file, rules_file
from lorelog_projections.history import Change, Filter
from lorelog_projections.state import State

KINDS = (*(kind.NOUN for kind in LEARNED), "rule", "proposal", "change")
CHANGES = 40
REACH = 500  # the changes looked through at first, so that a page that matches little is drawn quickly
FURTHER_REACH = 5000
LISTED = 60

_COMPARED = [kind for kind in audit.ITEM_TYPES if kind is not Note]  # notes are in no file, and may be very many


def timeline(visit: Visit) -> Context:
    is_by_project = not visit.text("session")  # a conversation is shown whole
    page, is_cut = _changes(visit, is_by_project and visit.projects.chosen is not None)
    span = visit.text("range") if visit.text("range") in RANGES else "all"
    return {
        "page": page,
        "is_cut": is_cut,
        "is_by_project": is_by_project,
        "days": _grouped(page.rows, visit.t),
        "is_filtered": any(map(visit.text, ("session", "kind", "actor", "q", "since", "until"))),
        "chart": chart(visit.store, RANGES[span]),
        "span": span,
        "ranges": RANGES,
        "most_counted": MOST_COUNTED,
        "actors": get_args(Actor),
        "kinds": KINDS,
    }


def _changes(visit: Visit, is_narrowed: bool) -> tuple[Page[Change], bool]:
    """A page, and whether the search stopped short, so that it is not known if an earlier change matches."""
    wanted = Filter(
        actor=visit.text("actor") or None,
        session=visit.text("session") or None,
        kind=check_kind(visit.text("kind") or None),
        since=_millis(visit, visit.text("since"), "T00:00"),
        until=_millis(visit, visit.text("until"), "T23:59:59.999"),
    )
    text, before = visit.text("q").strip(), visit.text("skip") or visit.text("before")
    with writer_of(visit.store).read() as state:
        start = history.start_of(state.db, require_change(state, before).id) - 1 if before else None
    reach = FURTHER_REACH if before else REACH
    found: list[Change] = []
    last = ""
    for looked_at, change in enumerate(audit.changes(writer_of(visit.store), wanted, None, start)):
        if looked_at == reach:
            page = visit.trail(found, "before", last)
            return page if found else attrs.evolve(page, next=visit.but(skip=last)), True
        is_elsewhere = is_narrowed and change.steps and not visit.projects.narrowed(step.item for step in change.steps)
        if not is_elsewhere and (not text or change.mentions(text)):
            if len(found) == CHANGES:
                return visit.trail(found, "before", last), False
            found.append(change)
        last = change.id
    return visit.trail(found, "before", ""), False


def _millis(visit: Visit, typed: str, rest: str) -> int | None:
    """A day or a minute as the reader typed it, completed to a moment in their zone."""
    try:
        return to_millis(datetime.fromisoformat(typed + rest).replace(tzinfo=visit.t.zone), 0) if typed else None
    except ValueError:
        raise Error("bad-time", "That is not a time.", "Choose one in the field.") from None


def _grouped(found: Iterable[Change], t: Wording) -> list[list[list[list[Change]]]]:
    """By day, then by session, then by review, since a review that a harness ran call by call is several changes."""
    return [
        [
            [list(review) for _, review in groupby(session, lambda c: (c.actor == "review" and c.cause) or c.id)]
            for _, session in groupby(day, lambda change: change.session)
        ]
        for _, day in groupby(found, lambda change: t.local(change.time).date())
    ]


def past(visit: Visit) -> Context:
    """A minute may hold several changes, so the field leads elsewhere only once it is changed."""
    at: When = visit.text("at") or "now"
    if (typed := visit.text("time")) != visit.text("shown"):
        at = history.moment(max(0, min(_millis(visit, typed, ":59.999") or 0, writer_of(visit.store).clock())))
    then = visit.store.at(at)
    recent = list(islice(then.log(), 2))
    with writer_of(then).read() as state:
        files = {memory_file.NAMES[target]: memory_file.render(state.entries(target)) for target in TARGETS}
        if rules := rules_file.render(state):
            files["RULES.md"] = rules
        later = activity.following(state.db, state.pos)
        since = audit.difference(state, State(state.db), _COMPARED)
        notes_changed = changes.latest(state.db, Note.NOUN) > state.pos
    return {
        "change": recent[0] if recent else None,
        "at": at if isinstance(at, str) else at.isoformat(),
        "time": typed or (f"{visit.t.local(recent[0].time):%Y-%m-%dT%H:%M}" if recent else ""),
        "earlier": recent[1].id if recent[1:] else None,
        "later": later,
        "files": files,
        "skills": visit.page(then.skills.list(), LISTED, "skills"),
        "since": visit.page(since, LISTED // 3),
        "notes_changed": notes_changed,
    }
