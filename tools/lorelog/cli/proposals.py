"""`lorelog pending`, `approve` and `reject`."""

import sys
from collections.abc import Sequence
from typing import Annotated

import attrs
from cyclopts import Parameter

import lorelog
from lorelog.cli import render
from lorelog.cli.common import COMMON, At, Common, Full, Reason, session_named
from lorelog.cli.output import Line, Part, say, table, warn
from lorelog.core.times import ago
from lorelog.subjects.proposals import GROUPS, Group, Pending
from lorelog.text.checks import brief
from lorelog_eventlog.envelope import Actor
from lorelog_eventlog.error import Error

_HEADINGS = {
    "corrections": "From your own words",
    "learned": "Learned while working",
    "imported": "From imports, files and other machines",
    "outside": "From outside content",
    "stale": "Stale, so they can only be rejected",
}
_FEW = 2  # so many are shown with their texts
_ROWS = 15  # for all the groups of the short list

Ids = Annotated[str, Parameter(help="Proposals. ID@VERSION is refused unless it is still as you saw it.")]
All = Annotated[bool, Parameter(name="--all", help="All that match the filters.")]
Yes = Annotated[bool, Parameter(alias="-y", help="With --all: do not ask.")]


@Parameter(name="*", group="Filters")
@attrs.frozen(kw_only=True)
class Filters:
    group: Group | None = None
    kind: Annotated[str | None, Parameter(help="memory, note, skill, lesson, recipe or rule.")] = None
    project: Annotated[str | None, Parameter(help="A project's name, or a folder in it.")] = None
    actor: Actor | None = None
    session: str | None = None
    since: Annotated[str | None, Parameter(help="A time such as 2027-01-31, yesterday or 2h.")] = None
    until: str | None = None
    text: Annotated[str | None, Parameter(alias="--grep", help="Words in the old or new text, or the source.")] = None

    def matching(self, store: lorelog.Store) -> list[Pending]:
        session = self.session and session_named(store, self.session)
        return store.proposals.pending(**attrs.asdict(attrs.evolve(self, session=session)))


_NONE = Filters()


def pending(*ids: str, filters: Filters = _NONE, full: Full = False, at: At = None, common: Common = COMMON) -> None:
    """List the proposals that wait for you, or print those that you name with all the text that they would destroy.

    Examples: `lorelog pending`, `lorelog pending 9c1e`, `lorelog pending --group outside --full`
    """
    with common.open(at) as store:
        found = [store.proposals.get(each) for each in ids] or filters.matching(store)

    def show(_: object) -> None:
        if not found:
            say("No proposals are waiting." if filters == _NONE else "No proposal matches.")
        elif ids or full or len(found) <= _FEW:
            for proposal in found if ids else sorted(found, key=lambda each: GROUPS.index(each.group)):
                _print_one(proposal, full or bool(ids))
            say("Decide with `lorelog approve ID` or `lorelog reject ID`.")
        else:
            _print_groups(found, _ROWS if filters == _NONE else None)
            say("Read one with `lorelog pending ID`. `lorelog approve` and `reject` take ids, or --all with filters.")

    common.emit(found, show)


def approve(
    *ids: Ids,
    every: All = False,
    yes: Yes = False,
    filters: Filters = _NONE,
    reason: Reason = "",
    common: Common = COMMON,
) -> None:
    """Apply proposals as one change. If one that you name cannot be applied, none is; --all leaves such ones waiting.

    Examples: `lorelog approve 9c1e 77b0`, `lorelog approve --all --group corrections --yes`
    """
    with common.open() as store:
        chosen = _chosen(store, "Approve", ids, every, yes, filters, common)
        change = store.proposals.approve(*chosen, skip_blocked=every, reason=reason) if chosen else None
    common.emit_change(change, "Nothing was approved.")
    approved = {step.item.id for step in change.steps} if change else set()
    for left in (each for each in chosen if isinstance(each, Pending) and each.id not in approved):
        warn(("skipped: ", "bold yellow"), f"{left.id[:8]} is stale or does not fit: lorelog pending {left.id[:8]}")


def reject(
    *ids: Ids,
    every: All = False,
    yes: Yes = False,
    filters: Filters = _NONE,
    reason: Reason = "",
    common: Common = COMMON,
) -> None:
    """Turn proposals down, as one change. No review will make them again.

    Examples: `lorelog reject 9c1e --reason "We still use make."`, `lorelog reject --all --group stale --yes`
    """
    with common.open() as store:
        chosen = _chosen(store, "Reject", ids, every, yes, filters, common)
        change = store.proposals.reject(*chosen, reason=reason) if chosen else None
    common.emit(change, lambda change: render.print_summaries([change]) if change else say("Nothing was rejected."))


def _chosen(
    store: lorelog.Store, verb: str, ids: Sequence[str], every: bool, yes: bool, filters: Filters, common: Common
) -> Sequence[Pending | str]:
    """Only those that were listed, as they were then: more may arrive while the person reads."""
    if bool(ids) == every or (ids and filters != _NONE):
        raise Error("usage", f"It is not clear what to {verb.lower()}.", "Give ids, or --all with any filters.")
    if not every:
        return ids
    if not (found := filters.matching(store)) or yes:
        return found
    question = f"{verb} {render.count(len(found), 'proposals')}?"
    if common.json or not sys.stdin.isatty():
        raise Error("unconfirmed", f"{question} Nothing was done.", "Read them with `lorelog pending`, then add --yes.")
    _print_groups(found, None)
    say(f"{question} [y/N]")
    return found if sys.stdin.readline().strip().lower() in ("y", "yes") else []


def _print_groups(proposals: list[Pending], rows: int | None) -> None:
    groups = {group: found for group in GROUPS if (found := [each for each in proposals if each.group == group])}
    most = rows // len(groups) if rows and len(proposals) > rows else len(proposals)
    for group, members in groups.items():
        say((f"{_HEADINGS[group]} ({len(members):,})", "bold"))
        table(_row(each) for each in members[:most])
        if rest := len(members[most:]):
            say((f"  and {rest:,} more: lorelog pending --group {group}", "dim"))


def _row(proposal: Pending) -> list[Line]:
    edit, more = proposal.edits[-1], len(proposal.edits) - 1
    text: list[Part] = [*render.held(edit.item), brief(edit.item.label, 48)]
    if edit.before and edit.after and edit.before.label != edit.after.label:
        text = [*render.held(edit.item), f"{brief(edit.before.label, 26)} -> {brief(edit.after.label, 26)}"]
    if proposal.quote and proposal.quote.origin == "outside":
        text.append((f" ({brief(proposal.quote.source.rpartition('://')[2], 24)})", "dim"))
    text.append((f" and {more} more" if more else "", "dim"))
    return [["  ", render.short(proposal.id)], f"{edit.action} {render.place(edit.item)}", text]


def _print_one(proposal: Pending, full: bool) -> None:
    change = proposal.change
    session = f" in session {change.session}" if change.session else ""
    when = f" {ago(change.time)}{session}, version {proposal.version}"
    say(render.short(proposal.id), " from ", render.actor(change.actor), (when, "dim"))
    if change.reason:
        say(f"  Reason: {change.reason}")
    say(f"  Waits because {proposal.why}.")
    if proposal.quote:
        say("  ", *render.quoted(proposal.quote))
    if proposal.stale:
        say(("  Stale: what it would replace has changed since, so it can only be rejected.", "bold red"))
    rest = "" if full else f"lorelog pending {proposal.id[:8]}"
    for edit in proposal.edits:
        say((f"  {edit.action} {render.place(edit.item)} ", "bold"), *render.held(edit.item))
        render.print_diff(edit.before, edit.after, rest, max(2, render.ROWS // len(proposal.edits)))
    say()
