"""Applying an old decision to a state that has moved on. Undo, approval and merging all come down to this."""

from collections.abc import Mapping

import attrs

from lorelog_eventlog.error import phrase
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import Item, NewEvent, same
from lorelog_eventlog.events.memory import Entry
from lorelog_projections.state import State


@attrs.frozen
class Conflict:
    """`item` cannot be written because of what happened to the item with the id `blocker`, often itself."""

    item: Item
    blocker: str
    why: str


def reapply(old: Item | None, new: Item | None, now: Item | None) -> Item | Conflict | None:
    """What becomes of `now` under the step from `old` to `new`. Values are compared, never revisions."""
    if old and new and now:
        was, is_now = old.fields(), now.fields()
        changed = {name: value for name, value in new.fields().items() if value != was[name]}
        if all(is_now[name] in (was[name], value) or name in now.INCIDENTAL for name, value in changed.items()):
            merged = now.with_fields(**changed)
            same_words = list(merged.words()) == list(now.words())
            return merged if same_words else merged.with_fields(flag=new.flag, cleared=new.cleared)
    elif same(now, new):
        return now
    elif same(now, old):
        return new
    item = now or new or old
    assert item is not None
    return Conflict(item, item.id, "was changed since" if now else "was removed since")


def land(state: State, outcomes: Mapping[str, Item | None]) -> tuple[list[NewEvent], list[Conflict]]:
    """The events that give each item its outcome. A copy of a live item is dropped; a rival for its key conflicts."""
    final = dict(outcomes)
    conflicts = []
    draft = state.after(_events(state, final))
    for item_id, item in outcomes.items():
        rivals = draft.keyed(type(item), item.key) if item and not same(item, state.get(item_id)) else []
        rival = next((other for other in rivals if other.id != item_id and item and item.clashes(other)), None)
        if item and rival:
            if same(item, rival):
                final[item_id] = None
            else:
                del final[item_id]
                why = phrase("would clash with {noun} {id}", noun=rival.NOUN, id=rival.id[:8])
                conflicts.append(Conflict(item, rival.id, why))
            draft = state.after(_events(state, final))
    return _events(state, final), conflicts


def _events(state: State, outcomes: Mapping[str, Item | None]) -> list[NewEvent]:
    pairs = [(state.get(item_id), item) for item_id, item in outcomes.items()]
    pairs.sort(key=lambda pair: pair[1] is not None)  # endings first, so that no key is ever held twice
    return [transition(now, item) for now, item in pairs if (now and now.fields()) != (item and item.fields())]


def last_rank(state: State) -> float:
    """A rank past every entry's, the removed ones included, so that restoring one cannot disturb the order."""
    return max([state.pos, *(entry.rank for entry in state.all(Entry))]) + 1.0
