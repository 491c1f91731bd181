"""What waits for a person, and what is new since they last looked."""

from typing import Literal

import attrs

from lorelog.panel import quotes, unread
from lorelog.panel.items import Done, saved
from lorelog.panel.views.changes import grounds
from lorelog.panel.views.report import report
from lorelog.panel.visit import Context, Visit
from lorelog.store import Store, writer_of
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.memory import TARGETS
from lorelog_projections import history

PROPOSALS = 20
NEW = 30


def inbox(visit: Visit) -> Context:
    """What is new is taken from its oldest end, so that marking it read passes over nothing unseen."""
    store = visit.store
    everywhere = store.proposals.pending()
    pending = [each for each in everywhere if any(visit.projects.covers(edit.item) for edit in each.edits)]
    page = visit.page(pending, PROPOSALS)
    with writer_of(store).read() as state:
        unseen = unread.earliest(state, visit.read_up_to, NEW + 1)
        new = [history.load(state.db, change, state.pos) for change in reversed(unseen[:NEW])]
        newest = unread.changes(state, visit.read_up_to, 1)[0] if unseen[NEW:] else ""
        stale = [edit.item.id for proposal in page.rows if proposal.stale for edit in proposal.edits]
        now: dict[str, Item | None] = {item: state.get(item) for item in stale}
        queued = state.many([proposal.id for proposal in page.rows])
        is_empty = not state.pos
    return {
        "page": page,
        "waiting": len(pending),
        "elsewhere": len(everywhere) - len(pending),
        "grounds": {proposal.id: grounds(store, proposal.change) for proposal in page.rows},
        "quotes": {item.id: quotes.of_item(store, item) for item in queued},
        "report": None if pending or is_empty else report(visit),
        "now": now,
        "new": new,
        "newest_unshown": newest,
        "is_empty": is_empty,
        "usages": {target: store.memory.usage(target) for target in TARGETS},
        "review": store.reviews.status(),
        "review_enabled": store.settings.review.enabled,
    }


@attrs.frozen
class Decision:
    """Proposals are named as ID@VERSION."""

    verdict: Literal["approve", "reject"]
    id: str = ""
    ids: list[str] = attrs.Factory(list)


def decide(store: Store, form: Decision) -> Done:
    """Several are one change: if one is refused, none is settled."""
    chosen = [form.id] if form.id else form.ids
    settle = store.proposals.approve if form.verdict == "approve" else store.proposals.reject
    try:
        return saved(settle(*chosen), form.verdict)
    except Error as error:
        if error.code == "not-found":
            raise Error("settled", "A proposal has been settled since the page was drawn.") from None
        raise


@attrs.frozen
class Read:
    change: str  # the newest to count as read


def mark_read(store: Store, form: Read) -> Done:
    unread.mark(store, form.change)
    return Done("read")
