"""Computes every projection again from the logs."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import attrs

from lorelog.decide.skill_edits import missing_proposals
from lorelog.erasure import places
from lorelog.files.disk import TEMPORARY, real
from lorelog.files.working_copy import EVERYTHING
from lorelog.meaning import job, vectors
from lorelog.transcripts.index import rebuild_index
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.log import Log, head
from lorelog_eventlog.reasons import because
from lorelog_eventlog.verify import audited
from lorelog_projections import tables


@attrs.frozen
class Rebuilt:
    events: int  # in learning.db
    problems: list[Error]  # files that could not be read, written or made; the rest was rebuilt


def rebuild(writer: Writer) -> Rebuilt:
    """Outside edits are recorded first, so none is lost. Missing files come back."""
    problems = []
    _check(writer.transcripts)
    if writer.events.exists:
        with writer.exclusive(), _naming_damage(writer.events):
            problems = project(writer)
            writer.commit(
                lambda state, _: [NewEvent("proposal.withdrawn", proposal) for proposal in missing_proposals(state)],
                because("files-restored"),
            )
            _remove_leftovers(writer)
    rebuild_index(writer)
    vectors.discard(writer)
    if writer.events.exists and writer.settings.meaning.model:
        try:
            job.run(writer)
        except Error as problem:
            problems.append(problem)
    with writer.events.reading() as db:
        return Rebuilt(head(db), problems)


def check_logs(writer: Writer) -> None:
    _check(writer.events)
    _check(writer.transcripts)


def _check(log: Log) -> None:
    with log.reading() as db:
        deque(audited(db, log.path), maxlen=0)


def project(writer: Writer) -> list[Error]:
    """Make the tables and files of learning.db. A damaged log is refused, since the files may be the better copy."""
    with writer.exclusive():
        with writer.events.writing() as db:
            tables.catch_up(db, afresh=True, events=audited(db, writer.events.path))
        return restore_files(writer)


@contextmanager
def _naming_damage(log: Log) -> Iterator[None]:
    """The table of files is not made again, so damage to it can cause any failure."""
    try:
        yield
    except Error:
        raise
    except Exception:
        log.check_pages()
        raise


def restore_files(writer: Writer) -> list[Error]:
    return list(writer.refresh(attrs.evolve(EVERYTHING, restore=True)).values())


def _remove_leftovers(writer: Writer) -> None:
    """Of writes that never committed. The caller holds the lock and has published those that did."""
    beside = [writer.home, *(real(file).parent for file in places.memory_files(writer))]
    within = [writer.home / "skills", *places.skill_roots(writer), *places.skill_folders(writer)]
    found = [path for folder in beside for path in folder.glob(f".*{TEMPORARY}")]
    for path in found + [path for top in within for path in places.walk(top) if path.name.endswith(TEMPORARY)]:
        with suppress(OSError):
            path.unlink()
