"""Every kind of event, by its wire name, and how a body is split into permanent facts and erasable text."""

from functools import cache

import msgspec

from lorelog_eventlog.events import (
    compactions,
    erasures,
    lessons,
    memory,
    merges,
    messages,
    proposals,
    reviews,
    rules,
    skills,
    undo,
)
from lorelog_eventlog.events.base import PROVENANCE, Body, Item, NewEvent

VERSION = 1  # of every kind; a kind whose body changes gets its own, and is upcast on read
KINDS = {
    kind: body
    for module in (compactions, erasures, lessons, memory, merges, messages, proposals, reviews, rules, skills, undo)
    for kind, body in module.KINDS.items()
}
ITEM_KINDS = frozenset(kind for kind, body in KINDS.items() if issubclass(body, Item))


def _item_kinds(*verbs: str) -> frozenset[str]:
    return frozenset(kind for kind in ITEM_KINDS if kind.partition(".")[2] in verbs)


# The item is gone after these, and they carry none of its text.
ENDINGS = _item_kinds("removed", "approved", "rejected", "withdrawn", "retired", "expired", "evicted")
# These leave the item's words alone, so it keeps its author.
ADJUSTMENTS = _item_kinds("moved", "cleared", "enabled", "disabled", "kept")

_encode = msgspec.json.Encoder().encode


def split(fact: NewEvent) -> tuple[str, str]:
    """The body as two JSON objects: its facts, and its text ("" if it has none)."""
    fields = msgspec.to_builtins(fact.body)
    facts = {name: fields.pop(name) for name in fact.body.FACTS if name in fields}
    if fact.kind in ITEM_KINDS:
        for name in ("type", *PROVENANCE):
            fields.pop(name, None)
    return _encode(facts).decode(), _encode(fields).decode() if fields and fact.kind not in ENDINGS else ""


def join(kind: str, facts: str, text: str) -> Body:
    """The body that `split` took apart. An ending has none."""
    whole = facts if not text else text if facts == "{}" else f"{facts[:-1]},{text[1:]}"
    return _decoder(kind).decode(whole)


@cache
def _decoder(kind: str) -> "msgspec.json.Decoder[Body]":
    if kind not in KINDS:
        raise msgspec.DecodeError(f"this version knows no event of kind {kind!r}")
    return msgspec.json.Decoder(KINDS[kind])


def transition(before: Item | None, after: Item | None) -> NewEvent:
    """The event that takes an item from one state to another; None is absence."""
    item = after or before
    assert item is not None
    begins, changes, ends = item.VERBS
    return NewEvent(f"{item.NOUN}.{ends if after is None else begins if before is None else changes}", item)
