"""What a kind of item declares in order to be proposed, synced, searched, compared and erased like the others."""

from typing import ClassVar

from lorelog_eventlog.events.base import Item


class Knowledge(Item, frozen=True, kw_only=True):
    """An item that an agent can learn. A new kind subclasses this, and joins the union `proposals.Learned`."""

    MORE_VERBS: ClassVar[tuple[str, ...]] = ()  # of its kinds of event, beside VERBS, "cleared" and "kept"

    @property
    def substance(self) -> str:
        """The text without which it teaches nothing."""
        return self.label

    @property
    def passages(self) -> tuple[str, ...]:
        """All of its text that a search looks through."""
        return (self.substance,)

    def shown_as(self) -> dict[str, str]:
        """What a difference compares, by heading; "" is no heading."""
        return {"": self.substance}

    def applies_in(self, visible: frozenset[str]) -> bool:
        """Whether a model that works in a project may be shown it. `projects.visible` gives that project's keys."""
        return not self.held and getattr(self, "project", "") in visible
