"""`store.transcripts`: record what was said, search it, read it back and forget it."""

from collections.abc import Collection, Iterable
from typing import Any

import apsw

from lorelog.core.times import When, to_millis
from lorelog.decide import transcripts as decide
from lorelog.decide.message import Message
from lorelog.files.working_copy import EVERYTHING
from lorelog.projects import ProjectLike, key_of, keys_of
from lorelog.text.checks import checked, well_formed
from lorelog.transcripts import recording
from lorelog.transcripts.index import index_of, rebuild_index, with_index
from lorelog.writer import MAX_SESSION, Writer
from lorelog_eventlog.error import Error, phrase
from lorelog_eventlog.events.messages import SessionKind
from lorelog_eventlog.log import select
from lorelog_projections.search import hits, learned, sessions
from lorelog_projections.search import query as queries
from lorelog_projections.search.index import Index, Scope
from lorelog_projections.search.sessions import StoredMessage, Transcript

MAX_PATH = 4096
_SHORTEST_ID = 4


class Transcripts:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.log = writer.transcripts

    @property
    def index(self) -> Index:
        return index_of(self._writer)

    def record(
        self,
        session: str,
        messages: Iterable[Message],
        *,
        project: ProjectLike = "",
        source: str = "",
        kind: SessionKind = "human",
    ) -> list[int]:
        """Append messages, all or none, and return the seqs of those that were new. They can be found at once."""
        writer = self._writer
        writer._check_present()
        session = _session_id(session)
        source = checked(source, "source", decide.MAX_NAME)
        decide.one_of(kind, decide.KINDS, "kind of session")
        settings = writer.settings.transcripts
        cleaned = [decide.cleaned(message, settings.tool_output_limit) for message in messages]
        if not cleaned:
            return []
        if settings.expire_days:
            from lorelog.erasure.expiry import start_if_due  # the hook records, and must start quickly

            start_if_due(writer, session)
        return recording.record(writer, session, cleaned, key_of(writer, project, write=True), source, kind)

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        offset: int = 0,
        session: str | None = None,
        project: ProjectLike | None = None,
        source: str | None = None,
        kind: SessionKind | None = None,
        role: str | Collection[str] | None = None,
        since: When | None = None,
        until: When | None = None,
        exclude: str | Collection[str] | None = None,
        one_per_session: bool = False,
    ) -> "list[hits.Hit]":
        """The best messages first. Any text is a valid query; `exclude` names the sessions to leave out."""
        parsed, page = _query(query), _page(limit, offset)
        roles = [
            decide.one_of(each, decide.ROLES, "role") for each in ([role] if isinstance(role, str) else role or ())
        ]
        start, end = (None if when is None else to_millis(when, self._writer.clock()) for when in (since, until))
        wanted = _wanted(keys_of(self._writer, project), id=session, source=source, kind=kind)
        excluded = [exclude] if isinstance(exclude, str) else exclude or ()

        def find(words: Index) -> list[hits.Hit]:
            words.catch_up()
            with words.reading() as index, self.log.reading() as log:
                within = sessions.numbers(log, **wanted) if wanted else None
                outside = [n for each in excluded if each for n in sessions.numbers(log, **_wanted(id=each))]
                return hits.search(index, log, parsed, Scope(within, outside, roles, start, end), page, one_per_session)

        return with_index(self._writer, find)

    def search_learned(
        self, query: str, limit: int = 10, *, offset: int = 0, offered_in: ProjectLike | None = None
    ) -> "list[learned.LearnedHit]":
        """The best of all that was learned. `offered_in` keeps what a model in that project may see."""
        key = key_of(self._writer, offered_in)
        with self._writer.read(EVERYTHING) as state:
            items = learned.searchable(state, query, key, self._writer.clock())
        return learned.search(items, _query(query), _page(limit, offset))

    def sessions(
        self,
        limit: int = 20,
        *,
        offset: int = 0,
        project: ProjectLike | None = None,
        source: str | None = None,
        kind: SessionKind | None = None,
    ) -> list[Transcript]:
        """The recorded sessions, last active first."""
        _page(limit, offset)
        wanted = _wanted(keys_of(self._writer, project), source=source, kind=kind)
        with self.log.reading() as db:
            return sessions.listed(db, limit, offset, **wanted)

    def read(self, session: str, start: int = 0, stop: int | None = None) -> list[StoredMessage]:
        """A session's messages from seq `start` up to, but without, `stop`."""
        with self.log.reading() as db:
            status = _require(db, session)
            count = status.messages
            return sessions.between(db, status.number, _clamp(start, count), _clamp(stop, count))

    def forget(self, *session_ids: str) -> int:
        """Remove sessions for good, with their subagents, error samples and queued reviews. Counts the messages.

        What was learned from them stays. If it is cut off, whoever next opens the store finishes the job.
        """
        self._writer.context().require_person("forget a session")
        named = list(map(_session_id, session_ids))
        from lorelog.erasure import forgetting, job

        with self.log.reading() as db:
            unknown = [each for each in named if not forgetting.is_recorded(db, each)]
            delegated = [subagent for session in named for subagent in sessions.subagents(db, session)]
        for session in unknown:
            if not forgetting.has_traces(self._writer, session):
                raise _not_found(session)
        return job.forget(self._writer, dict.fromkeys(named + delegated))

    def expire(self, days: int, *, keep: str = "") -> list[str]:
        """Forget the sessions that have been idle for so many days, and return their ids. They may still go on."""
        self._writer.context().require_person("expire sessions")
        if not isinstance(days, int) or not 1 <= days <= 36_500:
            raise Error("bad-argument", "The number of days must be from 1 to 36,500.", "Nothing was removed.")
        from lorelog.erasure import expiry, job

        job.forget(self._writer, idle := expiry.idle(self._writer, days, keep))
        return list(idle)

    def check_index(self) -> list[str]:
        """What is wrong with index.db. One that is missing or behind is not wrong."""
        try:
            return self.index.problems()
        except (Error, apsw.SQLError) as failure:
            return [str(failure)]

    def rebuild_index(self) -> None:
        """Make index.db, and the derived tables of transcripts.db, again from the events."""
        rebuild_index(self._writer)


def whole_session_id(writer: Writer, start: str) -> str:
    """The recorded session whose id starts so. An id that either log knows as it stands is left alone."""
    if len(start) < _SHORTEST_ID:
        return start
    with writer.transcripts.reading() as db:
        status, found = sessions.status(db, _session_id(start)), sessions.starting_with(db, start)
    if status.described or status.forgotten_until is not None or not found:
        return start
    with writer.read() as state:
        if select(state.db, "session = ? LIMIT 1", start):
            return start
    if found[1:]:
        raise Error("ambiguous", f"{start} could be {', '.join(found)}.", "Give more of the id.", candidates=found)
    return found[0]


def _query(text: str) -> "queries.Query":
    if not isinstance(text, str):
        raise Error("bad-argument", f"The query must be text, not {type(text).__name__}.", "Pass a string.")
    return queries.parse(well_formed(text))


def _session_id(session: str) -> str:
    if not (session := checked(session, "session id", MAX_SESSION)):
        raise Error("bad-argument", "The session id is empty.", "Pass the id that the harness gave the session.")
    return session


def _require(db: apsw.Connection, session: str) -> sessions.SessionStatus:
    status = sessions.status(db, _session_id(session))
    if status.described:
        return status
    if status.forgotten_until is not None:
        message = phrase("Session {id} was forgotten or has expired.", id=session)
        raise Error("forgotten", message, "Its messages cannot come back.")
    raise _not_found(session)


def _not_found(session: str) -> Error:
    return Error("not-found", phrase("There is no session {id!r}.", id=session), "`lorelog sessions` lists them.")


def _wanted(keys: frozenset[str] | None = None, **filters: str | None) -> dict[str, Any]:
    if filters.get("kind") is not None:
        decide.one_of(filters["kind"], decide.KINDS, "kind of session")
    wanted = {name: checked(value, name, MAX_PATH) for name, value in filters.items() if value is not None}
    return {**wanted, "project": keys} if keys else wanted


def _page(limit: int, offset: int) -> slice:
    if not all(isinstance(number, int) and 0 <= number <= 10**9 for number in (limit, offset)):
        raise Error("bad-argument", "The limit and the offset must be from 0 to a billion.", "Pass whole numbers.")
    return slice(offset, offset + limit)


def _clamp(seq: int | None, count: int) -> int:
    return count if seq is None else max(0, min(seq, count))
