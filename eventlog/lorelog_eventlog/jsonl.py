"""Events as JSON Lines: one a line, with the very strings that are stored, so every hash can be checked again."""

import os
from collections.abc import Iterable, Iterator
from typing import IO, TypeVar

import msgspec

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error

MAX_LINE = 400_000_000  # bytes: a proposal holds a skill of the largest size twice, and escapes grow it

_PIECE = 1 << 20

_encoder = msgspec.json.Encoder()

E = TypeVar("E", bound=Event)


def encode(events: Iterable[Event]) -> bytes:
    return _encoder.encode_lines(events)


def read(file: IO[bytes], name: str, limit: int = MAX_LINE) -> Iterator[Event]:
    """The events of a file, checked for their form alone; `verify.Auditor` checks the rest."""
    return read_as(Event, file, name, limit)


def read_as(kind: type[E], file: IO[bytes], name: str, limit: int = MAX_LINE) -> Iterator[E]:
    """The same for lines that carry further fields."""
    decoder = msgspec.json.Decoder(kind)
    for number, line in enumerate(iter(lambda: _line(file, limit), b""), 1):
        if line is None:
            message = f"Line {number} of {name} is over the limit of {limit:,} bytes."
            raise Error("too-large", message, "Check that it is a file of events, one a line.")
        if number == 1:
            line = line.removeprefix(b"\xef\xbb\xbf")
        if line and not line.isspace():
            try:
                yield decoder.decode(line)
            except (ValueError, RecursionError) as failure:
                hint = "It must be UTF-8 as `lorelog export events` wrote it. Export it again."
                raise Error("bad-export", f"Line {number} of {name} is not an event: {failure}.", hint) from None


def _line(file: IO[bytes], limit: int) -> bytes | None:
    """None if it is too long. A long line is measured before it is held in memory."""
    line = piece = file.readline(min(limit + 1, _PIECE))
    size = len(line)
    while piece and size <= limit and not piece.endswith(b"\n"):
        size += len(piece := file.readline(_PIECE))
    if size > limit:
        return None
    if size > len(line):
        file.seek(-size, os.SEEK_CUR)
        return file.read(size)
    return line
