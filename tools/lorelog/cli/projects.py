"""`lorelog project`."""

from itertools import zip_longest
from typing import Annotated

from cyclopts import App, Parameter

from lorelog.cli.common import COMMON, Common, Reason
from lorelog.cli.output import say, table
from lorelog.subjects.projects import Project

app = App(help="The repositories in which something was learned or said.")

Name = Annotated[str, Parameter(help="A project's name, or a folder in it.")]


@app.command(name="list")
def list_projects(*, common: Common = COMMON) -> None:
    """List the projects, each with its checkouts on this machine.

    Example: `lorelog project list`
    """
    with common.open() as store:
        found = store.projects.list()
    rows = [row for project in found for row in _rows(project)]
    common.emit(found, lambda _: table(rows, ("name", "checkouts", "known as")) if rows else say("No projects yet."))


@app.command
def merge(project: Name, into: Name, *, reason: Reason = "", common: Common = COMMON) -> None:
    """Make two projects one, named as the second. `lorelog undo` parts them again.

    Example: `lorelog project merge old-shop shop`
    """
    with common.open() as store:
        common.emit_change(store.projects.merge(project, into, reason=reason), "They are one project already.")


def _rows(project: Project) -> list[tuple[str, ...]]:
    other_keys = [key for key in project.keys if key not in project.checkouts]
    return list(zip_longest([project.name], project.checkouts or ["none here"], other_keys, fillvalue=""))
