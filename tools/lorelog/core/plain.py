"""Results as plain data, for `--json`, tools and the panel."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import PurePath
from typing import Any

import attrs
from msgspec import Struct

from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.proposals import Edit
from lorelog_eventlog.events.skills import Skill
from lorelog_projections.history import Step, moment

_LARGE_FILE = 100_000  # characters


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
        case Step(before=Skill() as before, after=Skill() as after):
            return {"kind": value.kind, **_versions(before, after)}
        case Edit(before=Skill() as before, after=Skill() as after):
            return _versions(before, after)
        case Struct():
            return {name: plain(getattr(value, name)) for name in value.__struct_fields__}
        case Mapping():
            return {str(key): plain(part) for key, part in value.items()}
        case Iterable():
            return [plain(part) for part in value]
    assert attrs.has(type(value)), value
    return plain(attrs.asdict(value, recurse=False))  # type: ignore[arg-type]


def _versions(before: Skill, after: Skill) -> dict[str, Any]:
    """Two versions of a skill, without the text of large files that both have: a history would repeat it."""
    versions = {"before": plain(before), "after": plain(after)}
    for path, file in before.files.items():
        if len(file.text) > _LARGE_FILE and after.files.get(path) == file:
            for version in versions.values():
                version["files"][path]["text"] = None
    return versions
