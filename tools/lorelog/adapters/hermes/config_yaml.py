"""Hermes's config.yaml. It is edited as text, at the places that the parser gives, so every other byte stays."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from lorelog.adapters.shared.yaml_list import composed
from lorelog_eventlog.error import Error

# Under the name of 0.1's plugin, this one would lose to a copy of that which is still in Hermes's Python.
NAME, OLD_NAME = "lorelog-relay", "lorelog"


def enable(text: str, path: Path) -> str:
    text = _without(_unlisted(text, path, OLD_NAME), path, "disabled", NAME)
    if NAME in _listed(text, path, "enabled"):
        return text
    root = composed(text, path)
    plugins = _pair(root, "plugins")
    enabled = plugins and _pair(plugins[1], "enabled")
    if enabled:
        edited = _prepend(text, enabled, NAME)
    elif plugins:
        edited = _prepend(text, plugins, f"enabled: [{NAME}]")
    elif isinstance(root, MappingNode) and (root.flow_style or root.start_mark.column or "\n..." in text):
        edited = _prepend(text, (None, root), f"plugins: {{enabled: [{NAME}]}}")
    else:
        edited = text + ("" if text[-1:] in ("", "\n") else "\n") + _block(NAME)
    return _checked(text, edited, path, "enabled", [NAME, *_listed(text, path, "enabled")])


def disable(text: str, path: Path) -> str:
    return _unlisted(_unlisted(text, path, NAME), path, OLD_NAME)


def number(text: str, path: Path, section: str, key: str) -> int | None:
    table = _data(text, path).get(section)
    value = str(table.get(key) if isinstance(table, dict) else "").replace("_", "")
    return int(value) if value.isdecimal() and len(value) < 10 else None


def enables_old_plugin(text: str, path: Path) -> bool:
    return OLD_NAME in _listed(text, path, "enabled")


def _block(name: str) -> str:
    return f"plugins:\n  enabled:\n    - {name}\n"


def _unlisted(text: str, path: Path, name: str) -> str:
    rest = text.removesuffix(_block(name))
    return rest if rest != text and rest[-1:] in ("", "\n") else _without(text, path, "enabled", name)


def _without(text: str, path: Path, key: str, name: str) -> str:
    while name in (names := _listed(text, path, key)):
        label, items = _pair(_pair(composed(text, path), "plugins")[1], key)
        item = items.value[names.index(name)]
        head, tail = text[: item.start_mark.index], text[item.end_mark.index :]
        if items.flow_style:
            edited = head + re.sub(r"\A\s*,[ \t]*", "", tail)
        else:
            head = head.rstrip().removesuffix("-").rstrip(" ")
            edited = head + tail.lstrip(" \t").removeprefix("\n")
            if len(names) == 1:
                colon = text.index(":", label.end_mark.index) + 1
                edited = f"{edited[:colon]} []{edited[colon:]}"
        names.remove(name)
        text = _checked(text, edited, path, key, names)
    return text


def _prepend(text: str, pair: tuple[Any, Any], item: str) -> str:
    """Make `item` the first of a key's list or mapping, which may be null."""
    (key, node), is_list = pair, item == NAME
    if _is_null(node):
        colon = text.index(":", key.end_mark.index) + 1
        rest = text[node.end_mark.index if node.value else colon :]
        return f"{text[:colon]} {f'[{item}]' if is_list else f'{{{item}}}'}{rest}"
    if isinstance(node, ScalarNode):
        return text
    start = node.start_mark.index
    if node.flow_style:
        return f"{text[: start + 1]}{item}{', ' if node.value else ''}{text[start + 1 :]}"
    line = text.rfind("\n", 0, node.value[0].start_mark.index if is_list else node.value[0][0].start_mark.index) + 1
    indent = re.match(" *", text[line:])
    return f"{text[:line]}{indent and indent[0]}{'- ' if is_list else ''}{item}\n{text[line:]}"


def _checked(old: str, new: str, path: Path, key: str, names: list[Any]) -> str:
    """The new text, if it differs from the old in that one list alone."""
    before = _data(old, path)
    plugins = before.get("plugins") or {}
    try:
        inherits = "<<" in plugins or ("<<" in before and not plugins)
        if not inherits and _data(new, path) == before | {"plugins": plugins | {key: names}}:
            return new
    except Error:
        pass
    hint = f"Write plugins.{key} there as a plain list, with no anchor or merge key, then try again."
    raise Error("bad-config", f"{path} cannot be edited without changing other settings.", hint)


def _listed(text: str, path: Path, key: str) -> list[Any]:
    plugins = _data(text, path).get("plugins") or {}
    names = plugins.get(key) or [] if isinstance(plugins, dict) else None
    if not isinstance(names, list):
        raise Error("bad-config", f"In {path}, plugins.{key} is not a list.", "Correct it, then try again.")
    return names


def _data(text: str, path: Path) -> dict[str, Any]:
    """With every scalar as text. Of two equal keys the last counts, as in Hermes."""
    made: dict[int, Any] = {}

    def plain(node: Any) -> Any:
        if id(node) not in made:
            if isinstance(node, MappingNode):
                made[id(node)] = {str(key.value): plain(value) for key, value in node.value}
            elif isinstance(node, SequenceNode):
                made[id(node)] = [*map(plain, node.value)]
            else:
                made[id(node)] = None if _is_null(node) else node.value
        return made[id(node)]

    try:
        data = plain(composed(text, path)) or {}
    except RecursionError:
        data = None
    if not isinstance(data, dict):
        raise Error("bad-config", f"{path} is not a plain mapping of settings.", "Correct it, then try again.")
    return data


def _pair(node: Any, name: str) -> Any:
    pairs = node.value if isinstance(node, MappingNode) else []
    return next((pair for pair in reversed(pairs) if pair[0].value == name), None)


def _is_null(node: Any) -> bool:
    return node is None or str(node.tag).endswith(":null")
