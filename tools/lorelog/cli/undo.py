"""`lorelog undo`."""

from typing import Annotated

from cyclopts import Parameter

from lorelog.cli import render
from lorelog.cli.common import COMMON, Common, Full, Reason, session_named
from lorelog.cli.output import say, warn
from lorelog.decide.undo import UndoPlan
from lorelog_eventlog.envelope import Actor

_MOST = 8  # changes in a plan
_NOTHING = "Nothing to undo."


def undo(
    *ids: Annotated[str, Parameter(help="Changes, or items to take back one step. A review is undone whole.")],
    session: Annotated[tuple[str, ...], Parameter(help="All learned in it; repeatable.", show_default=False)] = (),
    source: Annotated[str | None, Parameter(help="All from this URL, host or file, and what that led to.")] = None,
    actor: Annotated[Actor | None, Parameter(help="Undo all that this actor did; needs --since.")] = None,
    since: Annotated[str | None, Parameter(help="A time such as 2027-01-31, yesterday or 2h.")] = None,
    dry_run: Annotated[bool, Parameter(alias="-n", help="Show the plan and change nothing.")] = False,
    cascade: Annotated[bool, Parameter(help="Also undo later changes that are in the way.")] = False,
    skip_conflicts: Annotated[bool, Parameter(help="Undo only what nothing is in the way of.")] = False,
    remove: Annotated[tuple[str, ...], Parameter(help="An entry to remove, to make room.", show_default=False)] = (),
    full: Full = False,
    reason: Reason = "",
    common: Common = COMMON,
) -> int:
    """Take changes back and keep later work. An undo is a change too, so it can be undone.

    Examples: `lorelog undo 3fa2`, `lorelog undo --source example.com -n`, `lorelog undo --actor review --since 2h`
    """
    with common.open() as store:
        session = tuple(session_named(store, each) for each in session)
        plan = store.plan_undo(
            *ids, session=session, source=source, actor=actor, since=since, cascade=cascade, remove=remove
        )
        if dry_run:
            common.emit(plan, lambda _: _print_plan(plan, full))
            return int(bool(plan.overflow or (plan.conflicts and not skip_conflicts)))
        change = store.undo(
            *ids,
            session=session,
            source=source,
            actor=actor,
            since=since,
            cascade=cascade,
            skip_conflicts=skip_conflicts,
            remove=remove,
            reason=reason,
        )
    common.emit_change(change, _NOTHING)
    for conflict in plan.conflicts:
        warn(("skipped: ", "bold yellow"), str(conflict))
    return 0


def _print_plan(plan: UndoPlan, full: bool) -> None:
    if not (plan.steps or plan.conflicts):
        say(_NOTHING)
        return
    shown, rest = plan.changes if full else plan.changes[:_MOST], "" if full else "add --full"
    for change in shown:
        say("Would undo part of " if change.id in plan.partly else "Would undo ", *render.heading(change))
    if more := len(plan.changes) - len(shown):
        say((f"and {more:,} more: {rest}", "dim"))
    render.print_steps(plan.steps, rest)
    for conflict in plan.conflicts:
        say(("conflict: ", "bold red"), str(conflict))
    if plan.conflicts:
        say("--cascade would undo that work too; --skip-conflicts would leave it.")
    if plan.overflow:
        say(("does not fit: ", "bold red"), plan.overflow.message, "\n--remove ENTRY would make room.")
