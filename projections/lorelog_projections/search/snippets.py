"""Finds a query's words in a text, and cuts out the part that shows them best."""

import os
import re
import unicodedata
from bisect import bisect_left

from lorelog_projections.scripts import marks, pattern
from lorelog_projections.search.query import Query
from lorelog_projections.tokens import HUMP, SYMBOLIC, is_unspaced, stems

OPEN, CLOSE = "«", "»"
WIDTH = 200
MAX_MARKS = 20  # of one word in one text

Span = tuple[int, int]

_SPACE = re.compile(r"\s")
_NOT_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")  # quicker to find than with a +
_LETTERS = frozenset([*filter(str.isalnum, map(chr, range(0xE00))), *marks()])  # of the scripts that have spaces


class _Folding(dict[int, str]):
    """Each character's plain lower-case form, always one character long so that offsets carry over."""

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFKC" if is_unspaced(chr(code)) else "NFKD", chr(code))
        return self.setdefault(code, plain.casefold()[0])


_FOLDING = _Folding()


def fold(text: str) -> str:
    return (text if text.isascii() else _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDING), text)).lower()


class Marker:
    def __init__(self, query: Query) -> None:
        self.literal = fold(query.literal)
        # What every form of each word holds, and the stems that tell its forms from other words; none if any will do.
        self._roots: dict[str, set[tuple[str, ...]]] = {}
        for word in (word for term in query.terms for word in term.forms or term.words):
            if word in SYMBOLIC:
                self._roots[SYMBOLIC[word]] = set()
            if is_unspaced(word) or any(term.prefix for term in query.terms):
                self._roots[fold(word)] = set()
            else:
                self._roots.setdefault(_root(word), set()).add(stems(word))
        self._caseless = all(map(is_unspaced, self.literal))

    def spans(self, text: str) -> tuple[list[Span], bool]:
        """Where the words are, in order, and whether the query is there just as it was typed."""
        folded = text if self._caseless else fold(text)
        spans: list[Span] = []
        for root, wanted in self._roots.items():
            find, size, most = folded.find, len(root), len(spans) + MAX_MARKS
            end = 0
            while (start := find(root, end)) >= 0 and len(spans) < most:
                end = start + size
                if wanted:
                    if text[start - 1 : start] in _LETTERS or text[end : end + 1] in _LETTERS:
                        start, end = _word_around(text, start, end)
                    if stems(text[start:end].lower()) not in wanted:
                        continue
                spans.append((start, end))
        exact = self._exact(folded)
        return sorted({*spans, exact} if exact else spans), bool(exact)

    def _exact(self, folded: str) -> Span | None:
        start = -1
        while self.literal and (start := folded.find(self.literal, start + 1)) >= 0:
            end = start + len(self.literal)
            if not (_splits_word(folded, start) or _splits_word(folded, end)):
                return start, end
        return None


def _root(word: str) -> str:
    """The stem, or as much of it as the word is spelt with. It ends inside a double s, which may be written ß."""
    plain, stem = fold(word), fold("".join(stems(word)))
    root = stem if stem in plain else os.path.commonprefix([plain, stem])  # noqa: RUF071
    return re.sub("(?<=s)s.*", "", root or plain)


def _word_around(text: str, start: int, end: int) -> Span:
    """Each part of a name such as parseInvoice counts as a word."""
    while text[start - 1 : start] in _LETTERS and not (text[start].isupper() and pattern(HUMP).match(text, start)):
        start -= 1
    while (after := text[end : end + 1]) in _LETTERS and not (after.isupper() and pattern(HUMP).match(text, end)):
        end += 1
    return start, end


def _splits_word(text: str, at: int) -> bool:
    return text[at - 1 : at] in _LETTERS and text[at : at + 1] in _LETTERS


def snippet(text: str, spans: list[Span]) -> str:
    """One line around the thickest cluster of matches, each between « and »."""
    first = 0
    if len(text) > WIDTH and spans:
        anchor = best_start(text, spans)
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


def best_start(text: str, spans: list[Span]) -> int:
    """The start of the match that is closely followed by the most different ones."""
    found = [text[start:end] for start, end in spans]
    anchor, most, all_kinds = 0, 0, len(set(found))
    for at, (start, _) in enumerate(spans):
        if (kinds := len(set(found[at : bisect_left(spans, (start + WIDTH // 2, 0))]))) > most:
            anchor, most = start, kinds
            if most == all_kinds:
                break
    return anchor
