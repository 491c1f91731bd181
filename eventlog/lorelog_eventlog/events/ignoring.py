"""What a person asked lorelog to leave out. None of it expires."""

from typing import ClassVar

from lorelog_eventlog.events.base import Body


class Ignoring(Body, frozen=True, kw_only=True):
    """`project.ignored` begins it, and `project.watched` ends it."""

    ROUTINE: ClassVar[bool] = False

    project: str


class SessionIgnored(Body, frozen=True, kw_only=True):
    """The envelope's session was to be left out, so a later import of its transcript leaves it out too."""


KINDS: dict[str, type[Body]] = {
    "project.ignored": Ignoring,
    "project.watched": Ignoring,
    "session.ignored": SessionIgnored,
}
