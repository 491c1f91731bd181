"""Finds a query's words in a text, and cuts out the part that shows them best."""

import os
import re
import unicodedata
from bisect import bisect_right

from lorelog_projections.search.query import Query
from lorelog_projections.tokens import is_unspaced, stems

OPEN, CLOSE = "«", "»"
WIDTH = 200
MAX_MARKS = 20  # of one word in one text

Span = tuple[int, int]

_REST_OF_WORD = re.compile(r"[a-z0-9\u00c0-\u052f]*")


class _Folding(dict[int, str]):
    """Each character's plain lower-case form, always one character long so that offsets carry over."""

    def __missing__(self, code: int) -> str:
        form = "NFKC" if is_unspaced(chr(code)) else "NFKD"
        return self.setdefault(code, unicodedata.normalize(form, chr(code)).lower()[0])


_FOLDING = _Folding()


def fold(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDING)


class Marker:
    def __init__(self, query: Query) -> None:
        self.literal = fold(query.text.strip('"“”「」?？'))
        # What every form of each word starts with, and the stems that tell its forms from other words.
        self._needles: dict[str, tuple[str, ...] | None] = {}
        for word in (fold(word) for term in query.terms for word in term.words):
            if is_unspaced(word) or any(term.prefix for term in query.terms):
                self._needles[word] = None
            else:
                self._needles[os.path.commonprefix([word, *stems(word)]) or word] = stems(word)

    def spans(self, text: str) -> tuple[list[Span], bool]:
        """Where the words are, in order, and whether the query is there just as it was typed."""
        folded = fold(text)
        spans = []
        for needle, wanted in self._needles.items():
            end = marks = 0
            while marks < MAX_MARKS and (start := folded.find(needle, end)) >= 0:
                end = start + len(needle)
                if wanted:
                    end = _word_end(folded, end)
                    if (start and _word_end(folded, start - 1) >= start) or stems(folded[start:end]) != wanted:
                        continue
                spans.append((start, end))
                marks += 1
        start = folded.find(self.literal) if self.literal else -1
        end = start + len(self.literal)
        exact = start >= 0 and not (folded[end - 1].isascii() and _word_end(folded, end - 1) > end)
        return sorted([*spans, (start, end)] if exact else spans), exact


def snippet(text: str, spans: list[Span]) -> str:
    """One line around the thickest cluster of matches, each between « and »."""
    starts = [start for start, _ in spans]
    first = 0
    if len(text) > WIDTH and spans:
        best = max(range(len(spans)), key=lambda at: _variety(text, spans[at : bisect_right(starts, starts[at] + 120)]))
        first = max(0, min(starts[best] - WIDTH // 4, len(text) - WIDTH))
        if first:
            first = text.find(" ", first, starts[best]) + 1 or first
    last = min(first + WIDTH, len(text))
    parts, position = ["…" * bool(first)], first
    for start, end in spans:
        if first <= start < last and end > position:
            if start <= position and parts[-1] == CLOSE:
                parts.pop()
            else:
                parts += text[position:start], OPEN
            end = min(end, last + WIDTH)
            parts += text[max(start, position) : end], CLOSE
            position = end
    parts += text[position:last], "…" * (max(last, position) < len(text))
    return " ".join("".join(parts).split())


def _variety(text: str, spans: list[Span]) -> int:
    return len({text[start:end] for start, end in spans})


def _word_end(folded: str, position: int) -> int:
    found = _REST_OF_WORD.match(folded, position)
    return found.end() if found else position
