"""Reads session files of JSON Lines, plain or zstd, from where the last reading stopped."""

import io
import json
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from lorelog.core.extras import missing_extra
from lorelog.importers.recorder import Progress, Recorder
from lorelog.importers.report import Report
from lorelog.importers.translation import MALFORMED, Translator
from lorelog.transcripts import bookmarks
from lorelog.writer import Writer
from lorelog_eventlog.database import disk_error
from lorelog_eventlog.error import Error
from lorelog_projections.search.sessions import StoredMessage

MAX_LINE = 64 * 2**20


class Place(NamedTuple):
    offset: int = 0
    lines: int = 0
    records: int = 0


def import_files(
    writer: Writer, path: Path, progress: Progress, kind: type[Translator], find: Callable[[Path], Iterable[Path]]
) -> Report:
    """One file, or those that `find` sees in a folder. Progress is counted in bytes."""
    if not path.exists():
        raise Error("not-found", f"{path} does not exist.", "Check the path.")
    sizes = {file: file.stat().st_size for file in sorted(find(path) if path.is_dir() else [path]) if file.is_file()}
    recorder, unknown, done, total = Recorder(writer, kind.SOURCE), Counter[str](), 0, sum(sizes.values())
    for file, size in sizes.items():
        reading = _Reading(recorder, file, kind())
        try:
            for offset in reading.run():
                progress(done + min(offset, size), total)
        except Error as error:
            if not path.is_dir() or error.code not in ("unreadable", "bad-format"):
                raise
            recorder.skip(error.message)
        unknown += reading.translator.unknown
        progress(done := done + size, total)
    report = recorder.report
    report.skipped += [
        f"{count:,} of the records: unknown type {name!r:.60}" for name, count in unknown.most_common(20)
    ]
    if not sizes:
        report.notes.append(f"There are no {kind.SOURCE} sessions in {path}.")
    return report


def follow_file(writer: Writer, path: Path, kind: type[Translator]) -> list[StoredMessage]:
    """Record what has been added to a file since last time, and return it. The file may not exist yet."""
    recorder = Recorder(writer, kind.SOURCE)
    if path.is_file():
        for _ in _Reading(recorder, path, kind()).run():
            pass
    return recorder.new_messages()


class _Reading:
    def __init__(self, recorder: Recorder, path: Path, translator: Translator) -> None:
        self.translator = translator
        self._recorder = recorder
        self._path = path
        self._job = f"{translator.SOURCE} {os.path.realpath(path)}"
        self._bad: list[str] = []

    def run(self) -> Iterator[int]:
        """Yields how far it is in the file after each batch."""
        try:
            with open(self._path, "rb") as file:
                compressed = file.read(4) == b"\x28\xb5\x2f\xfd"
                yield from self._read_zstd(file) if compressed else self._read_plain(file)
        except OSError as failure:
            raise Error("unreadable", disk_error(self._path, failure).message, "Check its permissions.") from failure
        if self._bad:
            more = f", and {len(self._bad) - 3:,} more" if len(self._bad) > 3 else ""
            self._recorder.skip(f"{self._path}: {', '.join(self._bad[:3])}{more}")

    def _read_plain(self, file: IO[bytes]) -> Iterator[int]:
        start = self._bookmark(file)
        file.seek(0)
        if start.offset:  # some formats name the session only in their first record
            with suppress(*MALFORMED):
                self.translator.feed(json.loads(next(line for line in _lines(file) if line.strip())))
        else:
            self.translator.look_ahead(line for line in _lines(file) if line.strip())
        file.seek(start.offset)
        for place in self._records(file, start):
            if place != start and self.translator.conversation:
                self._mark(file, place)
            yield file.tell()

    def _read_zstd(self, file: IO[bytes]) -> Iterator[int]:
        """A file that has grown is read again from its start, and ids keep its messages from doubling."""
        try:
            import zstandard
        except ImportError:
            raise missing_extra("dsh", f"The compressed log {self._path}") from None
        size = os.fstat(file.fileno()).st_size
        if self._bookmark(file).offset == size:
            return
        file.seek(0)
        frames = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
        try:
            for _ in self._records(io.BufferedReader(frames), Place()):
                yield file.tell()
        except zstandard.ZstdError as failure:
            self._recorder.flush()
            self._bad.append(f"the rest cannot be decompressed ({failure})")
        else:
            self._mark(file, Place(size))

    def _records(self, stream: IO[bytes], start: Place) -> Iterator[Place]:
        """After recording each batch, yields the last place from which reading could go on."""
        translator, recorder, settled = self.translator, self._recorder, start
        offset, number, translator.position = start
        for line in _lines(stream):
            whole = line.endswith(b"\n")
            offset, number = offset + len(line), number + 1
            if len(line) == MAX_LINE and not whole:
                while rest := stream.readline(MAX_LINE):
                    offset += len(rest)
                    if whole := rest.endswith(b"\n"):
                        break
                translator.position += 1
                self._bad.append(f"line {number} is longer than {MAX_LINE:,} bytes")
            elif line.strip():
                translator.position += 1
                self._feed(line, f"line {number} is {'not a valid record' if whole else 'cut short'}")
            if whole and translator.settled:
                settled = Place(offset, number, translator.position)
            if recorder.full:
                recorder.flush()
                yield settled
        recorder.flush()
        if not (translator.conversation or start.offset) and (self._bad or translator.unknown):
            translator.unknown.clear()
            hint = f"Give a session file as {translator.SOURCE} wrote it: UTF-8, one JSON object a line."
            raise Error("bad-format", f"{self._path} holds no {translator.SOURCE} session.", hint)
        yield settled

    def _feed(self, line: bytes, fault: str) -> None:
        try:
            messages = self.translator.feed(json.loads(line))
        except MALFORMED:
            self._bad.append(fault)
            return
        if messages and self.translator.conversation:
            self._recorder.add(self.translator.conversation, messages)
        elif messages:
            self._bad.append(fault)

    def _bookmark(self, file: IO[bytes]) -> Place:
        """The start, if the file is no longer the one that was read."""
        check, *place = bookmarks.get(self._recorder.log, self._job) or [0, 0]
        return Place(*place) if _check(file, place[0]) == check else Place()

    def _mark(self, file: IO[bytes], place: Place) -> None:
        bookmarks.put(self._recorder.log, self._job, [_check(file, place.offset), *place])


def _lines(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.readline(MAX_LINE), b"")


def _check(file: IO[bytes], offset: int) -> int:
    """A few bits of what comes before an offset: enough to notice a change, too few to give text away."""
    here = file.tell()
    file.seek(max(0, offset - 4096))
    before = file.read(min(offset, 4096))
    file.seek(here)
    return zlib.crc32(before) & 0xFFFFF
