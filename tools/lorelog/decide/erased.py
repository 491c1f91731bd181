"""Keeps an erased text from coming back through a review, an import or a sync, without keeping the text.

Whatever recognises a text also lets a guess be tested, so the test is made slow. Candidates must have the right length
and number of words, and a ten-bit sieve lets one in a thousand of those through to scrypt.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from hashlib import scrypt
from zlib import crc32

from lorelog.text.matcher import TextMatcher
from lorelog_eventlog.erase import reworded
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.erasures import ErasedFingerprint

BARRED_ACTORS = ("review", "import", "sync")

Fingerprints = Callable[[], Sequence[ErasedFingerprint]]

_CONTROLS = r"\x00-\x08\x0e-\x1f"
_ENDS = 32  # how much of each end of a candidate the sieve reads


def fingerprint(text: str, salt: str, glued: bool) -> ErasedFingerprint:
    text = _folded(text)
    sieve = _sieve(salt, text, 0, len(text))
    return ErasedFingerprint(
        length=len(text), gaps=_gaps(text), salt=salt, sieve=sieve, seal=_seal(salt, text), glued=glued
    )


def is_glued(text: str, others: Iterable[str]) -> bool:
    """Whether a text occurs inside a longer word of any of the others."""
    matcher = TextMatcher([text])
    return any(
        re.search("[a-zA-Z0-9]", other[max(start - 1, 0) : start] + other[end : end + 1])
        for other in others
        for start, end in matcher.spans(other)
    )


def found(fingerprints: Sequence[ErasedFingerprint], text: str) -> set[str]:
    """The erased texts that a text holds."""
    folded = _folded(text) if fingerprints else ""
    return {
        c
        for fingerprint in fingerprints
        for c in set(_candidates(fingerprint, folded))
        if _seal(fingerprint.salt, c) == fingerprint.seal
    }


def without(fingerprints: Sequence[ErasedFingerprint], text: str) -> str:
    return TextMatcher(texts).erase(text) if (texts := found(fingerprints, text)) else text


def refuse_erased(actor: str, fingerprints: Fingerprints, item: Item) -> None:
    """Only a person, or the agent that they are talking to, may write an erased text again."""
    if actor in BARRED_ACTORS and (known := fingerprints()) and any(found(known, text) for text in item.words()):
        raise Error("erased", f"This {item.NOUN} holds a text that was erased.", "Only a person can bring it back.")


def withhold(actor: str, fingerprints: Fingerprints, events: list[NewEvent], reason: str) -> tuple[list[NewEvent], str]:
    """The events and their reason without erased text. Items have been through `refuse_erased` already."""
    if actor not in BARRED_ACTORS or not (known := fingerprints()):
        return events, reason
    clean = cache(lambda text: without(known, text))
    return [f if isinstance(f.body, Item) else NewEvent(f.kind, reworded(f.body, clean)) for f in events], clean(reason)


def _candidates(fingerprint: ErasedFingerprint, folded: str) -> Iterator[str]:
    before, after = ("", "") if fingerprint.glued else ("(?<![a-z0-9])", "(?![a-z0-9])")
    shape = rf"\S.{{{fingerprint.length - 2}}}\S" if fingerprint.gaps else rf".{{{fingerprint.length}}}"
    window = re.compile(f"{before}(?={shape}{after})", re.DOTALL)
    allowed = f"[^{_CONTROLS}]" if fingerprint.gaps else rf"[^\s{_CONTROLS}]"
    for run in re.findall(f"(?<!{allowed}){allowed}{{{fingerprint.length},}}", folded):
        for match in window.finditer(run):
            start, end = match.start(), match.start() + fingerprint.length
            if (
                _sieve(fingerprint.salt, run, start, end) == fingerprint.sieve
                and _gaps(run[start:end]) == fingerprint.gaps
            ):
                yield run[start:end]


def _folded(text: str) -> str:
    return text.replace("\r\n", "\n").casefold()


def _gaps(text: str) -> int:
    return len(text.split()) - 1


def _sieve(salt: str, text: str, start: int, end: int) -> int:
    ends = text[start : min(start + _ENDS, end)] + text[max(start, end - _ENDS) : end]
    return crc32((salt + ends).encode(errors="replace")) & 1023


def _seal(salt: str, text: str) -> str:
    return scrypt(text.encode(errors="replace"), salt=salt.encode(), n=1 << 14, r=8, p=1, dklen=16).hex()
