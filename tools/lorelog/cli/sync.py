"""`lorelog sync`."""

from typing import Annotated

from cyclopts import Parameter

from lorelog.cli.common import COMMON, Common
from lorelog.cli.output import say, warn
from lorelog.cli.render import print_change
from lorelog.sync.merging import Outcome


def sync(
    url: str,
    *,
    name: Annotated[str, Parameter(help="Which memory on the hub; one server holds any number.")] = "default",
    common: Common = COMMON,
) -> None:
    """Exchange what was learned with other machines, through a PostgreSQL database.

    Example: `lorelog sync postgresql://me@db.example.com/lorelog --name work`
    """
    with common.open() as store:
        common.emit(store.sync(url, name), print_outcome)


def print_outcome(outcome: Outcome) -> None:
    if outcome.change:
        print_change(outcome.change)
    moved = {"received": outcome.received, "sent": outcome.sent}
    say(f"Events: {', '.join(f'{n:,} {verb}' for verb, n in moved.items() if n) or 'none new'}.")
    for line in outcome.skipped:
        warn(("skipped: ", "bold yellow"), line)
    if outcome.waiting:
        say(f"Proposals from other machines: {outcome.waiting:,}. See `lorelog pending`.")
