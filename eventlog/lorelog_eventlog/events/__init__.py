"""Every kind of event, by its wire name, and how a body is split into permanent facts and erasable text."""

from functools import cache
from typing import Any

import msgspec

from lorelog_eventlog import reasons
from lorelog_eventlog.events import (
    causes,
    compactions,
    erasures,
    expiries,
    ignoring,
    lessons,
    merges,
    messages,
    notes,
    projects,
    proposals,
    reviews,
    rules,
    sharing,
    skills,
    undo,
)
from lorelog_eventlog.events.base import PROVENANCE, Body, Item, NewEvent

KINDS = {
    kind: body
    for module in (
        causes,
        compactions,
        erasures,
        expiries,
        ignoring,
        lessons,
        merges,
        messages,
        notes,
        projects,
        proposals,
        reviews,
        rules,
        sharing,
        skills,
        undo,
    )
    for kind, body in module.KINDS.items()
}
VERSIONS = {kind: len(body.UPCASTS) + 1 for kind, body in KINDS.items()}
EXPIRING_KINDS = frozenset(kind for kind, body in KINDS.items() if body.EXPIRES)
ITEM_KINDS = frozenset(kind for kind, body in KINDS.items() if issubclass(body, Item))


def _item_kinds(*verbs: str) -> frozenset[str]:
    return frozenset(kind for kind in ITEM_KINDS if kind.partition(".")[2] in verbs)


# The item is gone after these, and they carry none of its text.
ENDINGS = _item_kinds("removed", "approved", "rejected", "withdrawn", "retired", "expired", "evicted")
# These leave the item's words alone, so it keeps its author.
ADJUSTMENTS = _item_kinds("moved", "pinned", "unpinned", "cleared", "enabled", "disabled", "kept")

_encode = msgspec.json.Encoder().encode


def split(new: NewEvent) -> tuple[str, str]:
    """The body as two JSON objects: its facts, and its text ("" if it has none)."""
    fields = msgspec.to_builtins(new.body, enc_hook=reasons.stored)
    facts = {name: fields.pop(name) for name in new.body.FACTS if name in fields}
    if new.kind in ITEM_KINDS:
        for name in ("type", *PROVENANCE):
            fields.pop(name, None)
    return _encode(facts).decode(), _encode(fields).decode() if fields and new.kind not in ENDINGS else ""


def join(kind: str, v: int, facts: str, text: str) -> Body:
    """The body that `split` took apart, in the present version of its kind. An ending has none."""
    decoder, whole = _decoder(kind), _whole(facts, text)
    return decoder.decode(whole if v >= VERSIONS[kind] else _encode(_upcast(kind, v, whole)))


def novelty(kind: str, v: int, facts: str, text: str) -> str:
    """What only a later release could have written in an event, or "". Working from it would lose that part."""
    if v > VERSIONS.get(kind, 0):
        return f"events of kind {kind!r}, version {v}"
    if kind not in ENDINGS and (
        field := _unknown_field(_upcast(kind, v, _whole(facts, text)), join(kind, v, facts, text))
    ):
        return f"a field {field[:80]!r} in events of kind {kind!r}"
    return ""


def _whole(facts: str, text: str) -> str:
    return facts if not text else text if facts == "{}" else f"{facts[:-1]},{text[1:]}"


def _upcast(kind: str, v: int, whole: str) -> dict[str, Any]:
    fields = msgspec.json.decode(whole, type=dict[str, Any])
    try:
        for upcast in KINDS[kind].UPCASTS[v - 1 :]:
            fields = upcast(fields)
    except (LookupError, TypeError, AttributeError) as failure:
        raise msgspec.DecodeError(f"it is not version {v} of {kind}: {failure!r}") from None
    return fields


def _unknown_field(stored: Any, decoded: object) -> str:
    if isinstance(decoded, msgspec.Struct):
        known = dict(zip(decoded.__struct_encode_fields__, msgspec.structs.astuple(decoded), strict=True))
        if unknown := stored.keys() - known.keys() - {decoded.__struct_config__.tag_field}:
            return str(min(unknown))
        decoded = known
    if isinstance(decoded, dict):
        stored, decoded = list(stored.values()), [decoded.get(name) for name in stored]
    if isinstance(decoded, tuple | list):
        return next(filter(None, map(_unknown_field, stored, decoded)), "")
    return ""


def vocabulary() -> str:
    """Differs between two releases if either has a kind, a version or a field that the other lacks."""
    bodies, shapes = [Body], set()
    for body in bodies:
        bodies += body.__subclasses__()
        if body.__module__.startswith(__name__):
            shapes.add((body.__name__, body.__struct_fields__))
    return repr((sorted(VERSIONS.items()), sorted(shapes)))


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
