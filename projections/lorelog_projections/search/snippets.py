"""Finds a query's words in a text, and cuts out the part that shows them best."""

import os
import re
import unicodedata
from bisect import bisect_left

from lorelog_projections.search.query import Query
from lorelog_projections.tokens import SYMBOLIC, is_unspaced, stems

OPEN, CLOSE = "«", "»"
WIDTH = 200
MAX_MARKS = 20  # of one word in one text

Span = tuple[int, int]

_SPACE = re.compile(r"\s")
_LETTERS = frozenset(filter(str.isalnum, map(chr, range(0x530))))  # Latin, Greek and Cyrillic


class _Folding(dict[int, str]):
    """Each character's plain lower-case form, always one character long so that offsets carry over."""

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFKC" if is_unspaced(chr(code)) else "NFKD", chr(code))
        return self.setdefault(code, plain.lower()[0])


_FOLDING = _Folding()


def fold(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDING)


class Marker:
    def __init__(self, query: Query) -> None:
        self.literal = fold(query.literal)
        # What every form of each word starts with, and the stems that tell its forms from other words.
        self._needles: dict[str, tuple[str, ...] | None] = {}
        for word in (fold(word) for term in query.terms for word in term.forms or term.words):
            if word in SYMBOLIC:
                self._needles[SYMBOLIC[word]] = None
            if is_unspaced(word) or any(term.prefix for term in query.terms):
                self._needles[word] = None
            else:
                self._needles[os.path.commonprefix([word, *stems(word)]) or word] = stems(word)  # noqa: RUF071
        self._caseless = all(map(is_unspaced, self.literal))

    def spans(self, text: str) -> tuple[list[Span], bool]:
        """Where the words are, in order, and whether the query is there just as it was typed."""
        folded = text if self._caseless else fold(text)
        spans = []
        for matcher, wanted in self._needles.items():
            end = marks = 0
            while marks < MAX_MARKS and (start := folded.find(matcher, end)) >= 0:
                end = start + len(matcher)
                if wanted:
                    while folded[end : end + 1] in _LETTERS:
                        end += 1
                    if folded[start - 1 : start] in _LETTERS or stems(folded[start:end]) != wanted:
                        continue
                spans.append((start, end))
                marks += 1
        exact = self._exact(folded)
        return sorted({*spans, exact} if exact else spans), bool(exact)

    def _exact(self, folded: str) -> Span | None:
        start = -1
        while self.literal and (start := folded.find(self.literal, start + 1)) >= 0:
            end = start + len(self.literal)
            if not (_splits_word(folded, start) or _splits_word(folded, end)):
                return start, end
        return None


def _splits_word(text: str, at: int) -> bool:
    return text[at - 1 : at] in _LETTERS and text[at : at + 1] in _LETTERS


def snippet(text: str, spans: list[Span]) -> str:
    """One line around the thickest cluster of matches, each between « and »."""
    first = 0
    if len(text) > WIDTH and spans:
        anchor = _anchor(text, spans)
        first = max(0, min(anchor - WIDTH // 4, len(text) - WIDTH))
        if first and (gap := _SPACE.search(text, first, anchor)):
            first = gap.end()
    last = min(first + WIDTH, len(text))
    parts, position = ["…" if first else ""], first
    for start, end in spans:
        if first <= start < last and end > position:
            if start <= position and parts[-1] == CLOSE:
                parts.pop()
            else:
                parts += text[position:start], OPEN
            end = min(end, last + WIDTH)
            parts += text[max(start, position) : end], CLOSE
            position = end
    parts += text[position:last], "…" if max(last, position) < len(text) else ""
    return " ".join("".join(parts).split())


def _anchor(text: str, spans: list[Span]) -> int:
    """The start of the match that is closely followed by the most different ones."""
    if len(spans) == 1:
        return spans[0][0]
    found = [text[start:end] for start, end in spans]
    variety = [len(set(found[at : bisect_left(spans, (span[0] + WIDTH // 2, 0))])) for at, span in enumerate(spans)]
    return spans[variety.index(max(variety))][0]
