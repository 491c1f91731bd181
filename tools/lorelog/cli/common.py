"""The options that commands share. A command returns its exit code, or None for 0."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import attrs
from cyclopts import Parameter

import lorelog
from lorelog.cli.output import print_json, say
from lorelog.cli.render import print_change
from lorelog.store import writer_of
from lorelog_projections.history import Change

T = TypeVar("T")

At = Annotated[str | None, Parameter(help="Show the store as it was just after a change, or at a time.")]
Full = Annotated[bool, Parameter(help="Fold nothing.", show_default=False)]
Reason = Annotated[str, Parameter(help="Why; kept in the log.")]


@Parameter(name="*")
@attrs.frozen(kw_only=True)
class Common:
    store: Annotated[Path | None, Parameter(help="The store's folder; by default LORELOG_HOME, else user data.")] = None
    json: Annotated[bool, Parameter(help="Print JSON.", show_default=False)] = False

    def open(self, at: str | None = None) -> "lorelog.Store":
        store = lorelog.open(self.store)
        return store.at(at) if at else store

    def emit(self, result: T, show: Callable[[T], object]) -> None:
        """Print a result as JSON, or else through `show`."""
        if self.json:
            print_json(result)
        else:
            show(result)

    def emit_change(self, change: Change | None, otherwise: str = "Nothing to change.") -> None:
        self.emit(change, lambda change: print_change(change) if change else say(otherwise))


COMMON = Common()


def session_named(store: "lorelog.Store", start: str) -> str:
    from lorelog.subjects.transcripts import whole_session_id  # most commands start faster without transcripts

    return whole_session_id(writer_of(store), start)
