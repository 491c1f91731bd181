"""Results as plain data, for `--json`, tools and the panel."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import PurePath
from typing import Any

import attrs
from msgspec import Struct

from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_projections.history import moment


def plain(value: object) -> Any:
    """Dicts, lists, strings and numbers only. Unlike the stored form, it spells out every field."""
    match value:
        case None | int() | float():
            return value
        case str():
            return str(value)  # a reason is its sentence
        case datetime():
            return value.isoformat()
        case PurePath():
            return str(value)
        case Error():
            return {"code": value.code, "message": value.message, "hint": value.hint, **plain(value.data)}
        case NewEvent():
            return {"kind": value.kind, **plain(value.body)}
        case Item():
            written = {"change": value.change, "actor": value.actor, "session": value.session, "time": moment(value.at)}
            return plain({"type": value.NOUN, "id": value.id, **value.fields(), **(written if value.change else {})})
        case Struct():
            return {name: plain(getattr(value, name)) for name in value.__struct_fields__}
        case Mapping():
            return {str(key): plain(part) for key, part in value.items()}
        case Iterable():
            return [plain(part) for part in value]
    assert attrs.has(type(value)), value
    return plain(attrs.asdict(value, recurse=False))  # type: ignore[arg-type]
