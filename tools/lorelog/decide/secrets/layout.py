"""What every notation shares: lines, quotes and values, also when a tool has numbered them or JSON has escaped them."""

import functools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

Span = tuple[int, int]

SPACE = r"[^\S\n]"
QUOTE = r"""(?:\\{0,7}+["'`])"""
# What `cat -n`, `grep -n`, a diff or a file viewer puts before a line. Folding turns an arrow into a question mark.
MARGIN = rf"(?:(?:{SPACE}{{0,8}}+|[\w./-]{{1,80}}?[:-])\d{{1,7}}+(?:\f?\t| ?[→│?|]|[:-]|(?= )))?+(?:[+>#]|-(?!-))?"
NEXT_LINE = rf"{SPACE}{{0,80}}+\\{{0,4}}\f?\n{MARGIN}{SPACE}{{0,80}}+"

_QUOTED = (
    rf"(?:[bfru@N]|\$(?='))?(?P<quote>(?:\\?\"){{3}}|'''|{QUOTE})"
    r"""(?P<value>(?:(?!(?P=quote))(?:\\{0,8}+\f\n|\\\\\\"|\\.|.))*+)(?P=quote)"""
)
# A quote inside a word belongs to it. The next pair of a query or connection string, or a closing tag, does not.
_BARE = (
    rf"{QUOTE}?(?P<value>(?:(?![&;,][\w.-]{{1,40}}=|;[A-Z]\w{{1,12}} \w{{1,12}}=|</|\]\]>|&amp;|&\#)"
    r"""(?:[!#-&(-\[\]-_a-~À-ɏ]|\\{1,8}+(?![\s"'\\]|$)|\\{0,8}+["'`](?=[A-Za-z0-9!@#$%^*(+]|\[redacted)))*+)"""
)

compiled = functools.cache(re.compile)


class Value(NamedTuple):
    text: str
    start: int
    end: int
    quoted: bool


def with_escapes_as_spaces(text: str) -> str:
    """The text with JSON's escaped line breaks and tabs as real ones. A form feed keeps every offset as it was."""
    text = text.replace("\\n", "\f\n")
    return text.replace("\\r", "\f\r").replace("\\t", "\f\t") if compiled(r"\\[rt]").search(text) else text


def without_colours(text: str, find: Callable[[str], list[Span]]) -> list[Span]:
    """What is found once a terminal's colour codes are taken out, as places in the text that has them."""
    parts = compiled(r"((?:\x1b|\\{1,4}+u001b)\[[\d;]*+[mK])").split(text)
    cuts = list(accumulate(map(len, parts[:-1:2])))
    shifts = [0, *accumulate(map(len, parts[1::2]))]
    found = find("".join(parts[::2]))
    return [(start + shifts[bisect_right(cuts, start)], end + shifts[bisect_left(cuts, end)]) for start, end in found]


def value_at(text: str, start: int, length: int) -> Value:
    """The quoted string that starts here, or else at most `length` characters of the bare word."""
    if found := compiled(_QUOTED).match(text, start):
        return Value(found["value"], *found.span("value"), quoted=True)
    found = compiled(_BARE).match(text, start, start + length)
    assert found  # it matches the empty string
    word = found["value"] if "..." in found["value"] else found["value"].rstrip(".,;:")
    unopened = sum(word.count(closer) - word.count(opener) for opener, closer in ("()", "[]", "{}"))
    word = word[: max(len(word) - unopened, len(word.rstrip(")]}")))]
    return Value(word, found.start("value"), found.start("value") + len(word), quoted=False)
