"""The files through which a team shares a project's items."""

from typing import ClassVar

from lorelog_eventlog.events.base import Body


class FileSeen(Body, frozen=True, kw_only=True):
    """A file as the last export or import left it. It tells a teammate's edit from one's own, so it never expires."""

    FACTS: ClassVar[tuple[str, ...]] = ("item",)

    checkout: str
    name: str
    item: str
    text: str = ""  # none if the file is gone


KINDS: dict[str, type[Body]] = {"share.seen": FileSeen}
