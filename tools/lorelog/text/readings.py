"""The ways to read a text that programs have escaped, wrapped or numbered, each with the way back to the original."""

import codecs
import html
import json
import re
import string
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate
from urllib.parse import unquote

Span = tuple[int, int]

_OFTEN_INSIDE = 5  # letters; so few occur inside many words
_BLOCK = 512  # characters
_DEEPEST = 5  # layers of escaping
_NOT_LETTERS = string.punctuation.encode() + bytes(range(33))
_GAP = f"[{re.escape(_NOT_LETTERS.decode())}]*+"
_LETTER = re.compile(f"[^{re.escape(_NOT_LETTERS.decode())}]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# Scripts that put no space between words: Thai to Myanmar, Hangul's leading letters and vowels, Khmer, kana, Han.
_UNSPACED = re.compile(r"[\u0e00-\u11a7\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]")
_H = "[0-9a-fA-F]"
# It begins with one set of characters, which makes the search several times quicker.
_ESCAPES = re.compile(
    rf"""[%\\&=\x1b\xc2-\xf4‘’“”](?:
      (?P<bytes> (?:(?<=%)|(?<=\\)x) (?: [c-fC-F]{_H}(?:(?:%|\\x)[89abAB]{_H})+ | [0-7]{_H} ) )
    | (?<=\\) (?:
          (?P<json> u[dD][89abAB]{_H}{{2}}\\u[dD][c-fC-F]{_H}{{2}} | u(?![dD][89a-fA-F]){_H}{{4}} | [nrt] )
        | (?P<python> x[89a-fA-F]{_H} | U000[1-9a-fA-F]{_H}{{4}} | [01][0-7]{{2}} )
        | (?P<braced> u\{{(?![dD][89a-fA-F]{_H}{{2}}\}}){_H}{{1,5}}\}} )
        | (?P<octal> 3[0-7]{{2}}(?:\\2[0-7]{{2}})+ )
        | (?P<itself> [^\w\r\n] )
    )
    | (?<=&) (?P<html> (?:[a-zA-Z]{{2,31}}|\#[0-9]{{1,7}}|\#[xX]{_H}{{1,6}}); )
    | (?<==) (?P<mail> [C-F][0-9A-F](?:=[89AB][0-9A-F])+ | \r?\n(?=\w) )
    | (?<=[‘’“”]) (?P<curly>)
    | (?<=\x1b) (?P<colour> \[[\d;]*[mK] )
    | (?<=[\xc2-\xf4]) (?P<latin> [\x80-\xbf]+ )
    )""",
    re.VERBOSE,
)
_DECODERS: dict[str | None, Callable[[str], str]] = {
    "bytes": lambda escape: unquote(escape.replace("\\x", "%")),
    "json": lambda escape: json.loads(f'"{escape}"'),
    "python": lambda escape: codecs.decode(escape, "unicode_escape"),
    "octal": lambda escape: codecs.decode(escape, "unicode_escape").encode("latin-1").decode(errors="replace"),
    "braced": lambda escape: chr(int(escape[3:-1], 16)),
    "mail": lambda escape: unquote(escape.replace("=", "%")) if escape[-1] != "\n" else "",
    "curly": lambda quote: "'" if quote in "‘’" else '"',
    "itself": lambda escape: escape[1],
    "html": html.unescape,
    "colour": lambda _: "",
    "latin": lambda escape: escape.encode("latin-1").decode(errors="replace"),  # UTF-8 in a binary file
}
_TAGS = re.compile(r"</?[A-Za-z][^<>]{0,300}+>")
_UTF_16 = re.compile(r"([^\0])\0")
# What cat -n, grep -n, editors and tools for reading files put before a line. Diff marks are not letters anyway.
_MARGINS = re.compile(r"\n[ \t+<>|-]*+(?:(?:[\w./-]+[:-])??\d++(?: +\d+(?= *[|│]))?(?: ?[|│→:]|[\t -]|(?=[\r\n]))|│)")


class Reading:
    """A text in which each match of a pattern has been replaced."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._step: tuple[Reading, re.Pattern[str], Callable[[re.Match[str]], str]] | None = None

    def replaced(self, pattern: re.Pattern[str], by: Callable[[re.Match[str]], str], result: str = "") -> "Reading":
        """`result` is the outcome, where there is a quicker way to it."""
        reading = Reading(result or pattern.sub(by, self.text))
        reading._step = self, pattern, by
        return self if reading.text == self.text else reading

    def folded(self) -> "Reading":
        return self.replaced(_NOT_ASCII, lambda match: fold(match[0]), fold(self.text))

    @cached_property
    def letters(self) -> str:
        return letters(self.text)

    def spans_of(self, wanted: str, inside_words: bool) -> Iterator[Span]:
        """Where some letters occur, whatever stands between them. It may leave out those inside words."""
        if inside_words or len(wanted) > _OFTEN_INSIDE or wanted not in self.letters or not wanted.isascii():
            return (self.span_of_letters(start, start + len(wanted)) for start in find(self.letters, wanted))
        first, *rest = map(re.escape, wanted)
        word = _GAP.join([f"{first}(?<![a-z0-9].)", *rest]) + "(?![a-z0-9])"
        return (match.span() for match in re.finditer(word, self.text))

    def span_of_letters(self, start: int, end: int) -> Span:
        """Where a stretch of `letters` lies in the text."""
        return self._place(start), self._place(end - 1) + 1

    def is_whole(self, start: int, end: int) -> bool:
        """Whether a span neither begins nor ends inside a word."""
        return not any(0 < at < len(self.text) and _joins(self.text[at - 1], self.text[at]) for at in (start, end))

    def original(self, start: int, end: int) -> Span:
        if not self._step:
            return start, end
        return self._step[0].original(self._source(start)[0], self._source(end - 1)[1])

    def _source(self, index: int) -> Span:
        """What one character was made from."""
        _, end, old_start, old_end = self._edits[bisect_right(self._edits, index, key=lambda edit: edit[0]) - 1]
        return (old_start, old_end) if index < end else (old_end + index - end, old_end + index - end + 1)

    @cached_property
    def _edits(self) -> list[tuple[int, int, int, int]]:
        assert self._step
        source, pattern, by = self._step
        edits = [(0, 0, 0, 0)]
        for match in pattern.finditer(source.text):
            start = edits[-1][1] + match.start() - edits[-1][3]
            edits.append((start, start + len(by(match)), *match.span()))
        return edits

    def _place(self, index: int) -> int:
        """Of one of the `letters`."""
        block = bisect_right(self._letters_before, index) - 1
        start, skipped = block * _BLOCK, index - self._letters_before[block]
        return start + bisect_right(
            range(_BLOCK), skipped, key=lambda n: len(letters(self.text[start : start + n + 1]))
        )

    @cached_property
    def _letters_before(self) -> list[int]:
        """Each block of the text."""
        sizes = (len(letters(self.text[start : start + _BLOCK])) for start in range(0, len(self.text), _BLOCK))
        return [0, *accumulate(sizes)]


def readings(text: str) -> Iterator[Reading]:
    """The text as it stands, then with each layer of escaping undone, without line numbers, and without tags.

    All are folded.
    """
    reading = Reading(text)
    yield reading.folded()
    for _ in range(_DEEPEST):
        decoded = reading.replaced(_UTF_16, lambda match: match[1]) if "\0" in reading.text else reading
        decoded = decoded.replaced(_ESCAPES, lambda match: _DECODERS[match.lastgroup](match[0]))
        if decoded is reading:
            break
        yield (reading := decoded).folded()
    bare = reading.replaced(_MARGINS, lambda _: "\n", _MARGINS.sub("\n", reading.text))
    if bare is not reading:
        yield bare.folded()
    if "<" in bare.text and (untagged := bare.replaced(_TAGS, lambda _: "")) is not bare:
        yield untagged.folded()


def fold(text: str) -> str:
    """Without differences of letter case or Unicode form."""
    return unicodedata.normalize("NFD", text.casefold()).replace("\xa0", " ")


def letters(text: str) -> str:
    """Without spacing and ASCII punctuation, which are what wrapping and quoting alter."""
    return text.encode(errors="surrogatepass").translate(None, _NOT_LETTERS).decode(errors="surrogatepass")


def gaps(text: str) -> list[str]:
    """What stands before, between and after the letters."""
    return _LETTER.split(text)


def find(text: str, part: str) -> Iterator[int]:
    start = text.find(part)
    while start >= 0:
        yield start
        start = text.find(part, start + 1)


def _joins(left: str, right: str) -> bool:
    if unicodedata.combining(right) or "\u11a8" <= right <= "\u11ff":  # the rest of one written character
        return True
    return all(unicodedata.category(side)[0] in "LMN" and not _UNSPACED.match(side) for side in (left, right))
