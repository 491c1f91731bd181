"""The one tokenizer: SQLite's own, after other scripts than Latin have been folded, spaced out and stemmed."""

import re
import shlex
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import cast

import apsw

from lorelog_eventlog import fork
from lorelog_projections.scripts import UNSPACED, folded, marks, pattern, stemmed

TOKENIZER = "porter unicode61 remove_diacritics 2 categories ''L* N* Co M*''"  # as it stands between quotes in SQL
HUMP = r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))"  # begins a part of parseInvoice or HTTPServer
# A text's shape has one character for all capitals, one for small letters, one for digits, and spaces for the rest.
_SHAPE = bytes(
    ord("A" if byte.isupper() else "a" if byte.islower() else "0" if byte.isdigit() else " ")
    for byte in (bytes([code]) for code in range(256))
)
_HUMP_IN_SHAPE = HUMP.replace("[A-Z]", "A")  # one character is far quicker to look for than a set
_UNSPACED_CHARACTER = f"[{UNSPACED}]"
_LONGEST_IDENTIFIER = 60  # anything longer is encoded data

_STOP_WORDS = """
a about after again all also am an and any are aren as at be because been before being both but by can could couldn d
did didn do does doesn doing don during each ever for from had hadn has hasn have haven having he her here hers herself
him himself his how i if in into is isn it its itself just likely ll m many me might much must my myself no nor not of
on or our ours please re s shall she should shouldn so some such t than that the their theirs them themselves then there
these they this those to too us ve very was wasn we were weren what when where which while who whom whose why will with
would wouldn you your yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
# Chinese has no spaces to tell 的 from 目的, so only words that are seldom part of another are listed.
_CHINESE_STOP_WORDS = """
什么时候 为什么 怎么样 是不是 有没有 是什么 什么 怎么 怎样 如何 哪里 哪儿 哪个 哪些 多少 是否 请问
我们 你们 他们 她们 这个 那个 一个 一下 什麼 怎麼 我們
(?<!目)的(?!确) 了(?!解) 吗 嗎 呢 (?<![酒网])吧 啊 呀 哪 谁 我 你 (?<![其吉])他 她 它 是
"""
_PARTICLE = "|".join(_CHINESE_STOP_WORDS.split())

# The forms of a word that no stemmer can tell are one.
_IRREGULAR = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
child children, choose chose chosen, come came, deploy deployment, employ employment, draw drew drawn, drink drank,
drive drove driven, eat ate eaten, fall fell fallen, feel felt, find found, fly flew flown, forget forgot forgotten,
freeze froze frozen, get got gotten, give gave given, go goes went gone, grow grew grown, hang hung, hear heard,
hide hid hidden, hold held, index indices, keep kept, know knew known, lead led, learn learnt, lose lost, make made,
man men, mean meant, meet met, pay paid payment, person people, ride rode ridden, run ran, say said, see saw seen,
sell sold, send sent, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood,
steal stole stolen, swim swam, take took taken, teach taught, tell told, think thought, throw threw thrown,
understand understood, wake woke, wear wore worn, win won, woman women, write wrote written
"""

_ENDINGS = """
able al ally ance ant ate ation ational ative ed ence ent er ful ible ical ication ies ing ion ism ity ive ization ize
ly ment ness ous
"""

SYMBOLIC = {"cplusplus": "c++", "gplusplus": "g++", "csharp": "c#", "fsharp": "f#"}  # as `words` spells them

_turn = fork.lock()


def terms(text: str) -> list[str]:
    """What a text is about, in order: stems without stop words, and pairs of characters where there are no spaces."""
    found: list[str] = []
    for word in words(text) + identifier_parts(text):
        if is_unspaced(word):
            found += (pair for part in without_particles(word) for pair in pairs(part))
        elif word not in STOP_WORDS:
            found += stems(word)
    return found


def words(text: str) -> list[str]:
    """Case-folded words. A run of an unspaced script counts as one."""
    if text.isascii():
        return pattern("[a-z0-9]+").findall(_with_sharps(text).lower())
    return pattern(f"[{UNSPACED}]+|(?:[^\\W_{UNSPACED}]|[{marks()}])+").findall(_with_sharps(folded(text)))


def identifier_parts(text: str) -> list[str]:
    """The words inside each name such as parseInvoiceTotal. They count beside the name, so "github" finds GitHub."""
    shape = text.encode("ascii", "replace").translate(_SHAPE).decode() + " "
    hump, end = pattern(_HUMP_IN_SHAPE), 0
    names: dict[str, None] = {}
    while found := hump.search(shape, end):
        start, end = shape.rfind(" ", 0, found.start()) + 1, shape.find(" ", found.end())
        if end - start <= _LONGEST_IDENTIFIER:
            names[text[start:end]] = None
    return [part for name in names for part in _parts(name)]


@lru_cache(maxsize=20_000)
def _parts(name: str) -> list[str]:
    return pattern(HUMP).sub(r" \g<0>", name).lower().split()


def indexable(text: str) -> str:
    """The text as SQLite's tokenizer must see it, with each character of an unspaced script as a word."""
    parts = identifier_parts(text)
    if not text.isascii():
        pieces = _breaks().split(folded(text))
        pieces[1::2] = [" ".join(run) if is_unspaced(run) else "" for run in pieces[1::2]]
        text = stemmed(" ".join(pieces))
    return " ".join([_with_sharps(text), *parts])


@lru_cache(maxsize=20_000)
def stems(word: str) -> tuple[str, ...]:
    """The tokens that the index holds for a word."""
    with _turn:
        found = _tokenizer()(
            indexable(word).encode(), apsw.FTS5_TOKENIZE_QUERY, None, include_offsets=False, include_colocated=False
        )
    return tuple(cast(list[str], found))


def irregular_forms(word: str) -> tuple[str, ...]:
    """Such as buy and bought for "buying"; nothing for a regular word."""
    return _irregular().get(stems(word), ())


def regular(term: str) -> str:
    """One term for all the forms of an irregular word: that of buy for bought."""
    forms = _irregular().get((term,))
    return stems(forms[0])[0] if forms else term


def completions(prefix: str) -> list[str]:
    """Words that start so, but whose stems do not: the index holds "running" as run, which `runn*` would miss."""
    words = {prefix + end[cut:] for end in _ENDINGS.split() for cut in range(len(end)) if prefix.endswith(end[:cut])}
    by_stem = {"".join(stems(word)): word for word in sorted(words)}
    return [word for stem, word in by_stem.items() if not stem.startswith("".join(stems(prefix)))]


def is_unspaced(word: str) -> bool:
    return not word.isascii() and pattern(_UNSPACED_CHARACTER).match(word) is not None


def without_particles(run: str) -> Iterator[str]:
    """The parts of an unspaced run that lie between its stop words."""
    return filter(None, pattern(_PARTICLE).split(run))


def pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)] or [run]


def _with_sharps(text: str) -> str:
    """Keeps C++ and C# from being the letter C."""
    if "+" in text:
        text = pattern(r"\+\+(?<=\b[cCgG]\+\+)").sub("plusplus ", text)
    return pattern(r"#(?<=\b[cCfF]#)").sub("sharp ", text) if "#" in text else text


@cache
def _breaks() -> re.Pattern[str]:
    """A run of an unspaced script, or of symbols such as emoji, which SQLite would take for letters.

    It begins with a plain set of characters, which makes the search several times quicker.
    """
    symbols = f"(?<![\\w{marks()}])[^\\w\\x00-\\x7f{marks()}{UNSPACED}]*"
    return re.compile(f"([^\\x00-\\x7f](?:(?<=[{UNSPACED}])[{UNSPACED}]*|{symbols}))")


@cache
def _irregular() -> dict[tuple[str, ...], tuple[str, ...]]:
    return {stems(form): tuple(forms) for forms in map(str.split, _IRREGULAR.split(",")) for form in forms}


@cache
def _tokenizer() -> apsw.FTS5Tokenizer:
    name, *arguments = shlex.split(TOKENIZER.replace("''", "'"))
    return apsw.Connection(":memory:").fts5_tokenizer(name, arguments)
