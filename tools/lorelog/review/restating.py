"""What a text says once its framing is taken off, and whether two texts say the same."""

import re
from functools import cache

from lorelog_projections.languages import ARTICLES
from lorelog_projections.tokens import STOP_WORDS, is_unspaced, regular, stems, terms, words

# A model wraps a fact in these without adding to it.
_FRAMING_WORDS = """
user users project repo repository agent assistant use uses used using prefer prefers preferred preference like likes
want wants wish wishes need needs require requires say says said note notes noted remember memory fact important see
above below nothing new
"""
_CHINESE_FRAMING = ("用户", "项目", "使用", "偏好", "喜欢", "希望", "注意", "备注")
_FILLERS = frozenset(("a", "an", "the", "is", "are", "be", "s", "we", "our", "i", "my", "this", "that", "please"))
_LINKS = frozenset(("for", "with", "in", "on", "and", "of"))
_CONTRASTS = (STOP_WORDS | {"over", "instead", "never", "without"}) - _LINKS


def content_terms(text: str) -> set[str]:
    return set(map(regular, terms(_unframed(text)))) - _framing()


def restates(new: str, known: str) -> bool:
    """Order counts only beside a word such as "over" or "not", which makes it matter."""
    ours, theirs = _claim(new), _claim(known)
    may_reorder = new.isascii() and _CONTRASTS.isdisjoint(set(words(new)) - _FILLERS) and not any(map(str.isdigit, new))
    return bool(ours) and (ours == theirs or (may_reorder and _bag(ours) == _bag(theirs)))


def _claim(text: str) -> list[str]:
    """A first word such as "A" is an article, but a last one may be a name."""
    found = words(_unframed(re.sub(r"\A\s*\d+[.)] ", "", text)))
    found = found[1:] if len(found) > 2 and found[0] in ARTICLES else found
    kept = [word for word in found[:-1] if word not in _FILLERS] + found[-1:]
    stemmed = (stem for word in kept for stem in (word if is_unspaced(word) else stems(word)))
    return [stem for stem in map(regular, stemmed) if stem not in _framing()]


def _bag(claim: list[str]) -> set[str]:
    return set(claim) - _LINKS


def _unframed(text: str) -> str:
    for word in () if text.isascii() else _CHINESE_FRAMING:
        text = text.replace(word, " ")
    return text


@cache
def _framing() -> frozenset[str]:
    return frozenset(map(regular, terms(_FRAMING_WORDS)))
