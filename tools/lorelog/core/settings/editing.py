"""Changing the text of config.toml, with its comments, order and line endings intact."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array, InlineTable, Table

from lorelog.core import settings


def edited(text: str, changes: Mapping[str, Any], path: Path) -> str:
    """`text` with each `table.key` set to its value, or removed for None. Refuses a result that would not load."""
    settings.parse(text, path)
    document = tomlkit.parse(text)
    for name, value in changes.items():
        table, _, key = name.partition(".")
        if value is not None:
            _put(document.setdefault(table, tomlkit.table()), key, value)
        elif key in document.get(table, ()):
            del document[table][key]
            if not document[table] and "#" not in tomlkit.dumps({table: document[table]}):
                del document[table]
    result = tomlkit.dumps(document)
    if "\r\n" in text:
        result = result.replace("\r\n", "\n").replace("\n", "\r\n")
    settings.parse(result, path)
    return result


def _put(table: Any, key: str, value: Any) -> None:
    old = table.get(key)
    if isinstance(old, Array | AoT) and isinstance(value, list | tuple) and value:
        _update_list(old, list(value))
    elif old != value or isinstance(old, bool) != isinstance(value, bool):
        inline = isinstance(table, InlineTable) and isinstance(value, list | tuple)
        table[key] = _update_list(tomlkit.array(), list(value)) if inline else value
        if old is None and isinstance(table, Table):
            _move_above_comments(table, key)


def _move_above_comments(table: Table, key: str) -> None:
    """tomlkit adds a key below a table's last comments, which are usually about the next table."""
    body = table.value.body
    place = next(index for index, (name, _) in enumerate(body) if name == key)
    if not isinstance(body[place][1], AoT):
        above = max((index + 1 for index, (name, _) in enumerate(body[:place]) if name is not None), default=0)
        body.insert(above, body.pop(place))


def _update_list(old: Any, new: list[Any]) -> Any:
    """In place, so that the members which stay keep their comments."""
    for index in reversed(range(len(old))):
        if old[index] not in new:
            del old[index]
    for index, member in enumerate(new):
        if index >= len(old) or old[index] != member:
            old.insert(index, member)
    while len(old) > len(new):
        del old[len(old) - 1]
    return old
