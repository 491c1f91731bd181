"""A session is not given an imported note whose words its harness has already loaded from a file."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from lorelog.core.harnesses import HARNESSES, part
from lorelog.writer import Writer
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.notes import Note

# What `text.points` puts between the pieces of a file.
_JOINTS = re.compile(r" > |[:;]\s|…|\n|^\s*(?:-|\d+\.) |```", re.MULTILINE)


def already_loaded(writer: Writer) -> Callable[[Item | None], bool]:
    """The words are compared, since a file may be a link, a copy, cut short, or different on another branch."""

    @cache
    def loaded() -> str:
        if writer.harness not in HARNESSES or not writer.cwd:
            return ""
        home = part(writer.harness, "skill_rules").HOST.home(os.environ)
        texts = part(writer.harness, "instructions").loaded(home, Path(os.path.realpath(writer.cwd)))
        return _squeezed("\n".join(texts))

    def test(item: Item | None) -> bool:
        if not (isinstance(item, Note) and item.source and loaded()):
            return False
        pieces = _JOINTS.split(item.text)
        return all(_squeezed(piece) in loaded() for piece in pieces if f"{piece}/" not in item.source)

    return test


def _squeezed(text: str) -> str:
    """Its words, with a space around each."""
    return " ".join(["", *re.findall(r"[^\W_]+", text), ""])
