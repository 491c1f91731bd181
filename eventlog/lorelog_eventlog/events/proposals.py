"""The kinds of item that are learned, and the changes to them that wait for a person."""

from typing import Any, ClassVar, get_args

from msgspec import structs

from lorelog_eventlog import reasons
from lorelog_eventlog.events.base import LOCAL, Body, Item
from lorelog_eventlog.events.lessons import Lesson, Recipe
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.projects import ProjectMerge
from lorelog_eventlog.events.rules import Rule
from lorelog_eventlog.events.skills import Skill

# The one place where a kind is registered.
Learned = Entry | Note | Skill | Lesson | Recipe | ProjectMerge
LEARNED: tuple[type[Learned], ...] = get_args(Learned)
Proposed = Learned | Rule  # a rule is proposed only by a team's shared files
# Codes of `reasons`.
OUTSIDE = "outside-content"
SHARED_FILE = "shared-file"


class Edit(Body, frozen=True, kw_only=True):
    """One item, pinned as it was when the edit was proposed, and as it would be. None is absence."""

    before: Proposed | None = None
    after: Proposed | None = None

    @property
    def item(self) -> Proposed:
        item = self.after or self.before
        assert item is not None
        return item

    @property
    def action(self) -> str:
        return "remove" if not self.after else "change" if self.before else "add"

    @property
    def dedupe_key(self) -> str:
        """Equal for two edits with the same outcome."""
        return f"{self.after.NOUN} {self.after.dedupe_key}" if self.after else f"remove {self.item.id}"


def _why_as_code(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held an English sentence."""
    return fields | {"why": reasons.stored(reasons.recognised(reasons.read(fields.get("why", ""))))}


class Proposal(Item, frozen=True, kw_only=True, tag="proposal"):
    """Pending for as long as it is live."""

    NOUN: ClassVar[str] = "proposal"
    VERBS: ClassVar[tuple[str, str, str]] = ("queued", "queued", "withdrawn")
    UPCASTS = (_why_as_code,)

    edits: tuple[Edit, ...]
    why: str = ""  # why it waits; the reason for wanting it is the reason of its change

    def __post_init__(self) -> None:
        structs.force_setattr(self, "why", reasons.read(self.why))

    @property
    def from_outside(self) -> bool:
        """Then no model may be shown its text."""
        return getattr(self.why, "code", "") in (OUTSIDE, SHARED_FILE)

    @property
    def stream(self) -> str:
        return LOCAL

    @property
    def key(self) -> str:
        return "\n".join(edit.dedupe_key for edit in self.edits)

    @property
    def label(self) -> str:
        return "; ".join(f"{edit.action} {edit.item.NOUN}: {edit.item.label}" for edit in self.edits)


KINDS: dict[str, type[Body]] = {
    **{f"proposal.{verb}": Proposal for verb in ("queued", "approved", "rejected", "withdrawn")},
    # "kept": a person turned down another machine's version, which makes this one the newer of the two.
    **{f"{kind.NOUN}.{verb}": kind for kind in LEARNED for verb in (*kind.VERBS, *kind.MORE_VERBS, "cleared", "kept")},
}
