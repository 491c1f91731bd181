"""The `evolution_log` tool."""

import attrs

from lorelog.agent.caller import Caller
from lorelog.agent.tool import Result, Tool, argument
from lorelog.decide import capacity
from lorelog.files.survey import Scope
from lorelog.review.vetting import safe_reason
from lorelog.text.checks import brief
from lorelog.text.wording import summary, waiting
from lorelog_eventlog.events.memory import TARGETS
from lorelog_eventlog.events.proposals import Proposal
from lorelog_projections import history, projects
from lorelog_projections.history import Change, Filter
from lorelog_projections.state import State

_MOST_PHRASES = 6


@attrs.frozen
class Arguments:
    limit: int = argument("Up to 50", 10, between=(1, 50))


def run(session: Caller, arguments: Arguments) -> Result:
    with session.writer.read(Scope(TARGETS)) as state:
        found = history.find(state.db, Filter(), state.pos, arguments.limit)
        visible = projects.visible(state.db, session.project)
        items = [_item(state, history.load(state.db, change, state.pos), visible) for _, change in found]
        memory, user = (str(capacity.usage(state, session.writer.settings, target)) for target in TARGETS)
        pending = len(state.all(Proposal))
    lines = [f"MEMORY.md is at {memory}, USER.md at {user}." + (f" {waiting(pending)}." if pending else "")]
    lines += [
        f"{item['id']} {item['time']} {item['actor']}: {item['summary']}" + (item["reason"] and f" ({item['reason']})")
        for item in items
    ] or ["Nothing has been learned yet."]
    return {
        "message": "\n".join(lines),
        "count": len(items),
        "items": items,
        "memory_usage": memory,
        "user_usage": user,
        "pending": pending,
    }


def _item(state: State, change: Change, visible: frozenset[str]) -> dict[str, str]:
    """What a person turned down, or another project learned, is named but not quoted, or asking would teach it."""
    is_foreign = not _projects(change) <= visible
    proposals = [step.item.id for step in change.steps if isinstance(step.item, Proposal)]
    taken_back = bool(change.undone_by or change.undoes) or any(_was_rejected(state, each) for each in proposals)
    phrases = summary(change, 0 if taken_back or is_foreign else 160) or [note.kind for note in change.notes]
    from_outside = any(quote.origin == "outside" for quote in change.quotes)
    more = f" and {len(phrases) - _MOST_PHRASES} more" if len(phrases) > _MOST_PHRASES else ""
    return {
        "id": change.id[:8],
        "time": f"{change.time:%Y-%m-%d %H:%M} UTC",
        "actor": change.actor,
        "session": safe_reason(change.session),
        "summary": ("[undone] " if change.undone_by else "") + ", ".join(phrases[:_MOST_PHRASES]) + more,
        "reason": "" if change.undone_by or from_outside or is_foreign else brief(safe_reason(change.reason), 200),
    }


def _projects(change: Change) -> set[str]:
    proposed = [edit.item for step in change.steps if isinstance(step.item, Proposal) for edit in step.item.edits]
    return {getattr(item, "project", "") or "" for item in (*proposed, *(step.item for step in change.steps))}


def _was_rejected(state: State, proposal: str) -> bool:
    last = history.last_change(state.db, proposal, state.pos)
    return any((step.kind, step.item.id) == ("proposal.rejected", proposal) for step in last.steps)


TOOL = Tool(
    "evolution_log",
    "List what was learned lately, and why.",
    Arguments,
    run,
    lambda settings: settings.agent.log_tool,
)
