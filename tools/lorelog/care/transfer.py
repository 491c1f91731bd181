"""Both logs as one file of JSON Lines, and back."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from pathlib import Path
from typing import IO, Literal, get_args

import attrs
from msgspec import structs

from lorelog.care.rebuild import restore_files
from lorelog.core.home import LEARNING_DB
from lorelog.decide.admission import threat
from lorelog.decide.context import Context
from lorelog.decide.message import Message
from lorelog.decide.skills import check_shape
from lorelog.erasure import following
from lorelog.erasure import job as erase
from lorelog.files.working_copy import EVERYTHING
from lorelog.subjects.audit import live_items
from lorelog.subjects.transcripts import Transcripts
from lorelog.sync import merging
from lorelog.writer import Writer
from lorelog_eventlog import jsonl, portable, progress
from lorelog_eventlog.database import disk_error
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import SHARED, NewEvent
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.messages import MessageRecorded, SessionDescribed
from lorelog_eventlog.events.proposals import Learned, Proposal
from lorelog_eventlog.events.skills import Skill
from lorelog_eventlog.log import Log, head
from lorelog_eventlog.migrations import DISPUTED, newer_error
from lorelog_eventlog.reasons import because
from lorelog_eventlog.verify import Auditor, audited, require_sound
from lorelog_projections import memory_file, tables
from lorelog_projections.history import moment
from lorelog_projections.search import sessions
from lorelog_projections.state import State

LogName = Literal["learning", "transcripts"]

_LAST_POSITION = 1 << 31
_BATCH = 1000


class Line(Event):
    log: LogName
    total: int  # of lines in the file, so that one cut short is never taken for whole
    arrivals: int | None = None  # how many of them were received, since that flag is not hashed

    @property
    def event(self) -> Event:
        return Event(*structs.astuple(self)[: len(Event.__struct_fields__)])


@attrs.frozen
class Transferred:
    events: int  # of learning.db
    messages: int  # events of transcripts.db
    merge: merging.Outcome | None = None  # what became of the events, in a store that had a history of its own


def export_events(writer: Writer, path: str | os.PathLike[str]) -> Transferred:
    """The file appears whole or not at all. Only an earlier export is overwritten."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    erase.require_finished(writer)
    with writer.read(EVERYTHING):
        pass
    with _explained(target), writer.events.reading() as learning, writer.transcripts.reading() as transcripts:
        _require_replaceable(writer, target)
        counts = [db.execute("SELECT count(*) FROM events").get for db in (learning, transcripts)]
        arrivals = learning.execute("SELECT count(*) FROM events WHERE received").get
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                for name, db in zip(get_args(LogName), (learning, transcripts), strict=True):
                    for event in audited(db, writer.home / f"{name}.db"):
                        line = Line(**structs.asdict(event), log=name, total=sum(counts), arrivals=arrivals)
                        file.write(jsonl.encode([line]))
                file.flush()
                portable.sync(file.fileno())
            portable.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    return Transferred(*counts)


def import_events(writer: Writer, path: str | os.PathLike[str]) -> Transferred:
    """An empty store becomes identical to the one exported. One with a history merges, and loses nothing."""
    source = Path(path).expanduser()
    if not source.is_file():
        raise Error("not-found", f"{source} is not a file.", "Give the file that `lorelog export events` wrote.")
    writer.context().require_person("import events")
    with _explained(source), open(source, "rb") as file:

        def events(log: LogName) -> Iterator[Event]:
            file.seek(0)
            return (line.event for line in jsonl.read_as(Line, file, str(source)) if line.log == log)

        counts = _check(file, str(source))
        with erase.turn(writer):
            writer.refresh()
            with writer.events.reading() as db:
                is_new = not head(db)
            with writer.transcripts.reading() as db:
                had_messages = head(db)
            # Transcripts come first: an import that is cut off then still finds a new store when it is repeated.
            if not is_new:
                counts["transcripts"] = 0  # they stay on their machine
            elif counts["transcripts"] and not _fill(writer.transcripts, events("transcripts")):
                counts["transcripts"] = _record_missing(writer, events("transcripts"))
            merge = None
            with writer.exclusive():
                if is_copy := _fill(writer.events, events("learning")):
                    restore_files(writer)
                    writer.acting("import").commit(_hold_threats, because("import-scanned", source=source.name))
            if not is_copy:
                merge = merging.merge(writer, [event for event in events("learning") if event.stream == SHARED])
            elif had_messages:
                following.apply(writer, writer.context().fingerprints())
    return Transferred(counts["learning"], counts["transcripts"], merge)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise disk_error(path, failure) from failure


def _require_replaceable(writer: Writer, target: Path) -> None:
    if target.is_relative_to(writer.home.resolve()):
        raise Error("bad-argument", f"{target} is inside the store.", "Give a file outside it.")
    if target.is_file():
        with open(target, "rb") as file:
            if file.read(7) in (b"", b'{"pos":'):
                return
    if target.exists():
        raise Error("exists", f"{target} exists, and is not an earlier export.", "Give a new file, such as log.jsonl.")


def _check(file: IO[bytes], name: str) -> Counter[str]:
    """Refuse the file unless all of it is there, sound and safe to write out. Returns the size of each log."""
    auditors = {log: Auditor() for log in get_args(LogName)}
    positions: Counter[str] = Counter()
    totals, arrivals, received = set(), set(), 0
    hint = "Nothing was imported. Export it again."
    for line in jsonl.read_as(Line, file, name):
        if not positions[line.log] < line.pos < _LAST_POSITION:
            raise Error("bad-export", f"In {name}, event {line.pos} is repeated or out of order.", hint)
        if line.pos % _BATCH == 0:
            progress.report(positions.total(), line.total, "Checking the export")
        positions[line.log] = line.pos
        totals.add(line.total)
        arrivals.add(line.arrivals)
        received += line.received
        if auditors[line.log].add(line) and not line.received:
            if novelty := line.novelty():
                raise newer_error(novelty)
            _check_body(line.body())
    counts = Counter({log: auditor.count for log, auditor in auditors.items()})
    if not totals:
        raise Error(
            "bad-export", f"{name} holds no events.", "Check that its export worked, and named the right store."
        )
    if totals - {counts.total()}:
        raise Error("bad-export", f"{name} has {counts.total():,} events, but was written with {max(totals):,}.", hint)
    for auditor in auditors.values():
        require_sound([], name, auditor)
    if arrivals - {None, received}:
        raise Error("bad-export", f"In {name}, an event {DISPUTED}.", hint)
    return counts


def _check_body(body: object) -> None:
    """Anyone can compute the hashes, so they do not show that a path stays in its root."""
    if isinstance(body, Skill):
        check_shape(body)
    elif isinstance(body, Entry) and memory_file.parse(body.text) != [body.text]:
        raise Error("bad-export", "An entry would not read back from its file.", "Nothing was imported.")
    elif isinstance(body, Proposal):
        for edit in body.edits:
            if not (edit.before or edit.after):
                raise Error("bad-export", "A proposal has an edit of nothing.", "Nothing was imported.")
            _check_body(edit.before)
            _check_body(edit.after)


def _fill(log: Log, events: Iterator[Event]) -> bool:
    """Store the events as they are, all or none, unless the log has any of its own."""
    with log.writing() as db:
        if head(db):
            return False
        while batch := list(islice(events, _BATCH)):
            log.insert(batch)
            progress.report(0, 0, f"Filling {log.path.name}")
        if log.path.name == LEARNING_DB:
            tables.catch_up(db)
            for item in live_items(State(db)):  # only now does a skill have its stored files, and so its size
                _check_body(item)
        else:
            sessions.refold(db)
    return True


def _hold_threats(state: State, _: Context) -> list[NewEvent]:
    unflagged = [item for item in live_items(state) if isinstance(item, Learned) and not item.flag]
    return [
        transition(item, item.with_fields(flag=flag, cleared=False)) for item in unflagged if (flag := threat(item))
    ]


def _record_missing(writer: Writer, events: Iterator[Event]) -> int:
    """Sessions are numbered by each store for itself, so messages are recorded anew. Returns how many were."""
    with writer.transcripts.reading() as db:
        held = {event_id for (event_id,) in db.execute("SELECT lower(hex(id)) FROM events")}
    described: dict[str, SessionDescribed] = {}
    count = 0
    for stream, run in groupby(events, lambda event: event.stream):
        messages = []
        for event in run:
            body = event.body()
            if isinstance(body, SessionDescribed):
                described[stream] = body
            elif isinstance(body, MessageRecorded) and not held & {event.id, body.id}:
                time = moment(event.at if body.time is None else body.time)
                identity = body.id or event.id
                messages.append(Message(body.role, body.text, time, body.tool, identity, body.call, body.failed))
        if about := described.get(stream):
            transcripts = Transcripts(writer.acting("import", project=about.project))  # so it is taken as a key
            count += len(
                transcripts.record(about.id, messages, project=about.project, source=about.source, kind=about.kind)
            )
    return count
