"""A fifteen-bit checksum of the letters at each place in a text, for finding many unknown texts in one pass.

Python would take too long over each place, so all are worked on at once, as one large integer.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from hashlib import sha256
from itertools import pairwise

WIDTHS = (1, 2, 3, 4, 8)  # how many letters a checksum may cover

_SHUFFLED = bytes(sorted(range(256), key=lambda byte: sha256(bytes([byte])).digest()))  # part of the storage format
_SEVEN_BITS = bytes(range(128)) * 2


def width_for(length: int) -> int:
    return max(width for width in WIDTHS if width <= length)


def checksum(data: bytes) -> int:
    """Of the first of some letters, which have one byte each."""
    width = width_for(len(data))
    return ord(dict(_checksums(data[:width], {width}))[width][0])


class Anchors:
    def __init__(self, checksums_by_width: Mapping[int, Collection[int]]) -> None:
        self._patterns = {
            width: re.compile("[{}]".format("".join(f"\\u{checksum:04x}" for checksum in checksums)))
            for width, checksums in checksums_by_width.items()
        }

    def find(self, data: bytes) -> Iterator[tuple[tuple[int, int], int]]:
        """Each width and checksum that occurs, with its place."""
        for width, checksums in _checksums(data, self._patterns):
            yield from (((width, ord(hit[0])), hit.start()) for hit in self._patterns[width].finditer(checksums))


def _checksums(data: bytes, widths: Collection[int]) -> Iterator[tuple[int, str]]:
    """For each width, a character for each place, made of two neighbouring bytes. Each round widens their reach."""
    for narrower, width in pairwise((0, *WIDTHS[: WIDTHS.index(max(widths, default=1)) + 1])):
        if width > 2:
            here, further = data.translate(_SHUFFLED), data[width - narrower :]
            data = (int.from_bytes(here, "little") ^ int.from_bytes(further, "little")).to_bytes(len(data), "little")
        if width in widths:
            pairs = bytearray(2 * len(data))
            pairs[::2] = data
            if width > 1 and data:
                pairs[1:-1:2] = data[1:].translate(_SEVEN_BITS)
            yield width, pairs.decode("utf-16-le")
