"""Adds entries to the text of a YAML list and takes them out again. Every other byte stays, comments and tags too."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from lorelog.core.textfile import yaml_fault
from lorelog_eventlog.error import Error

Entry = dict[str, Any]

MAX_CHARACTERS = 1_000_000


def entries(text: str, path: Path) -> list[Entry]:
    """Scalars are text, except for true and false; nothing that is tagged is evaluated."""
    top, known = _top(text, path), dict[int, Any]()
    return [_plain(node, known) for node in top.value] if top else []


def edited(text: str, path: Path, is_ours: Callable[[Entry], bool], wanted: Sequence[Entry]) -> str:
    """The text with `wanted` in place of our entries."""
    before = entries(text, path)
    if [entry for entry in before if is_ours(entry)] == list(wanted):
        return text
    for place in reversed([place for place, entry in enumerate(before) if is_ours(entry)]):
        text = _without(text, _top(text, path), place)
    for entry in wanted:
        text = _with(text, _top(text, path), json.dumps(entry, ensure_ascii=False))
    after, others = entries(text, path), sum(not is_ours(entry) for entry in before)
    if after[others:] != list(wanted):
        raise Error("bad-config", f"{path} cannot be edited safely.", "Write it as a plain list, one `- ` an entry.")
    return text if after else f"{text}[]\n" if text.strip() and not _top(text, path) else text


def composed(text: str, path: Path) -> Any:
    """Any YAML as nodes, which know their places in the text."""
    if len(text) > MAX_CHARACTERS:
        raise Error("too-large", f"{path} has over {MAX_CHARACTERS:,} characters.", "Shorten it.")
    try:
        return YAML(typ="safe", pure=True).compose(text)
    except (YAMLError, RecursionError) as failure:
        raise Error("bad-config", f"{path} is {yaml_fault(failure)}.", "Correct it, then try again.") from None


def _top(text: str, path: Path) -> Any:
    """The list's node, or None if the text holds only comments."""
    hint = "Correct it, then try again."
    top = composed(text, path)
    if top is None or top.value == "":
        return None
    if not (isinstance(top, SequenceNode) and all(isinstance(node, MappingNode) for node in top.value)):
        raise Error("bad-config", f"{path} is not a list of entries.", hint)
    return top


def _plain(node: Node, known: dict[int, Any]) -> Any:
    """Each node is read once, however many aliases it has."""
    if isinstance(node, ScalarNode):
        return node.value.lower() == "true" if str(node.tag).endswith(":bool") else node.value
    if id(node) not in known:
        known[id(node)] = None
        if isinstance(node, SequenceNode):
            known[id(node)] = [_plain(part, known) for part in node.value]
        else:
            pairs = [(key.value, part) for key, part in node.value if isinstance(key, ScalarNode)]
            known[id(node)] = {key: _plain(part, known) for key, part in pairs}
    return known[id(node)]


def _with(text: str, top: Any, entry: str) -> str:
    if top and top.flow_style and top.value:
        end = top.value[-1].end_mark.index
        return f"{text[:end]},\n  {entry}{text[end:]}"
    if top and top.flow_style:
        remark, _, tail = text[top.end_mark.index :].partition("\n")
        head, indent = (text[: top.start_mark.index] + remark.lstrip()).rstrip(" "), 0
    else:
        end, indent = (top.end_mark.index, top.start_mark.column) if top else (len(text), 0)
        head, tail = text[:end], text[end:]
    gap = "\n" if head and not head.endswith("\n") else ""
    return f"{head}{gap}{' ' * indent}- {entry}\n{tail}"


def _without(text: str, top: Any, place: int) -> str:
    node = last = top.value[place]
    while not (isinstance(last, ScalarNode) or last.flow_style):  # a block's own end lies past the comments after it
        last = last.value[-1][1] if isinstance(last, MappingNode) else last.value[-1]
    head, tail = text[: node.start_mark.index], text[last.end_mark.index :]
    if not top.flow_style:
        return head[: head.rfind("\n", 0, head.rfind("-")) + 1] + tail.partition("\n")[2]
    if comma := re.search(r",\s*\Z", head):
        return head[: comma.start()] + tail
    return head + re.sub(r"\A\s*,", "", tail)
