"""The store's search index, which is made again whenever it proves damaged."""

from collections.abc import Callable
from typing import TypeVar

import apsw

from lorelog.core.home import INDEX_DB
from lorelog.files.disk import locked
from lorelog.writer import Writer
from lorelog_eventlog import progress
from lorelog_eventlog.error import Error
from lorelog_projections.search import sessions
from lorelog_projections.search.index import Index

T = TypeVar("T")


def index_of(writer: Writer) -> Index:
    return writer.resource(_open)


def _open(writer: Writer) -> Index:
    return Index(writer.home / INDEX_DB, writer.transcripts, writer.timeout)


def with_index(writer: Writer, work: Callable[[Index], T]) -> T:
    """If the index proves damaged, do the work again on a new one."""
    index = index_of(writer)
    try:
        return work(index)
    except apsw.SQLError:
        pass  # a table is missing
    except Error as failure:
        if failure.code != "damaged" or str(index.path) not in failure.message:
            raise
    import logging  # the hook records, and must start quickly

    logging.getLogger("lorelog").warning("%s was damaged, and is being rebuilt.", index.path)
    with locked(writer.home / "index.lock", writer.timeout):
        index.discard()
    return work(index)


def rebuild_index(writer: Writer) -> None:
    """Make index.db, and the derived tables of transcripts.db, again from the events."""
    progress.report(0, 0, "Indexing messages")
    if writer.transcripts.exists:
        with writer.transcripts.writing() as db:
            sessions.refold(db)
    if writer.transcripts.exists or index_of(writer).exists:
        with_index(writer, Index.rebuild)
