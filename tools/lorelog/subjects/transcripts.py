"""`store.transcripts`: record what was said, search it, read it back and forget it."""

import logging
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import TypeVar

import apsw

from lorelog.decide import transcripts as decide
from lorelog.decide.message import Message
from lorelog.decide.text import checked, well_formed
from lorelog.files.disk import locked
from lorelog.store import MAX_SESSION, Writer
from lorelog.times import When, to_millis
from lorelog_eventlog.envelope import Stamp, new_id
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Fact
from lorelog_eventlog.events.messages import MessageRecorded, SessionDescribed, SessionKind
from lorelog_eventlog.log import Log
from lorelog_projections.search import hits, sessions
from lorelog_projections.search.hits import Hit
from lorelog_projections.search.index import Index, Scope
from lorelog_projections.search.query import parse
from lorelog_projections.search.sessions import Said, Transcript

TRANSCRIPTS_DB = "transcripts.db"
INDEX_DB = "index.db"
BACKLOG = 1000  # the most events that wait for the index; a search indexes them first
MAX_PATH = 4096

T = TypeVar("T")


class _Files:
    def __init__(self, store: Writer) -> None:
        self.log = Log(store.home / TRANSCRIPTS_DB, sessions.SCHEMA, durable=False, expiring=True, timeout=store.timeout)
        self.index = Index(store.home / INDEX_DB, self.log, store.timeout)

    def close(self) -> None:
        self.index.close()
        self.log.close()


class Transcripts:
    def __init__(self, store: Writer) -> None:
        self._store = store
        files = store.resource(_Files)
        self.log, self.index = files.log, files.index

    def record(
        self,
        session: str,
        messages: Iterable[Message],
        *,
        project: str = "",
        source: str = "",
        kind: SessionKind = "human",
    ) -> list[int]:
        """Append messages, all or none, and return the seqs of those that were new. They can be found at once."""
        store = self._store
        store._check_present()
        session = _session_id(session)
        project, source = checked(project, "project", MAX_PATH), checked(source, "source", decide.MAX_NAME)
        decide.one_of(kind, decide.KINDS, "kind of session")
        settings = store.settings.transcripts
        cleaned = [decide.cleaned(message, settings.tool_output_limit) for message in messages]
        if not cleaned:
            return []
        with self.log.writing() as db:
            standing, now = sessions.standing(db, session), store.clock()
            known = sessions.recorded_ids(db, standing.number, [message.id for message in cleaned if message.id])
            about = SessionDescribed(number=standing.number, id=session, kind=kind, project=project, source=source)
            facts = decide.record(standing, known, now, about, cleaned)
            last = self._append(db, now, facts) if facts else 0
        if last % BACKLOG < len(facts):
            with suppress(Error):  # the messages are safe, and the next search will try again
                self._with_index(lambda: self.index.catch_up(len(facts) + BACKLOG))
        return [body.seq for _, body in facts if isinstance(body, MessageRecorded)]

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        offset: int = 0,
        session: str | None = None,
        project: str | None = None,
        source: str | None = None,
        kind: SessionKind | None = None,
        role: str | Collection[str] | None = None,
        since: When | None = None,
        until: When | None = None,
        exclude: str | None = None,
        one_per_session: bool = False,
    ) -> list[Hit]:
        """The best messages first. Any text is a valid query; `exclude` names a session to leave out."""
        if not isinstance(query, str):
            raise Error("bad-argument", f"The query must be text, not {type(query).__name__}.", "Pass a string.")
        parsed, page = parse(well_formed(query)), _page(limit, offset)
        roles = [decide.one_of(each, decide.ROLES, "role") for each in ([role] if isinstance(role, str) else role or ())]
        start, end = (None if when is None else to_millis(when, self._store.clock()) for when in (since, until))
        wanted = _wanted(id=session, project=project, source=source, kind=kind)

        def find() -> list[Hit]:
            self.index.catch_up()
            with self.index.reading() as index, self.log.reading() as log:
                within = sessions.numbers(log, **wanted) if wanted else None
                outside = sessions.numbers(log, **_wanted(id=exclude)) if exclude else ()
                return hits.search(index, log, parsed, Scope(within, outside, roles, start, end), page, one_per_session)

        return self._with_index(find)

    def sessions(
        self,
        limit: int = 20,
        *,
        offset: int = 0,
        project: str | None = None,
        source: str | None = None,
        kind: SessionKind | None = None,
    ) -> list[Transcript]:
        """The recorded sessions, last active first."""
        _page(limit, offset)
        with self.log.reading() as db:
            return sessions.listed(db, limit, offset, **_wanted(project=project, source=source, kind=kind))

    def read(self, session: str, start: int = 0, stop: int | None = None) -> list[Said]:
        """A session's messages from seq `start` up to, but without, `stop`."""
        with self.log.reading() as db:
            standing = _require(db, session)
            count = standing.messages
            return sessions.between(db, standing.number, _clamp(start, count), _clamp(stop, count))

    def rebuild_index(self) -> None:
        """Make index.db, and the derived tables of transcripts.db, again from the events."""
        if self.log.exists:
            with self.log.writing() as db:
                sessions.refold(db)
        if self.log.exists or self.index.exists:
            self._with_index(self.index.clear)
            self._with_index(self.index.catch_up)

    def _append(self, db: apsw.Connection, now: int, facts: list[Fact]) -> int:
        events = self.log.append(Stamp(new_id(), now, self._store.actor), facts)
        sessions.evolve(db, now, [fact.body for fact in facts])
        return events[-1].pos

    def _with_index(self, work: Callable[[], T]) -> T:
        """If the index proves damaged, do the work again on a new one."""
        try:
            return work()
        except apsw.SQLError:
            pass  # a table is missing
        except Error as failure:
            if failure.code != "damaged" or str(self.index.path) not in failure.message:
                raise
        logging.getLogger("lorelog").warning("%s was damaged, and is being rebuilt.", self.index.path)
        with locked(self._store.home / "index.lock", self._store.timeout):
            self.index.discard()
        return work()


def _session_id(session: str) -> str:
    if not (session := checked(session, "session id", MAX_SESSION)):
        raise Error("bad-argument", "The session id is empty.", "Pass the id that the harness gave the session.")
    return session


def _require(db: apsw.Connection, session: str) -> sessions.Standing:
    standing = sessions.standing(db, _session_id(session))
    if standing.described:
        return standing
    if standing.forgotten_until is not None:
        raise Error("forgotten", f"Session {session} was forgotten or has expired.", "Its messages cannot come back.")
    raise Error("not-found", f"There is no session {session!r}.", "`lorelog sessions` lists them.")


def _wanted(**filters: str | None) -> dict[str, str]:
    if filters.get("kind") is not None:
        decide.one_of(filters["kind"], decide.KINDS, "kind of session")
    return {name: checked(value, name, MAX_PATH) for name, value in filters.items() if value is not None}


def _page(limit: int, offset: int) -> slice:
    if not all(isinstance(number, int) and 0 <= number <= 10**9 for number in (limit, offset)):
        raise Error("bad-argument", "The limit and the offset must be from 0 to a billion.", "Pass whole numbers.")
    return slice(offset, offset + limit)


def _clamp(seq: int | None, count: int) -> int:
    return count if seq is None else max(0, min(seq, count))
