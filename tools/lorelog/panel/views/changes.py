"""One change in full, and the changes to one item."""

import attrs

from lorelog.panel.visit import Context, Page, Visit
from lorelog.review.reports import Evidence
from lorelog.store import Store, writer_of
from lorelog.subjects.audit import require_item
from lorelog_eventlog.error import Error
from lorelog_projections.history import Change, Step
from lorelog_projections.search.sessions import StoredMessage

STEPS = 20
VERSIONS = 10
QUOTED = 6  # messages of a review's evidence; the conversation has the rest
EXPOSURES = 30


@attrs.frozen
class Grounds:
    evidence: Evidence
    messages: list[StoredMessage]  # none if the session was forgotten
    read: int  # how many there were to choose from
    quotes: dict[int, str]  # by the seq of their message


def grounds(store: Store, change: Change) -> Grounds | None:
    """What a review had read when it made a change: first what it quoted, then the user's words, then the last."""
    if not (evidence := store.reviews.evidence(change)):
        return None
    quotes = {quote.seq: quote.text for quote in change.quotes}
    read = sorted(
        store.reviews.messages(evidence), key=lambda each: (each.seq in quotes, each.role == "user", each.seq)
    )
    shown = sorted(read[-max(QUOTED, len(quotes)) :], key=lambda message: message.seq)
    return Grounds(evidence, shown, len(read), quotes)


def change(visit: Visit) -> Context:
    store = visit.store
    found = store.change(visit.text("id"))
    # Following a change through the sessions that saw it takes as long as they are many, so it is done on request.
    spread = visit.page(store.reviews.spread(found), EXPOSURES, "spread") if visit.text("spread") else None
    steps = visit.page(found.steps, STEPS)
    # Proposals that were approved together may each come from another review.
    reviews = dict.fromkeys(filter(None, (found.proposed_by(step.item.id) for step in steps.rows))) or [found.id]
    read = [each for review in reviews if (each := grounds(store, store.change(review)))]
    return {"change": found, "steps": steps, "grounds": read, "spread": spread}


def history(visit: Visit) -> Context:
    with writer_of(visit.store).read() as state:
        item = require_item(state, visit.text("id"))
    page = versions(visit, item)
    if not page.rows:
        raise Error("not-found", "It did not exist yet.")
    return {"page": page, "item": page.rows[0][1][-1].item}


def versions(visit: Visit, item: str) -> Page[tuple[Change, list[Step]]]:
    """The changes to an item, newest first, each with what it did to that item."""
    start = visit.text("from") or visit.text("at")
    found = (visit.store.at(start) if start else visit.snapshot).history(item, VERSIONS + 1)
    rows = [(each, [step for step in each.steps if step.item.id == item]) for each in found[:VERSIONS]]
    return visit.trail(rows, "from", found[VERSIONS].id if found[VERSIONS:] else "")
