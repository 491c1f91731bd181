"""`lorelog pending`, `approve` and `reject`."""

from lorelog.cli import render
from lorelog.cli.common import COMMON, At, Common, Reason
from lorelog.cli.output import say
from lorelog.core.times import ago
from lorelog.subjects.proposals import Pending


def pending(*, at: At = None, common: Common = COMMON) -> None:
    """List the proposals that wait for you, each with all the text that it would destroy.

    Example: `lorelog pending`
    """
    with common.open(at) as store:
        common.emit(store.proposals.pending(), _print_pending)


def approve(id: str, *, reason: Reason = "", common: Common = COMMON) -> None:
    """Apply a proposal. If what it would replace has changed since, nothing is applied.

    Example: `lorelog approve 9c1e`
    """
    with common.open() as store:
        common.emit_change(store.proposals.approve(id, reason=reason))


def reject(id: str, *, reason: Reason = "", common: Common = COMMON) -> None:
    """Turn a proposal down. No review will make it again.

    Example: `lorelog reject 9c1e --reason "We still use make."`
    """
    with common.open() as store:
        common.emit(store.proposals.reject(id, reason=reason), lambda change: render.print_summaries([change]))


def _print_pending(proposals: list[Pending]) -> None:
    for proposal in proposals:
        change = proposal.change
        session = f" in session {change.session}" if change.session else ""
        say(render.short(proposal.id), " from ", render.actor(change.actor), (f" {ago(change.time)}{session}", "dim"))
        if change.reason not in ("", proposal.why):
            say(f"  Reason: {change.reason}")
        say(f"  Waits because {proposal.why}.")
        if proposal.quote:
            say("  ", *render.quoted(proposal.quote))
        if proposal.stale:
            say(("  Stale: what it would replace has changed since, so it can only be rejected.", "bold red"))
        for edit in proposal.edits:
            say((f"  {edit.action} {render.place(edit.item)} ", "bold"), *render.held(edit.item))
            render.print_diff(edit.before, edit.after)
        say()
    say("Decide with `lorelog approve ID` or `lorelog reject ID`." if proposals else "No proposals are waiting.")
