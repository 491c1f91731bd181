"""Knows an erased text again without keeping it, so that no review, import or sync brings it back.

One pass over a text serves any number of fingerprints: a checksum of each few letters finds where an erased text may
begin. A second checksum leaves next to no false candidates, and a slow, salted hash settles those.
"""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache, lru_cache
from hashlib import scrypt
from zlib import crc32

import attrs

from lorelog.decide import erased_0_1
from lorelog.decide.message import Message
from lorelog.text import anchors, matcher, readings
from lorelog_eventlog.erase import reworded
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.erasures import ErasedFingerprint
from lorelog_eventlog.events.messages import as_text

BARRED_ACTORS = ("review", "import")  # a sync is screened as it arrives, since it also carries what people wrote

Fingerprints = Callable[[], Sequence[ErasedFingerprint]]

_UNGUESSABLE = 48  # letters
_NOISE = re.compile(r"""\n[-+<>#|\s]*|[\s\\'"`^+]""")


def fingerprint(pattern: matcher.Pattern, salt: str, at: int) -> ErasedFingerprint:
    """The pattern must have letters."""
    size, data = len(pattern.letters), _bytes(pattern.letters)
    lead, trail = (len(pattern.gaps[0]), len(pattern.gaps[-1])) if size < matcher.SHORT else (0, 0)
    core = pattern.text[len(pattern.gaps[0]) - lead : len(pattern.text) - len(pattern.gaps[-1]) + trail]
    return ErasedFingerprint(
        length=size,
        salt=salt,
        anchor=anchors.checksum(data),
        sieve=_sieve(salt, data),
        seal=_seal(salt, _essence(core, size, trail), size >= _UNGUESSABLE),
        glued=pattern.inside_words,
        edges=(lead, trail),
        at=at,
    )


class Screen:
    """Finds the erased texts that other texts hold."""

    def __init__(self, fingerprints: Sequence[ErasedFingerprint]) -> None:
        self._old = [each for each in fingerprints if each.anchor is None]
        self._by_anchor: dict[tuple[int, int], list[ErasedFingerprint]] = defaultdict(list)
        checksums = defaultdict(set)
        for each in fingerprints:
            if each.anchor is not None:
                self._by_anchor[width := anchors.width_for(each.length), each.anchor].append(each)
                checksums[width].add(each.anchor)
        self._anchors = anchors.Anchors(checksums)
        self._seal = lru_cache(1000)(_seal)

    def found(self, text: str) -> set[tuple[ErasedFingerprint, str]]:
        """Each with the fingerprint that knew it."""
        if not (self._old or self._by_anchor):
            return set()
        found = set(self._as_0_1_did(text, as_it_is=True))
        for reading in readings.readings(text):
            found.update(self._anchored(reading), self._as_0_1_did(reading.text))
        return found

    def without(self, text: str, since: int = 0) -> str:
        """Leaves what was erased before the time `since`."""
        for known, erased in sorted(self.found(text), key=lambda pair: -len(pair[1])):
            text = matcher.TextMatcher([erased], known.glued).erase(text) if known.at >= since else text
        return text

    def message(self, message: Message) -> Message:
        """What the user said after an erasure stays."""
        time = message.time.timestamp() if isinstance(message.time, datetime) else message.time
        text = self.without(message.text, round(time * 1000) if time and message.role == "user" else 0)
        arguments = reworded(message.arguments, self.without)
        if (kept := self.without(whole := as_text(arguments))) != whole:  # it was a name or a number
            arguments = {"input": kept}
        return attrs.evolve(message, text=text, arguments=arguments)

    def _anchored(self, reading: readings.Reading) -> Iterator[tuple[ErasedFingerprint, str]]:
        data = _bytes(reading.letters)
        passed: dict[tuple[ErasedFingerprint, str], None] = {}
        for anchor, start in self._anchors.find(data):
            for known in self._by_anchor[anchor]:
                part = data[start : start + known.length]
                if len(part) == known.length and _sieve(known.salt, part) == known.sieve:
                    passed[known, reading.letters[start : start + known.length]] = None
        for known, candidate in passed:
            for span in reading.spans_of(candidate, known.glued):
                yield from self._sealed(known, reading, span)

    def _sealed(
        self, known: ErasedFingerprint, reading: readings.Reading, span: readings.Span
    ) -> Iterator[tuple[ErasedFingerprint, str]]:
        (start, end), (lead, trail) = span, known.edges
        span = max(start - lead, 0), end + trail
        if known.glued or reading.is_whole(*span):
            text = reading.text[span[0] : span[1]]
            if self._seal(known.salt, _essence(text, known.length, trail), known.length >= _UNGUESSABLE) == known.seal:
                yield known, text

    def _as_0_1_did(self, text: str, as_it_is: bool = False) -> Iterator[tuple[ErasedFingerprint, str]]:
        if self._old and not (as_it_is and text.isascii()):  # or a reading has covered it
            folded = erased_0_1.folded(text if as_it_is else unicodedata.normalize("NFC", text))
            for known in self._old:
                candidates = set(erased_0_1.candidates(known, folded))
                yield from ((known, each) for each in candidates if self._seal(known.salt, each) == known.seal)


def found(fingerprints: Sequence[ErasedFingerprint], text: str) -> set[str]:
    """The erased texts that a text holds."""
    return {erased for _, erased in Screen(fingerprints).found(text)}


def without(fingerprints: Sequence[ErasedFingerprint], text: str) -> str:
    return Screen(fingerprints).without(text)


def refuse_erased(actor: str, fingerprints: Fingerprints, item: Item, before: Item | None = None) -> None:
    """Only a person, or the agent that they are talking to, may write an erased text again. Others may then keep it."""
    if actor in BARRED_ACTORS and (known := fingerprints()):
        screen = Screen(known)
        held, kept = ({f for text in i.words() for f, _ in screen.found(text)} if i else set() for i in (item, before))
        if held - kept:
            message = f"This {item.NOUN} holds a text that was erased."
            raise Error("erased", message, "Only a person can bring it back.")


def withhold(actor: str, fingerprints: Fingerprints, events: list[NewEvent], reason: str) -> tuple[list[NewEvent], str]:
    """The events and their reason without erased text.

    The items of a barred actor have been through `refuse_erased` already. The guard's only quote a call or its error.
    """
    if actor not in (*BARRED_ACTORS, "guard") or not (known := fingerprints()):
        return events, reason
    clean = cache(Screen(known).without)
    checked = Item if actor in BARRED_ACTORS else ()
    kept = [new if isinstance(new.body, checked) else NewEvent(new.kind, reworded(new.body, clean)) for new in events]
    return kept, clean(reason)


def _bytes(text: str) -> bytes:
    """One for each letter."""
    return text.encode() if text.isascii() else text.encode("utf-32-le", "surrogatepass")[::4]


def _essence(text: str, length: int, trail: int) -> str:
    """What no wrapping alters. The shorter a text is, the more its punctuation and spacing tell it from others."""
    if length >= matcher.LONG:
        return readings.letters(text)
    core = len(text) - trail
    return (" " if length < matcher.SHORT else "").join(filter(None, _NOISE.split(text[:core]))) + text[core:]


def _sieve(salt: str, data: bytes) -> int:
    return crc32(salt.encode() + data) & 1023


def _seal(salt: str, text: str, is_long: bool = False) -> str:
    """Slow, unless the text is too long to be guessed."""
    cost = 1 << (6 if is_long else 14)
    return scrypt(text.encode(errors="replace"), salt=salt.encode(), n=cost, r=8, p=1, dklen=16).hex()
