"""The size limits of memory. Nothing is ever evicted, and shrinking is always allowed."""

import attrs

from lorelog.core.settings import Settings
from lorelog.decide.context import Context
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import TARGETS, Entry, Target
from lorelog_projections import memory_file
from lorelog_projections.state import State

NEARLY_FULL = 90  # percent
TIDY = "`lorelog tidy` proposes how to make room."


@attrs.frozen
class Usage:
    used: int
    limit: int

    @property
    def percent(self) -> int:
        return min(100, 100 * self.used // self.limit)

    def __str__(self) -> str:
        return f"{self.used:,}/{self.limit:,} chars"


def usage(state: State, settings: Settings, target: Target) -> Usage:
    return Usage(len(memory_file.render(state.entries(target))), settings.memory.limit(target))


def overflow(state: State, context: Context, events: list[NewEvent]) -> Error | None:
    """The refusal that these events deserve, judged once, on the state that they would produce."""
    touched = {body.target for _, body in events if isinstance(body, Entry)}
    for target in filter(touched.__contains__, TARGETS):
        wanted = usage(state.after(events), context.settings, target)
        if wanted.used > wanted.limit and wanted.used > (now := usage(state, context.settings, target)).used:
            shortfall, entries = wanted.used - wanted.limit, state.entries(target)
            return Error(
                "full",
                f"{memory_file.NAMES[target]} is at {now}; this would put it {shortfall} over. "
                f"Its entries:\n{listing(entries)}",
                f"Remove or shorten entries to free {shortfall} characters; one batch can do that and this together. "
                + TIDY,
                target=target,
                shortfall=shortfall,
                entries=entries,
            )
    return None


def listing(entries: list[Entry]) -> str:
    """Entries for a message, which a model may read: so without the text of those that are held."""
    return "\n".join(f"  {e.id[:8]}  {f'(held: {e.flag})' if e.held else e.text}" for e in entries)
