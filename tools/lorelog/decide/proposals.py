"""Who may write what, and the proposals that hold the rest until a person decides."""

from typing import cast

from lorelog.decide.capacity import overflow
from lorelog.decide.context import Context
from lorelog.decide.three_way import land, last_rank
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item, NewEvent, fold_text, same
from lorelog_eventlog.events.memory import TARGETS, Entry
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import Edit, Learned, Proposal
from lorelog_eventlog.reasons import because
from lorelog_projections import history, projects
from lorelog_projections.refusals import refused_by
from lorelog_projections.state import State


def apply_or_propose(state: State, context: Context, events: list[NewEvent], wait: str = "") -> list[NewEvent]:
    """The events as they are, or one proposal for them all. `wait` says why a person must see them first."""
    if context.actor == "review":
        for edit in edits(state, events):
            refuse_turned_down(state, context, edit)
    wait = context.must_wait or wait
    if approves_all(context):
        wait = wait or because("approve-all")
    return propose(state, context, events, wait) if wait else events


def approves_all(context: Context) -> bool:
    """Whether every write of this writer waits for a person."""
    return context.staged or (context.actor == "review" and context.settings.review.approve_all)


def refuse_turned_down(state: State, context: Context, edit: Edit) -> None:
    change = _turned_down(state, edit)
    if change and history.time_of(state.db, change) > context.asked_at:
        message = f"A person already turned this down in change {change[:8]}: {brief(edit.item.label)}"
        raise Error("turned-down", message, "Only a person can bring it back.", change=change)


def _turned_down(state: State, edit: Edit) -> str:
    """The change in which a person refused this. A fact refused as an entry is refused as a note, and the reverse."""
    alike = [edit]
    if isinstance(fact := edit.after, Note):
        alike += [Edit(after=Entry(target=target, text=fact.text)) for target in TARGETS]
    if isinstance(fact, Entry | Note):
        places = projects.all_keys(state.db) if not getattr(fact, "project", "") else ()
        alike += [Edit(after=Note(text=fact.text, project=place)) for place in ("", *places)]
    return next(filter(None, (refused_by(state.db, each) for each in alike)), "")


def edits(state: State, events: list[NewEvent]) -> tuple[Edit, ...]:
    """What the events would do to each item, all told."""
    draft = state.after(events)
    items = dict.fromkeys(body.id for _, body in events if isinstance(body, Learned))
    pairs = cast(list[tuple[Learned | None, Learned | None]], [(state.get(i), draft.get(i)) for i in items])
    return tuple(Edit(before=before, after=after) for before, after in pairs if not same(before, after))


def propose(state: State, context: Context, events: list[NewEvent], why: str) -> list[NewEvent]:
    """Queue the events. A review's older proposal for the same items is withdrawn in favour of this one."""
    proposal = Proposal(id=context.new_id(), edits=edits(state, events), why=why)
    if not proposal.edits:
        return []
    pinned = {edit.before.id for edit in proposal.edits if edit.before}
    alike = [other for other in state.keyed(Proposal, proposal.key) if not stale(state, other)]
    if any(not pinned or _wording(other) == _wording(proposal) for other in alike):
        return []
    outdated = [
        other
        for other in (state.all(Proposal) if pinned else ())
        if other.actor == context.actor == "review" and all(e.before and e.before.id in pinned for e in other.edits)
    ]
    return [*(NewEvent("proposal.withdrawn", other) for other in outdated), NewEvent("proposal.queued", proposal)]


def _wording(proposal: Proposal) -> list[str]:
    """Two changes to one lesson have one key, however they differ."""
    return [fold_text(text) for edit in proposal.edits for text in edit.item.words()]


def stale(state: State, proposal: Proposal) -> list[Edit]:
    """The edits whose item is no longer the one that was pinned."""
    return [edit for edit in proposal.edits if edit.before and not same(edit.before, state.get(edit.before.id))]


def approve(state: State, context: Context, proposal: Proposal) -> list[NewEvent]:
    """Apply it whole or not at all. If it is refused, it stays pending."""
    context.require_person("approve a proposal")
    outcomes: dict[str, Item | None] = {}
    rank = last_rank(state)
    for index, edit in enumerate(proposal.edits):
        after, now = edit.after, state.get(edit.item.id)
        if isinstance(after, Entry):
            after = after.with_fields(rank=now.rank if isinstance(now, Entry) else rank + index)
        outcomes[edit.item.id] = after
    events, conflicts = land(state, outcomes)
    if changed := [edit.item for edit in stale(state, proposal)]:
        raise Error(
            "stale",
            f"Proposal {proposal.id[:8]} is stale, so nothing was applied: "
            f"the {changed[0].NOUN} {brief(changed[0].label)!r} is not as it was then.",
            f"See `lorelog show {proposal.id[:8]}`, make the change yourself if it still holds, "
            f"and `lorelog reject {proposal.id[:8]}`.",
        )
    if conflicts and (rival := state.get(conflicts[0].blocker)):
        message = f"Nothing was applied, because the {rival.NOUN} {rival.id[:8]} is already {brief(rival.label)!r}."
        hint = f"Rename or remove that {rival.NOUN} and approve again, or `lorelog reject {proposal.id[:8]}`."
        raise Error("stale", message, hint, rival=rival)
    if refusal := overflow(state, context, events):
        raise refusal
    return [NewEvent("proposal.approved", proposal), *events]


def approve_several(state: State, context: Context, chosen: list[Proposal], skip_blocked: bool) -> list[NewEvent]:
    """In their order, except that one which does not fit waits for those that make room."""
    context.require_person("approve a proposal")
    events: list[NewEvent] = []
    while chosen:
        refused = []
        for proposal in chosen:
            try:
                applied = approve(state, context, proposal)
            except Error as refusal:
                refused.append((proposal, refusal))
            else:
                state = state.after(applied)
                events += applied
        if len(refused) == len(chosen):
            if skip_blocked:
                break
            raise refused[0][1]
        chosen = [proposal for proposal, _ in refused]
    return events


def reject(context: Context, proposal: Proposal) -> list[NewEvent]:
    context.require_person("reject a proposal")
    return [NewEvent("proposal.rejected", proposal)]
