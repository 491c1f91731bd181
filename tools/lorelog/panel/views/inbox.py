"""What waits for a person, and what is new since they last looked."""

from typing import Literal

import attrs

from lorelog.panel import unread
from lorelog.panel.items import Done
from lorelog.panel.views.changes import grounds
from lorelog.panel.visit import Context, Visit
from lorelog.store import Store, writer_of
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.memory import TARGETS
from lorelog_projections import history

PROPOSALS = 20
NEW = 30


def inbox(visit: Visit) -> Context:
    store = visit.store
    pending = store.proposals.pending()
    page = visit.page(pending, PROPOSALS)
    with writer_of(store).read() as state:
        new = [history.load(state.db, change, state.pos) for change in unread.changes(state, visit.read_up_to, NEW + 1)]
        stale = [edit.item.id for proposal in page.rows if proposal.stale for edit in proposal.edits]
        now: dict[str, Item | None] = {item: state.get(item) for item in stale}
        is_empty = not state.pos
    return {
        "page": page,
        "waiting": len(pending),
        "grounds": {proposal.id: grounds(store, proposal.change) for proposal in page.rows},
        "now": now,
        "new": new[:NEW],
        "more_are_new": len(new) > NEW,
        "is_empty": is_empty,
        "usages": {target: store.memory.usage(target) for target in TARGETS},
        "review": store.reviews.status(),
        "review_enabled": store.settings.review.enabled,
    }


@attrs.frozen
class Decision:
    id: str
    verdict: Literal["approve", "reject"]


def decide(store: Store, form: Decision) -> Done:
    settle = store.proposals.approve if form.verdict == "approve" else store.proposals.reject
    return Done(form.verdict, settle(form.id))


@attrs.frozen
class Read:
    change: str  # the newest that the page showed


def mark_read(store: Store, form: Read) -> Done:
    unread.mark(store, form.change)
    return Done("read")
