"""Projects: where their checkouts lie, and which keys stand for the same one."""

from typing import ClassVar

from lorelog_eventlog.events.base import LOCAL, SHARED, Body
from lorelog_eventlog.events.knowledge import Knowledge


class CheckoutSeen(Body, frozen=True, kw_only=True):
    """A repository was met on this machine, or has moved or changed its remote. Never expires."""

    FACTS: ClassVar[tuple[str, ...]] = ("born", "inode")

    project: str
    folder: str = ""  # none if it was met only as the origin of a local clone
    location: str  # the folder that all its worktrees lead back to
    remote: str = ""
    born: str = ""
    inode: str = ""

    @property
    def stream(self) -> str:
        """Where its folder is its key, other machines must be able to tell it from theirs at the same path."""
        return SHARED if self.born and not self.remote and self.project.startswith(self.location) else LOCAL


class ProjectMerge(Knowledge, frozen=True, kw_only=True, tag="project"):
    """Two keys stand for one project for as long as it is live. Items keep their keys, so undo parts them again."""

    NOUN: ClassVar[str] = "project"
    VERBS: ClassVar[tuple[str, str, str]] = ("merged", "merged", "removed")
    FACTS: ClassVar[tuple[str, ...]] = ("flag", "cleared")

    source: str
    into: str

    @property
    def key(self) -> str:
        return f"{self.source}\n{self.into}"

    @property
    def label(self) -> str:
        return f"{self.source} is part of {self.into}"

    @property
    def passages(self) -> tuple[str, ...]:
        return ()


KINDS: dict[str, type[Body]] = {"checkout.seen": CheckoutSeen}
