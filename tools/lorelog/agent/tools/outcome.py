"""What the answer to every write says."""

from lorelog.agent.caller import Caller
from lorelog.agent.tool import Result
from lorelog.core.times import ago
from lorelog.text.wording import waiting
from lorelog_eventlog.events.proposals import Proposal
from lorelog_projections.history import Change, moment


def outcome(session: Caller, change: Change | None, done: str, unchanged: str) -> Result:
    """`done` and `unchanged` are the sentences for a change that was applied and for none."""
    with session.writer.read() as state:
        pending = state.all(Proposal)
    proposal = change.proposals[0] if change and change.proposals else None
    if proposal:
        message = f"Not applied: it waits for the user's approval, because {proposal.why}. Do not repeat it."
    else:
        message = done if change else unchanged
    if pending:
        message += f" {waiting(len(pending))}; the oldest was made {ago(moment(pending[0].at))}."
    return {
        "message": message,
        "change": change.id if change else None,
        "applied": bool(change) and not proposal,
        "proposal": proposal.id if proposal else None,
        "pending": len(pending),
    }
