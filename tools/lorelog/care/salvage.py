"""Makes a sound store out of what can still be read of a damaged one, which is left as it is."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import apsw
import attrs
from msgspec import structs

from lorelog.care.backup import keep_settings, new_store
from lorelog.care.rebuild import project
from lorelog.subjects.transcripts import Transcripts
from lorelog.writer import Writer
from lorelog_eventlog.envelope import Event, new_id, text_digest
from lorelog_eventlog.error import Error
from lorelog_eventlog.log import Log
from lorelog_eventlog.verify import Auditor, flaw, rows


@attrs.define
class Salvaged:
    path: Path
    kept: int = 0
    resealed: int = 0  # of those kept: they came after a break in their chain, so they have new ids
    lost: int = 0  # at least
    problems: list[Error] = attrs.Factory(list)  # files that could not be taken over


def salvage(writer: Writer, path: str | os.PathLike[str]) -> Salvaged:
    """The memory files and skills come along too, so text that only they still hold is recorded as an outside edit."""
    result = Salvaged(Path(path).expanduser().absolute())
    if not writer.home.is_dir():
        raise Error("not-found", f"There is no store in {writer.home}.", "Check the path.")
    writer.close()  # the files are about to be read as plain bytes, which would drop an open database's locks
    with new_store(writer, result.path) as draft:
        for old, new in ((writer.events, draft.events), (Transcripts(writer).log, Transcripts(draft).log)):
            if old.path.exists():
                _rescue(old.path, new, result)
        project(draft)
        for name in ("memories", "skills"):
            if (writer.home / name).is_dir():
                _take_over(writer.home / name, draft.home / name)
        result.problems = list(draft.refresh().values())
        Transcripts(draft).rebuild_index()
        keep_settings(writer.home, draft.home)
    return result


def _take_over(source: Path, target: Path) -> None:
    """Empty files are left behind: they would read as the removal of all that the log still holds."""

    def copy(old: str, new: str) -> None:
        if os.path.isfile(old) and os.path.getsize(old):
            shutil.copy(old, new)

    shutil.copytree(source, target, copy_function=copy, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True,
                    ignore_dangling_symlinks=True)  # fmt: skip


def _rescue(damaged: Path, log: Log, result: Salvaged) -> None:
    scratch = log.path.with_name("damaged")
    attempts = [(_audit(damaged, scratch, page), page) for page in (b"", *_first_pages(log))]
    (auditor, _), page = max(attempts, key=lambda attempt: attempt[0][1])
    _lay_out(damaged, scratch, page)
    events = _mended(_read(scratch), _unvouched(scratch, auditor), auditor.count, result)
    while batch := list(islice(events, 1000)):
        log.insert(batch)
    for leftover in scratch.parent.glob(f"{scratch.name}*"):
        leftover.unlink()


def _first_pages(log: Log) -> Iterator[bytes]:
    """The page that says where the tables are, as it is in a new log and in one that an erasure has compacted."""
    query = "SELECT sql FROM sqlite_schema WHERE name IN ('events', 'chains', 'texts') ORDER BY rootpage"
    with log.connected(create=True) as new, closing(apsw.Connection(":memory:")) as db:
        db.execute(";".join(new.execute(query).get))  # these come first in every format, and fit on the one page
        for _ in range(2):
            page = bytearray(db.serialize("main")[: db.pragma("page_size")])
            page[18:20] = b"\2\2"  # WAL mode
            page[28:32] = bytes(4)  # the number of pages, which SQLite then takes from the size of the file
            yield bytes(page)
            db.execute("VACUUM")


def _lay_out(damaged: Path, scratch: Path, first_page: bytes) -> None:
    Path(f"{scratch}-wal").unlink(missing_ok=True)
    for suffix in ("", "-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{damaged}{suffix}", f"{scratch}{suffix}")
    with open(scratch, "r+b") as file:
        file.write(first_page)


def _audit(damaged: Path, scratch: Path, first_page: bytes) -> tuple[Auditor, int]:
    """Also returns how many events could be read."""
    _lay_out(damaged, scratch, first_page)
    auditor = Auditor()
    readable = sum(map(auditor.add, _read(scratch)))
    return auditor, readable - len(auditor.altered())


def _read(path: Path) -> Iterator[Event]:
    with suppress(apsw.Error, UnicodeError), closing(apsw.Connection(str(path))) as db:
        db.pragma("writable_schema", "ON")  # read a file that is shorter than its header says
        for event in rows(db):
            if isinstance(event, Event):  # one that is in doubt counts as written here, which loses nothing
                yield structs.replace(event, received=int(event.received == 1))


def _unvouched(path: Path, auditor: Auditor) -> set[int]:
    """The positions of altered texts, and of those that only an erasure among them accounts for."""
    altered, rest = auditor.altered(), Auditor()
    for event in _read(path) if altered else ():
        if event.pos not in altered:
            rest.add(event)
    return {*altered, *rest.altered()}


def _mended(events: Iterator[Event], altered: set[int], seen: int, result: Salvaged) -> Iterator[Event]:
    """Events stay as they are up to the first break in their chain. Those after it go on a new chain."""
    origin = new_id()
    tips: dict[tuple[str, str], tuple[int, str]] = {}
    counters: dict[tuple[str, str], int] = {}
    kept = 0
    for event in events:
        if flaw(event) or event.pos in altered:
            continue
        chain = event.origin, event.stream
        counters[chain] = max(event.n, counters.get(chain, 0))
        if (event.n - 1, event.prev) != tips.get(chain, (0, "")):
            if event.received:  # another machine's chain cannot be mended here; a sync fetches it again
                continue
            n, prev = tips.get(chain := (origin, event.stream), (0, ""))
            digest = text_digest(event.salt, event.reason, event.text)
            event = structs.replace(event, origin=origin, n=n + 1, prev=prev, text_digest=digest)
            event.id = event.hash()
            result.resealed += 1
        tips[chain] = event.n, event.id
        kept += 1
        yield event
    result.kept += kept
    result.lost += max(sum(counters.values()), seen) - kept
