"""What differs between writing systems: which marks belong to a letter, where words end, and how they are stemmed."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from lorelog_eventlog import fork

# Thai, Lao, Myanmar, Khmer, kana, Han, and Hangul, whose particles are glued to their words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"

# Snowball's stemmer for the most written language of each script. SQLite stems Latin words itself, as English.
_STEMMED = {
    "greek": "\u0370-\u03ff",
    "russian": "\u0400-\u04ff",
    "armenian": "\u0530-\u058f",
    "arabic": "\u0600-\u06ff",
    "hindi": "\u0900-\u097f",
    "tamil": "\u0b80-\u0bff",
}
_STEMMED_LETTER = f"[{''.join(_STEMMED.values())}]"
_STEMMED_RUN = "|".join(f"(?P<{language}>[{letters}]+)" for language, letters in _STEMMED.items())
# Writers may put these in or leave them out: stress accents, Hebrew and Arabic vowel points, and Arabic's stretch.
_OPTIONAL = "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670]"

_turn = fork.lock()


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compiled on first use: the large character classes take milliseconds, and English never needs them."""
    return re.compile(source)


@cache
def marks() -> str:
    """The vowel signs and other marks that are part of a word, which `\\w` leaves out."""
    return "".join(c for c in map(chr, range(0x300, 0xE00)) if unicodedata.category(c).startswith("M"))


def folded(text: str) -> str:
    """The text without differences of letter case, Unicode form or optional marks."""
    for wide, narrow in zip("，：；？！（）", ",:;?!()", strict=True):  # without these, most Chinese is normal already
        text = text.replace(wide, narrow)
    lower = unicodedata.normalize("NFKC", text).casefold()
    return pattern(_OPTIONAL).sub("", unicodedata.normalize("NFC", lower))


def stemmed(text: str) -> str:
    """Folded text, with each word of a script other than Latin as its stem."""
    if not pattern(_STEMMED_LETTER).search(text):
        return text
    return pattern(_STEMMED_RUN).sub(lambda run: _stem(str(run.lastgroup), run[0]), text)


@lru_cache(maxsize=50_000)
def _stem(language: str, word: str) -> str:
    with _turn:
        return str(_stemmer(language).stemWord(word)) or word


@cache
def _stemmer(language: str) -> Any:
    import Stemmer  # type: ignore[import-not-found]  # the hook should not load it for English

    return Stemmer.Stemmer(language)
