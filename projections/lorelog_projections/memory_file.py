"""MEMORY.md and USER.md, byte for byte as Hermes writes them."""

import re
from collections.abc import Iterable

from lorelog_eventlog.events.memory import Entry, Target

NAMES: dict[Target, str] = {"memory": "MEMORY.md", "user": "USER.md"}
DELIMITER = "\n§\n"
DELIMITER_LINE = re.compile(r"^[^\S\n]*§[^\S\n]*$", re.MULTILINE)


def render(entries: Iterable[Entry]) -> str:
    """The file's text. Its length in code points is the size that limits apply to."""
    return DELIMITER.join(entry.text for entry in entries)


def parse(text: str) -> list[str]:
    """The distinct entries of a file, however its lines end and its delimiters are padded."""
    pieces = (piece.strip() for piece in DELIMITER_LINE.split(unix_lines(text)))
    return list(dict.fromkeys(filter(None, pieces)))


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
