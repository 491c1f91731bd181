"""`lorelog search`, `sessions`, `read` and `forget`."""

import os
import re
from collections.abc import Iterable
from typing import Annotated

from cyclopts import Parameter

from lorelog.cli import render
from lorelog.cli.common import COMMON, Common, session_named
from lorelog.cli.output import Part, say, table
from lorelog.core.repository import find_top
from lorelog.core.times import ago
from lorelog.projects import require_project
from lorelog.store import Store, writer_of
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.messages import Role, SessionKind
from lorelog_projections.search.hits import Hit
from lorelog_projections.search.learned import LearnedHit
from lorelog_projections.search.sessions import StoredMessage, Transcript
from lorelog_projections.search.snippets import CLOSE, OPEN

Limit = Annotated[int, Parameter(help="How many to show.")]
Offset = Annotated[int, Parameter(help="How many to pass over first.")]
Project = Annotated[str | None, Parameter(help="Only sessions of this project: its name, or a folder in it.")]
Source = Annotated[str | None, Parameter(help="Only sessions of this harness, such as hermes or claude-code.")]
Kind = Annotated[SessionKind | None, Parameter(help="Only sessions of this kind.")]


def search(
    *query: str,
    limit: Limit = 10,
    offset: Offset = 0,
    session: Annotated[str | None, Parameter(help="Only this session.")] = None,
    project: Project = None,
    source: Source = None,
    kind: Kind = None,
    role: Annotated[list[Role] | None, Parameter(help="Only this role; may be repeated.")] = None,
    since: Annotated[str | None, Parameter(help="Only from this time on.")] = None,
    until: Annotated[str | None, Parameter(help="Only up to this time.")] = None,
    learned: Annotated[bool, Parameter(help="Search memory, skills, lessons and recipes instead.")] = False,
    common: Common = COMMON,
) -> None:
    """Search everything that was said. Put `--` before a query that starts with a dash.

    Example: `lorelog search how did we fix the deploy --since "30 days ago"`
    """
    if not (text := " ".join(query)).strip():
        raise Error("bad-argument", "There is nothing to search for.", "Try `lorelog search deploy`.")
    if learned and any((session, project, source, kind, role, since, until)):
        raise Error("bad-argument", "The filters apply to messages only.", "Leave them out, or leave out --learned.")
    with common.open() as store:
        if learned:
            common.emit(store.transcripts.search_learned(text, limit, offset=offset), _print_learned)
            return
        session = session and session_named(store, session)
        hits = store.transcripts.search(
            text, limit, offset=offset, session=session, project=_project(store, project), source=source, kind=kind,
            role=role, since=since, until=until,
        )  # fmt: skip
    common.emit(hits, _print_hits)


def sessions(
    *,
    limit: Limit = 20,
    offset: Offset = 0,
    project: Project = None,
    source: Source = None,
    kind: Kind = None,
    common: Common = COMMON,
) -> None:
    """List the recorded sessions, last active first.

    Example: `lorelog sessions --project . --kind human`
    """
    with common.open() as store:
        found = store.transcripts.sessions(
            limit, offset=offset, project=_project(store, project), source=source, kind=kind
        )
    common.emit(found, _print_sessions)


def read(
    session: str,
    *,
    seq: Annotated[int | None, Parameter(help="Show only this message and those around it.")] = None,
    window: Annotated[int, Parameter(help="How many messages to show on each side of --seq.")] = 5,
    common: Common = COMMON,
) -> None:
    """Print a session's messages.

    Example: `lorelog read s1 --seq 12`
    """
    with common.open() as store:
        span = () if seq is None else (seq - window, seq + window + 1)
        messages = store.transcripts.read(session_named(store, session), *span)
    common.emit(messages, lambda found: print_messages(found) if found else say("No message has such a seq."))


def forget(
    *session: str,
    idle_days: Annotated[int | None, Parameter(help="Instead, every session idle for this many days.")] = None,
    yes: Annotated[bool, Parameter(help="Confirm; this cannot be undone.")] = False,
    common: Common = COMMON,
) -> None:
    """Remove sessions for good. What was learned from them stays, and no import brings them back.

    Example: `lorelog forget s1 --yes`
    """
    if bool(session) == (idle_days is not None):
        raise Error("bad-argument", "It is not clear what to forget.", "Name sessions, or give --idle-days.")
    if not yes:
        raise Error("unconfirmed", "Forgetting cannot be undone, so nothing was done.", "Add --yes to go ahead.")
    with common.open() as store:
        if idle_days is None:
            store.transcripts.forget(*session)
        gone = list(dict.fromkeys(session)) if idle_days is None else store.transcripts.expire(idle_days)
    note = " The harness's own history and earlier backups are unchanged." if gone else ""
    common.emit({"forgotten": gone}, lambda _: say(f"Forgot {render.count(len(gone), 'sessions')}.{note}"))


def print_messages(messages: Iterable[StoredMessage], width: int | None = None) -> None:
    """Whole, or each on one line of some width."""
    for message in messages:
        say(*_heading(message))
        table([["  ", brief(message.text, width) if width else message.text]])


def _print_hits(hits: list[Hit]) -> None:
    if not hits:
        say("Nothing was found.")
        return
    table([line] for hit in hits for line in (_heading(hit), ["    ", *_marked(hit.snippet)]))
    say(("To see more of one: lorelog read SESSION --seq SEQ", "dim"))


def _print_learned(hits: list[LearnedHit]) -> None:
    if not hits:
        say("Nothing was found.")
    table([render.short(hit.id), hit.type + (" (held)" if hit.held else ""), _marked(hit.snippet)] for hit in hits)


def _print_sessions(found: list[Transcript]) -> None:
    if not found:
        say("No session was found. `lorelog import` brings in the history of a harness.")
    rows: list[list[Part]] = [
        [(each.id, "yellow"), ago(each.updated), f"{each.messages:,}", each.source, each.kind, brief(each.opening, 60)]
        for each in found
    ]
    table(rows, ["session", "active", "messages", "source", "kind", "opening"])


def _heading(message: Hit | StoredMessage) -> list[Part]:
    speaker = f" {message.role} {message.tool}".rstrip()
    time = f" {message.time.astimezone():%Y-%m-%d %H:%M}"
    return [(message.session, "yellow"), f" seq {message.seq}", (speaker, "cyan"), (time, "dim")]


def _marked(snippet: str) -> list[Part]:
    parts = re.split(f"({OPEN}[^{OPEN}{CLOSE}]*{CLOSE})", snippet)
    return [(part, "bold red" if place % 2 else "") for place, part in enumerate(parts)]


def _project(store: Store, given: str | None) -> str | None:
    """A mistyped name is refused, but a program may have filed sessions under any path."""
    if given and (os.path.isabs(given) or os.path.exists(given)) and not find_top(given):
        return os.path.abspath(given)
    return given and require_project(writer_of(store), given)
