"""Leaving out a project or a session. What a person writes by hand is never left out."""

from functools import cache

import apsw

from lorelog.decide.context import MODELS, Context
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.ignoring import Ignoring, SessionIgnored
from lorelog_eventlog.events.proposals import Proposal
from lorelog_projections import ignoring
from lorelog_projections.state import State

VARIABLE = "LORELOG_IGNORE"
LEARNERS = (*MODELS, "guard", "import")


def ignore(state: State, context: Context, project: str) -> list[NewEvent]:
    context.require_person("ignore a project")
    return [] if ignoring.ignored_keys(state.db, project) else [NewEvent("project.ignored", Ignoring(project=project))]


def watch(state: State, context: Context, project: str) -> list[NewEvent]:
    context.require_person("watch a project")
    return [NewEvent("project.watched", Ignoring(project=key)) for key in ignoring.ignored_keys(state.db, project)]


def ignore_session(state: State, context: Context) -> list[NewEvent]:
    is_new = context.session and not ignoring.has_session(state.db, context.session)
    return [NewEvent("session.ignored", SessionIgnored())] if is_new else []


def not_saved() -> Error:
    message = "The user has told lorelog to learn nothing in this project or session, so nothing was saved."
    return Error("ignored", message, "Do not try again. `lorelog project list` shows which projects are ignored.")


def without_ignored(db: apsw.Connection, events: list[NewEvent]) -> list[NewEvent]:
    """Less those that would file something under an ignored project, as an import may from anywhere."""
    is_ignored = cache(lambda project: bool(project and ignoring.ignored_keys(db, project)))

    def is_kept(event: NewEvent) -> bool:
        about = [edit.item for edit in event.body.edits] if isinstance(event.body, Proposal) else [event.body]
        return not any(is_ignored(getattr(each, "project", "")) for each in about)

    return list(filter(is_kept, events))
