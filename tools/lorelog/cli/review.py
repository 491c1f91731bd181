"""`lorelog review`, and the review that `lorelog learn` can add."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

from cyclopts import Parameter

import lorelog
from lorelog.cli import render
from lorelog.cli.common import COMMON, Common, session_named
from lorelog.cli.output import say, warn
from lorelog.review.reports import CONFIGURE, Preview, Problem
from lorelog.store import writer_of
from lorelog_projections.history import Change, moment

_NO_HISTORY = (
    "Every turn of your own conversations has been reviewed, or is queued. Subagents and scheduled runs, such as "
    "`claude -p`, are left out; `lorelog review --session ID` reads one."
)


def review(
    *,
    session: Annotated[str | None, Parameter(help="This recorded session, in place of the queue.")] = None,
    dry_run: Annotated[bool, Parameter(help="Ask the model, but only show what would be learned.")] = False,
    common: Common = COMMON,
) -> int:
    """Review the turns that wait, with the configured model. Exits 1 if an attempt failed.

    Example: `lorelog review --session monday --dry-run`
    """
    with common.open() as store:
        session = session and session_named(store, session)
        if dry_run:
            common.emit(store.reviews.preview(session), _print_preview)
            return 0
        before = store.reviews.status().queued
        result = _outcome(store, lambda: store.reviews.run_session(session) if session else store.reviews.run())
        status = store.reviews.status()

    def show(_: object) -> None:
        _print_outcome(result)
        made = render.count(len(result["changes"]), "changes")
        left = render.count(status.queued, "turns")
        say(f"Made {made}; {left} left to review." if before or session else "No turn waits for review.")
        if status.usage.is_spent:
            say(status.notice)
        elif status.queued and not (status.model or result["failures"]):
            say(f"A login reviews only its own harness's turns. {CONFIGURE}")

    common.emit(result | {"queued": status.queued}, show)
    return int(bool(result["failures"]))


def history(
    store: lorelog.Store, project: str | None, max_calls: int | None, yes: bool, quietly: bool
) -> dict[str, Any]:
    """Say what reviewing the recorded history costs, and with `yes` do it."""
    cost = store.reviews.history_cost(max_calls, project)
    if not quietly:
        turns, sessions = render.count(cost.turns, "turns"), render.count(cost.sessions, "sessions")
        calls = render.count(cost.calls, "calls")
        price = f"Reviewing {turns} of {sessions}, newest first, takes {calls} and about {cost.tokens:,} tokens."
        say(price if cost.calls or cost.later else _NO_HISTORY)
        if cost.calls:
            say("A turn that teaches something may take a further call or two, within the same budget.")
        if cost.later:
            say(f"{render.count(cost.later, 'further calls')} would exceed the budget; run this again later to go on.")
        if cost.calls and not yes:
            say("No model was called. Add --yes to go ahead.")
    result = _outcome(store, lambda: store.reviews.run_history(max_calls=max_calls, project=project) if yes else [])
    if not quietly:
        _print_outcome(result)
        if result["changes"]:
            say(f"To take all of that back: lorelog undo {result['changes'][0].id[:8]}")
    return result | {"cost": cost}


def _outcome(store: lorelog.Store, run: Callable[[], list[Change]]) -> dict[str, Any]:
    started = moment(writer_of(store).clock())
    changes, status = run(), store.reviews.status()
    return {
        "changes": changes,
        "failures": _since(status.failures, started),
        "refusals": _since(status.refusals, started),
    }


def _since(problems: tuple[Problem, ...], started: datetime) -> list[Problem]:
    return [problem for problem in reversed(problems) if problem.time >= started]


def _print_outcome(result: dict[str, Any]) -> None:
    render.print_summaries(result["changes"])
    for problem in result["refusals"]:
        say(("refused ", "yellow"), problem.message)
    for problem in result["failures"]:
        warn(("failed: ", "bold red"), problem.message)


def _print_preview(preview: Preview) -> None:
    quotes = {quote.item: quote for quote in preview.quotes}
    waiting = [(edit, proposal.why) for proposal in preview.proposed for edit in proposal.edits]
    for edit, why in [*((edit, "") for edit in preview.applied), *waiting]:
        verb = f"propose to {edit.action}" if why else edit.action
        say((f"Would {verb} {render.place(edit.item)}", "bold"), f", because {why}" if why else "")
        render.print_diff(edit.before, edit.after)
        if quote := quotes.get(edit.item.id):
            say("    ", *render.quoted(quote))
    for refused in preview.refused:
        say(("Would refuse ", "yellow"), f"{refused.part}: {refused.message or refused.code}")
    say("Nothing was changed." if preview.applied or waiting else "Nothing would be learned.")
