"""`lorelog project`."""

import shlex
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


@app.command
def ignore(project: Name = ".", *, reason: Reason = "", common: Common = COMMON) -> None:
    """Record, review and learn nothing from a project, in any harness or import on this machine.

    For one session, start the harness with LORELOG_IGNORE=1. Example: `lorelog project ignore ~/work/client`
    """
    with common.open() as store:
        common.emit_change(store.projects.ignore(project, reason=reason), "It is ignored already.")
        recorded = store.transcripts.sessions(1, project=project)
    if recorded and not common.json:
        say(f"Its earlier sessions are kept. To see them: lorelog sessions --project {shlex.quote(project)}")


@app.command
def watch(project: Name = ".", *, reason: Reason = "", common: Common = COMMON) -> None:
    """Stop ignoring a project. What was said meanwhile stays out.

    Example: `lorelog project watch client`
    """
    with common.open() as store:
        common.emit_change(store.projects.watch(project, reason=reason), "It is not ignored.")


def _rows(project: Project) -> list[tuple[str, ...]]:
    other_keys = [key for key in project.keys if key not in project.checkouts]
    name = f"{project.name} (ignored)" if project.ignored else project.name
    return list(zip_longest([name], project.checkouts or ["none here"], other_keys, fillvalue=""))
