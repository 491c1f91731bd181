"""Finding a text that is to be erased, however it is spelled."""

import json
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from urllib.parse import quote

from lorelog_eventlog.events.base import ERASED

Span = tuple[int, int]

_SHORTEST_STUMP = 8  # of a text that was cut short with an ellipsis


class TextMatcher:
    """Matches in any letter case, line ending or Unicode form, escaped for JSON or a URL, and inside binary files."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = list(dict.fromkeys(texts))
        self._spellings = {spelling.casefold() for text in self.texts for spelling in _spellings(text)}
        self._lines = {" ".join(text.casefold().split()) for text in self.texts}

    def spans(self, text: str) -> list[Span]:
        """Where it occurs, in order, with overlapping matches joined."""
        folded = text.casefold()
        found = [span for spelling in self._spellings if spelling in folded for span in _find(folded, spelling)]
        found += self._stumps(folded)
        if found and len(folded) != len(text):
            ends = list(accumulate(len(character.casefold()) for character in text))
            found = [(bisect_right(ends, start), bisect_left(ends, end) + 1) for start, end in found]
        return joined(found)

    def erase(self, text: str, mark: str = ERASED) -> str:
        return cut(text, self.spans(text), mark)

    def _stumps(self, folded: str) -> Iterator[Span]:
        for line in self._lines if "…" in folded else ():
            for start, _ in _find(folded, line[:_SHORTEST_STUMP]):
                end = folded.find("…", start, start + len(line))
                if end - start >= _SHORTEST_STUMP and line.startswith(folded[start:end]):
                    yield start, end


def joined(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def cut(text: str, spans: list[Span], mark: str = ERASED) -> str:
    starts, ends = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    return mark.join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _find(text: str, part: str) -> Iterator[Span]:
    start = text.find(part)
    while start >= 0:
        yield start, start + len(part)
        start = text.find(part, start + len(part))


def _spellings(text: str) -> Iterator[str]:
    text = text.replace("\r\n", "\n")
    cases = {text, text.lower(), text.upper()}
    forms = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}
    for plain in {form.replace("\n", ending) for form in cases | forms for ending in ("\n", "\r\n", " ")}:
        yield from (plain, plain.replace("'", "''"), quote(plain), quote(plain, safe=""))
        yield from (json.dumps(plain, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False))
        yield from (plain.encode(encoding).decode("latin-1") for encoding in ("utf-8", "utf-16-le"))
