"""The changes in order, and the files as they were at any point."""

from collections.abc import Iterable
from itertools import groupby, islice
from typing import get_args

from lorelog.panel.chart import MOST_COUNTED, RANGES, chart
from lorelog.panel.visit import Context, Page, Visit
from lorelog.store import writer_of
from lorelog_eventlog.envelope import Actor
from lorelog_eventlog.events.memory import TARGETS
from lorelog_eventlog.events.proposals import LEARNED
from lorelog_projections import activity, memory_file, rules_file
from lorelog_projections.history import Change

KINDS = (*(kind.NOUN for kind in LEARNED), "rule", "proposal", "change")
CHANGES = 40
REACH = 500  # the changes looked through for one page, so that a filter that matches little costs little
LISTED = 60


def timeline(visit: Visit) -> Context:
    wanted = {name: value for name in ("session", "kind", "actor") if (value := visit.text(name))}
    page = _changes(visit, wanted, visit.text("q").strip())
    span = visit.text("range") if visit.text("range") in RANGES else "all"
    return {
        "page": page,
        "days": _grouped(page.rows),
        "is_filtered": bool(wanted or visit.text("q") or visit.text("until")),
        "chart": chart(visit.store, RANGES[span]),
        "span": span,
        "ranges": RANGES,
        "most_counted": MOST_COUNTED,
        "actors": get_args(Actor),
        "kinds": KINDS,
    }


def _changes(visit: Visit, wanted: dict[str, str], text: str) -> Page[Change]:
    """The narrowest filter goes to the log's indexes; the others are tried on what it gives."""
    store = visit.snapshot
    if until := visit.text("until"):
        store = store.at(f"{until}T23:59:59.999")
    narrowest: Context = dict(islice(wanted.items(), 1))
    newest = visit.but(before=None) if visit.text("before") else ""
    found: list[Change] = []
    last = ""
    for looked_at, change in enumerate(store.log(before=visit.text("before") or None, **narrowest)):
        if len(found) == CHANGES or looked_at == REACH:
            return Page(found, newest, visit.but(before=last))
        if _matches(change, wanted) and (not text or change.mentions(text)):
            found.append(change)
        last = change.id
    return Page(found, newest)


def _matches(change: Change, wanted: dict[str, str]) -> bool:
    nouns = {step.item.NOUN for step in change.steps} | {note.kind.partition(".")[0] for note in change.notes}
    return wanted.get("actor", change.actor) == change.actor and ("kind" not in wanted or wanted["kind"] in nouns)


def _grouped(changes: Iterable[Change]) -> list[list[list[list[Change]]]]:
    """By day, then by session, then by review, since a review that a harness ran call by call is several changes."""
    return [
        [
            [list(review) for _, review in groupby(session, lambda c: (c.actor == "review" and c.cause) or c.id)]
            for _, session in groupby(day, lambda change: change.session)
        ]
        for _, day in groupby(changes, lambda change: change.time.astimezone().date())
    ]


def past(visit: Visit) -> Context:
    at = visit.text("at") or "now"
    then = visit.store.at(at)
    recent = list(islice(then.log(), 2))
    with writer_of(then).read() as state:
        files = {memory_file.NAMES[target]: memory_file.render(state.entries(target)) for target in TARGETS}
        if rules := rules_file.render(state):
            files["RULES.md"] = rules
        later = activity.following(state.db, state.pos)
    return {
        "change": recent[0] if recent else None,
        "earlier": recent[1].id if recent[1:] else None,
        "later": later,
        "files": files,
        "skills": visit.page(then.skills.list(), LISTED, "skills"),
        "since": visit.page(visit.snapshot.diff(at), LISTED // 3),
    }
