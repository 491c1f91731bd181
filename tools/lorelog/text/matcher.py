"""Finding a text that is to be erased, however programs have escaped or wrapped it."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from lorelog.text.readings import Reading, Span, find, gaps, letters, readings
from lorelog_eventlog.events.base import ERASED

SHORT = 12  # letters; a text with fewer needs all of its punctuation, and is not looked for across a cut word
LONG = 20  # letters; no two texts share so many by chance

_SHORTEST_STUMP = 10  # letters of a key that was cut short with an ellipsis
_QUOTING = frozenset("\\'\"`^*")  # with Markdown's emphasis
_SPACING = frozenset(" \t\r\n+")  # forms write a space as +


class Pattern(NamedTuple):
    text: str  # folded
    letters: str
    gaps: list[str]
    inside_words: bool


def patterns(text: str, inside_words: bool = False) -> list[Pattern]:
    """One for each way to read the text, since it may be escaped itself."""
    inside_words = inside_words or is_key_like(text)
    forms = dict.fromkeys(reading.text.strip() for reading in readings(text.replace("\r\n", "\n")))
    return [Pattern(form, letters(form), gaps(form), inside_words) for form in forms if form]


def is_key_like(text: str) -> bool:
    """Whether it is one token that is no part of any ordinary word."""
    size, mixed = len(letters(text)), re.search(r"\d", text) and re.search("[a-zA-Z]", text)
    return len(text.split()) == 1 and (size >= LONG or (size >= 8 and bool(mixed)))


class TextMatcher:
    """Matches whole words, in any letter case or Unicode form. Lines that are `spared` never match."""

    def __init__(self, texts: Iterable[str], inside_words: bool = False, spared: Collection[str] = ()) -> None:
        self.texts = list(dict.fromkeys(texts))
        self._spared = spared
        self._patterns = [pattern for text in self.texts for pattern in patterns(text, inside_words)]
        # UTF-16 beyond Latin-1, as a binary file holds it.
        self._wide = [text.encode("utf-16-le").decode("latin-1") for text in self.texts if max(text) > "\xff"]

    def spans(self, text: str) -> list[Span]:
        """Where it occurs, in order, with overlapping matches joined."""
        if not self.texts:
            return []
        found = [(start, start + len(wide)) for wide in self._wide for start in find(text, wide)]
        for reading in readings(text):
            found += (reading.original(*span) for pattern in self._patterns for span in _matches(pattern, reading))
        return [span for span in joined(found) if not (self._spared and _line(text, span[0]) in self._spared)]

    def may_be_in(self, text: str) -> bool:
        """Quick, for many texts at once. It does not look for UTF-16."""
        size = _SHORTEST_STUMP if "…" in text else None
        return any(p.letters[:size] in r.letters for r in readings(text) for p in self._patterns)

    def erase(self, text: str, mark: str = ERASED) -> str:
        return cut(text, self.spans(text), mark)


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


def _matches(pattern: Pattern, reading: Reading) -> Iterator[Span]:
    """The letters find it, and what stands between them must then be the same but for quoting and wrapping."""
    text, size = reading.text, len(pattern.letters)
    if not size:
        yield from ((start, start + len(pattern.text)) for start in find(text, pattern.text))
        return
    for start, end in reading.spans_of(pattern.letters, pattern.inside_words):
        pairs = zip(pattern.gaps[1:-1], gaps(text[start:end])[1:-1], strict=True)
        if not all(wanted == found or _same_gap(wanted, found, size >= SHORT) for wanted, found in pairs):
            continue
        before, after = _edge(pattern.gaps[0][::-1], text, start - 1, -1), _edge(pattern.gaps[-1], text, end, 1)
        if size >= SHORT or None not in (before, after):
            span = start - (before or 0), end + (after or 0)
            if pattern.inside_words or reading.is_whole(*span):
                yield span
    if "…" in text:
        yield from _stumps(pattern, reading)


def _same_gap(wanted: str, found: str, may_cut_words: bool) -> bool:
    marks, is_spaced = "".join(wanted.split()), not _SPACING.isdisjoint(wanted)
    line_end, wrapped, _ = found.partition("\n")  # any mark may begin the next line
    if not (wanted and found) and not (wrapped and may_cut_words):
        return False
    allowed = {*wanted, *_QUOTING, *(_SPACING if is_spaced or wrapped else ())}
    rest = iter(found)
    return set(line_end) <= allowed and all(mark in rest for mark in marks)


def _edge(marks: str, text: str, at: int, step: int) -> int | None:
    """How many characters from `at` spell the punctuation with which a text begins or ends; None if they do not."""
    start = at
    for mark in "".join(marks.split()):
        while 0 <= at < len(text) and text[at] != mark and (text[at] in _QUOTING or text[at] in _SPACING):
            at += step
        if not 0 <= at < len(text) or text[at] != mark:
            return None
        at += step
    return abs(at - start)


def _stumps(pattern: Pattern, reading: Reading) -> Iterator[Span]:
    least = _SHORTEST_STUMP if pattern.inside_words else LONG
    for start in find(reading.letters, pattern.letters[:least]) if len(pattern.letters) > least else ():
        end = reading.letters.find("…", start + least, start + len(pattern.letters))
        if end > 0 and pattern.letters.startswith(reading.letters[start:end]):
            yield reading.span_of_letters(start, end)


def _line(text: str, at: int) -> str:
    end = text.find("\n", at)
    return text[text.rfind("\n", 0, at) + 1 : end if end >= 0 else None].strip()
