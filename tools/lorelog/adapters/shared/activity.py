"""What a harness has been doing, as its own files and its plugin tell it. Nothing here runs the harness."""

import heapq
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import attrs
import msgspec

from lorelog.importers.translation import MALFORMED, Record, seconds

NEWEST = 20  # sessions that are looked at
_OPENING = 256 * 1024  # bytes of each


class PluginReport(msgspec.Struct, frozen=True):
    """What a plugin found in its harness at the end of the latest turn."""

    version: str = ""
    lost: tuple[str, ...] = ()  # features that this version of the harness does not allow
    hidden: tuple[tuple[str, str, str], ...] = ()  # each entry that it keeps from its prompts: id, change and cause

    @property
    def encoded(self) -> bytes:
        return msgspec.json.encode(self)


@attrs.frozen
class Activity:
    starts: list[float]  # when each of its latest sessions began
    version: str = ""


def newest(files: Iterable[Path]) -> list[Path]:
    times = {}
    for file in files:
        with suppress(OSError):
            times[file] = file.stat().st_mtime
    return heapq.nlargest(NEWEST, times, key=times.__getitem__)


def in_transcripts(files: Iterable[Path], version_in: Callable[[Record], object]) -> Activity:
    """A session's first record is older than its first prompt's hook, while its last may be newer than any."""
    starts, version = [], ""
    for file in newest(files):
        start = None
        for record in _opening(file):
            start = start or seconds(record.get("timestamp"))
            with suppress(*MALFORMED):
                version = version or str(version_in(record) or "")
            if start and version:
                break
        starts += [start] if start else []
    return Activity(starts, version)


def _opening(file: Path) -> Iterator[Record]:
    with suppress(OSError), open(file, "rb") as opened:
        for line in opened.read(_OPENING).splitlines():
            with suppress(ValueError, RecursionError):
                if isinstance(record := json.loads(line), dict):
                    yield record
