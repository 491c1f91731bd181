"""Checks that the logs are whole and that every projection follows from them. Repairs nothing."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from operator import attrgetter

import apsw
import attrs
from msgspec import msgpack

from lorelog.core.home import ERASING, LEARNING_DB
from lorelog.decide.skill_edits import awaits_removal
from lorelog.files.working_copy import EVERYTHING
from lorelog.meaning import vectors
from lorelog.subjects.transcripts import Transcripts
from lorelog.writer import Writer
from lorelog_eventlog import migrations, progress
from lorelog_eventlog.database import RESCUE
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.skills import Skill
from lorelog_eventlog.log import Log
from lorelog_eventlog.log import head as last_position
from lorelog_eventlog.verify import Auditor, Fault, is_known, rows
from lorelog_projections import format_1, history, stand_in, tables, versions
from lorelog_projections.history import Change, Filter
from lorelog_projections.search import sessions

_REBUILD = "Run `lorelog rebuild`."


@attrs.frozen
class Problem:
    where: str  # a file
    message: str
    hint: str
    event: str = ""  # the id of the bad event, if it is about one


@attrs.define
class Verdict:
    ok: bool = True
    head: str = ""  # keep it elsewhere, and a later check can tell that the log was cut or rewritten
    events: int = 0
    problems: list[Problem] = attrs.Factory(list)  # the first bad event comes first
    recorded: list[Change] = attrs.Factory(list)  # outside edits that the check found and recorded
    written: list[str] = attrs.Factory(list)  # files that were missing or behind the log

    def __bool__(self) -> bool:
        return self.ok

    def add(self, where: object, message: str, hint: str, event: str = "") -> None:
        self.ok = False
        self.problems.append(Problem(str(where), message, hint, event))

    @contextmanager
    def catching(self, where: object) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self.add(where, error.message, error.hint)
        except (apsw.Error, UnicodeError) as failure:
            self.add(where, f"{where} is damaged: {failure}.", RESCUE)


def verify(writer: Writer, head: str | None = None) -> Verdict:
    """`head` is one that an earlier check gave; the log must still begin with all that it covered."""
    verdict = Verdict()
    with verdict.catching(writer.events.path):
        _check_learning(writer, verdict, head)
    if verdict.ok:  # nothing is written to a damaged store
        with verdict.catching(writer.home):
            _check_files(writer, verdict)
        if verdict.recorded:
            verdict = attrs.evolve(verdict, events=0)
            _check_learning(writer, verdict, head)
    if verdict.ok and not vectors.is_sound(writer):
        verdict.add(writer.home / vectors.FILE, f"{vectors.FILE} is damaged, or differs from the log.", _REBUILD)
    with verdict.catching(Transcripts(writer).log.path):
        _check_transcripts(writer, verdict)
    if (writer.home / ERASING).exists():
        verdict.add(writer.home, "An erasure is incomplete.", "Close other lorelog processes, then run this again.")
    return verdict


def _check_learning(writer: Writer, verdict: Verdict, known: str | None) -> None:
    with ExitStack() as stack:
        with writer.events.reading() as db:
            verdict.head, found = _check_log(writer.events, db, verdict, known and known.strip().lower())
            if known is not None and not found:
                message = f"The log never had the head {known[:64]}: its tail was cut, or it was rewritten."
                verdict.add(writer.events.path, message, "Check the head for typing errors, then restore a backup.")
            if not verdict.ok:
                return
            if refusal := tables.write_refusal(db):
                raise refusal
            _check_schema(writer.events, db, verdict, [*tables.TABLES, *format_1.VIEWS])
            if not verdict.ok:
                return
            copy = stack.enter_context(closing(stand_in.copy_of(db)))
        for message, hint in _table_problems(copy):
            verdict.add(writer.events.path, message, hint)


def _check_transcripts(writer: Writer, verdict: Verdict) -> None:
    log = Transcripts(writer).log
    with log.reading() as db, _scratch() as fresh:
        if refusal := migrations.too_new(db):
            raise refusal
        _check_log(log, db, verdict)
        fresh.execute(sessions.SCHEMA)
        derived = [table for _, table, _ in _definitions(fresh)]
        _check_schema(log, db, verdict, derived)
        if not verdict.ok:
            return
        with fresh:
            for page in log.pages():
                for (_, at), change in groupby(filter(is_known, page), attrgetter("change", "at")):
                    sessions.evolve(fresh, at, [event.body() for event in change])
                progress.report(page[-1].pos, last_position(db), "Replaying messages")
        for name in dict.fromkeys(derived):
            if _contents(db, name) != _contents(fresh, name):
                verdict.add(log.path, f"The table {name} differs from a fresh replay.", _REBUILD)
    for message in Transcripts(writer).check_index():
        verdict.add(Transcripts(writer).index.path, message, _REBUILD)


def _scratch() -> closing[apsw.Connection]:
    """A database that SQLite spills to a private, nameless file once it outgrows the cache."""
    return closing(apsw.Connection(""))


def _check_log(log: Log, db: apsw.Connection, verdict: Verdict, known: str | None = None) -> tuple[str, bool]:
    """Returns the log's head, and whether it ever had the `known` one."""
    auditor = Auditor()
    found = auditor.head == known
    for event in rows(db):
        auditor.add(event)
        found = found or (known is not None and auditor.head == known)
    verdict.events += auditor.count
    faults = auditor.faults()
    for fault in faults[:20]:
        verdict.add(log.path, f"In {log.path.name}, {fault}.", RESCUE, fault.event)
    if not faults and (pos := db.execute("SELECT min(pos) FROM texts WHERE pos NOT IN (SELECT pos FROM events)").get):
        verdict.add(log.path, f"In {log.path.name}, {Fault(pos, '', '', 'is missing, but its text is there')}.", RESCUE)
    with verdict.catching(log.path), tables.large_cache(db):
        log.check_pages()
    return auditor.head, found


def _check_schema(log: Log, db: apsw.Connection, verdict: Verdict, derived: Collection[str]) -> None:
    if migrations.format_of(db) < migrations.FORMAT:  # it could not be migrated, so a copy is tried instead
        with closing(stand_in.copy_of(db)) as copy:
            migrations.migrate(copy, log.path.stem)
            _check_schema(log, copy, verdict, derived)
        return
    outdated = (
        log.path.name == LEARNING_DB and db.execute("SELECT value FROM meta WHERE name = 'stamp'").get != tables.STAMP
    )
    with _scratch() as fresh:
        fresh.execute(log.schema)
        for name, table, _ in sorted(_definitions(fresh) - _definitions(db)):
            if not (outdated and table in derived):  # the next write replaces those
                message = f"In {log.path.name}, the definition of {name} is missing or has changed."
                verdict.add(log.path, message, _REBUILD if table in derived else RESCUE)


def _definitions(db: apsw.Connection) -> set[tuple[str, str, str]]:
    found = db.execute("SELECT name, tbl_name, sql FROM sqlite_schema WHERE sql NOT NULL")
    return {(str(name), table, "".join(str(sql).split())) for name, table, sql in found}


def _table_problems(copy: apsw.Connection) -> Iterator[tuple[str, str]]:
    with copy, tables.large_cache(copy):
        tables.catch_up(copy)
        stored = {name: _contents(copy, name) for name in tables.TABLES}
        tables.catch_up(copy, afresh=True)
    for name in tables.TABLES:
        if stored[name] != _contents(copy, name):
            yield f"The table {name} differs from a fresh replay.", _REBUILD
    if not versions.agree_with_log(copy):
        yield "The live items differ from a fresh replay.", RESCUE


def _contents(db: apsw.Connection, table: str) -> int:
    """Equal for equal rows in any order, and needs no memory for them."""
    return sum(map(hash, map(msgpack.Encoder().encode, db.execute(f"SELECT * FROM {table}"))))


def _check_files(writer: Writer, verdict: Verdict) -> None:
    with writer.read() as state:
        start = state.pos
        survey = writer.files.survey(state.db, writer.context(), EVERYTHING)
    problems = writer.refresh()
    verdict.written = [
        str(write.file.path) for write in survey.writes if write.data != b"" and write.subject not in problems
    ]
    for problem in problems.values():
        verdict.add(writer.home, problem.message, problem.hint)
    with writer.read() as state:
        edits = history.find(state.db, Filter(actor="external"), state.pos, state.pos - start)
        verdict.recorded = [history.load(state.db, change, state.pos) for first, change in edits if first > start]
        for skill in state.all(Skill):
            if awaits_removal(state, skill):
                verdict.add(writer.home, f"Files of the skill {skill.name!r} are missing.", _REBUILD)
