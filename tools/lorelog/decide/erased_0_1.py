"""The candidates for a fingerprint that lorelog 0.1 made: the right length and number of words, and a ten-bit sieve."""

import re
from collections.abc import Iterator
from zlib import crc32

from lorelog_eventlog.events.erasures import ErasedFingerprint

_CONTROLS = r"\x00-\x08\x0e-\x1f"
_ENDS = 32  # how much of each end of a candidate the sieve reads


def candidates(fingerprint: ErasedFingerprint, folded: str) -> Iterator[str]:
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


def folded(text: str) -> str:
    return text.replace("\r\n", "\n").casefold()


def _gaps(text: str) -> int:
    return len(text.split()) - 1


def _sieve(salt: str, text: str, start: int, end: int) -> int:
    ends = text[start : min(start + _ENDS, end)] + text[max(start, end - _ENDS) : end]
    return crc32((salt + ends).encode(errors="replace")) & 1023
