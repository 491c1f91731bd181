"""`lorelog log`, `blame` and `diff`."""

import shlex
from itertools import islice
from typing import Annotated

from cyclopts import Parameter, validators

from lorelog.cli import render
from lorelog.cli.common import COMMON, At, Common, Full, session_named
from lorelog.cli.output import Line, say, table
from lorelog.core.plain import plain
from lorelog.core.times import ago
from lorelog.review.origins import Origin, Origins
from lorelog.store import writer_of
from lorelog.text.checks import brief
from lorelog_eventlog.envelope import Actor
from lorelog_projections.history import Change


def log(
    *,
    actor: Actor | None = None,
    session: str | None = None,
    kind: Annotated[str | None, Parameter(help="A kind such as memory.added, or its first half.")] = None,
    since: Annotated[str | None, Parameter(help="A time such as 2027-01-31, yesterday or 2h.")] = None,
    until: str | None = None,
    text: Annotated[str | None, Parameter(alias="--grep", help="Words in the reason or the old or new text.")] = None,
    limit: Annotated[int, Parameter(alias="-n", help="0 lists all.", validator=validators.Number(gte=0))] = 50,
    routine: Annotated[bool, Parameter(help="Include bookkeeping: errors, sessions, review jobs.")] = False,
    at: At = None,
    common: Common = COMMON,
) -> None:
    """List changes, newest first.

    Example: `lorelog log --actor review --since "2 days ago"`
    """
    with common.open(at) as store:
        session = session and session_named(store, session)
        found = store.log(actor=actor, session=session, kind=kind, since=since, until=until, text=text, routine=routine)
        changes = list(islice(found, limit or None))
        more = next(found, None)

    def show(changes: list[Change]) -> None:
        render.print_summaries(changes)
        if more or not changes:
            say(("There are more; --limit 0 lists all." if more else "No changes.", "dim"))

    common.emit(changes, show)


def blame(
    text: Annotated[str, Parameter(help="Only what mentions this; or `memory` or `user` for that file.")] = "",
    *,
    full: Full = False,
    at: At = None,
    common: Common = COMMON,
) -> None:
    """Say who wrote each entry, skill, lesson, recipe and rule: when, in which session, and why.

    Example: `lorelog blame pnpm`
    """
    with common.open(at) as store:
        found = store.blame(text, -1 if full or common.json else render.LISTED + 1)
        shown = found if full or common.json else found[: render.LISTED]
        with writer_of(store).read() as state:
            origins = Origins(state)
            blamed = [(item, change, origins.of(item)) for item, change in shown]
    rows: list[list[Line]] = [
        [
            render.short(change.id),
            [render.actor(origin.actor), "+", render.actor("user")] if origin.approval else render.actor(change.actor),
            (ago(change.time), "dim"),
            (render.place(item), "bold"),
            [
                *render.held(item),
                brief(item.label, 120),
                (_circumstances(change, origin), "dim"),
                *(["\n", *render.quoted(origin.quote, 120)] if origin.quote else []),
            ],
        ]
        for item, change, origin in blamed
    ]
    common.emit(
        [
            plain(item) | {"reason": change.reason, "cause": change.cause, "quote": origin.quote, "origin": origin}
            for item, change, origin in blamed
        ],
        lambda _: table(rows) if rows else say("Nothing matches." if text else "Nothing has been learned yet."),
    )
    if len(shown) < len(found):
        say((f"There are more: {shlex.join(filter(None, ['lorelog', 'blame', text, '--full']))}", "dim"))


def _circumstances(change: Change, origin: Origin) -> str:
    parts = [
        (session := change.session or origin.session) and f"session {brief(session, 40)}",
        change.undoes and "restored by an undo",
        origin.approval and f"approved from {origin.change[:8]}",
        brief(change.reason, 100),
    ]
    return f"\n{'; '.join(map(str, filter(None, parts)))}".rstrip()


def diff(old: str, new: str | None = None, *, full: Full = False, at: At = None, common: Common = COMMON) -> None:
    """Show what differs between two changes or times; without NEW, between OLD and now.

    Example: `lorelog diff yesterday`
    """
    with common.open(at) as store:
        steps = store.diff(old, new)
    rest = "" if full else f"lorelog diff {shlex.join(filter(None, (old, new)))} --full"
    common.emit(steps, lambda _: render.print_steps(steps, rest) if steps else say("No difference."))
