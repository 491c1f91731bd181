"""The ranker's words, joined by meaning where that is switched on and ready."""

import time
from contextlib import suppress

import apsw

from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_projections import ranker
from lorelog_projections.ranker import Among, Match

_BY_WORDS = 60
_PAUSE = 300  # seconds for which a model that has failed, or a job that has not finished, is left alone


def rank(writer: Writer, db: apsw.Connection, text: str, among: Among, limit: int) -> list[Match]:
    settings = writer.settings.meaning
    if not (settings.model and text.strip()) or writer.past is not None or (settings.base_url and writer.ignores()):
        return ranker.rank(db, text, among, limit)
    by_words = ranker.rank(db, text, among, max(limit, _BY_WORDS))
    with suppress(Error, OSError, ImportError):  # the job meets the same failure, and records it
        return ranker.fuse(by_words, _by_meaning(writer, db, text, among, by_words))[:limit]
    return by_words[:limit]


def _by_meaning(writer: Writer, db: apsw.Connection, text: str, among: Among, by_words: list[Match]) -> list[Match]:
    from lorelog.core import detached
    from lorelog.meaning import vectors

    marks, now = vectors.marks(writer), time.time()
    if abs(now - marks.get("failed", 0)) < _PAUSE or not (latest := vectors.latest(writer)):
        return []
    is_this_model = marks.get("model") == vectors.model_of(writer)
    is_behind = not is_this_model or marks.get("reached") != latest or marks.get("failed")
    if is_behind and abs(now - marks.get("started", 0)) > _PAUSE:
        with vectors.database(writer).writing() as file:
            vectors.mark(file, started=now)
        detached.run_module("lorelog.meaning.job", writer.home)
    if not is_this_model or marks.get("failed"):
        return []
    from lorelog.meaning import nearest

    try:
        return nearest.rank(writer, db, text, among, by_words)
    except Error as failure:
        vectors.note_failure(writer, failure)
        raise
