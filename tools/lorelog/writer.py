"""The one write path: lock, record outside edits, decide, append, project, write the files."""

import copy
import os
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar, cast, get_args

import apsw
import attrs
from msgspec import DecodeError

from lorelog.core import settings
from lorelog.core.home import LEARNING_DB, TRANSCRIPTS_DB
from lorelog.core.settings import CONFIG_FILE, Settings
from lorelog.core.times import checked_clock
from lorelog.decide.context import MODELS, Context
from lorelog.decide.erased import withhold
from lorelog.decide.ignoring import LEARNERS, not_saved, without_ignored
from lorelog.decide.lineage import with_lineage
from lorelog.decide.secrets import redact
from lorelog.files import bases, rules
from lorelog.files.disk import locked
from lorelog.files.survey import Decide, Scope
from lorelog.files.working_copy import EVERYTHING, WorkingCopy, touched
from lorelog.text.checks import checked, well_formed
from lorelog_eventlog import fork, migrations, reasons
from lorelog_eventlog.envelope import Actor, Event, Stamp, new_id
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import ENDINGS
from lorelog_eventlog.events.base import LOCAL, Item, NewEvent
from lorelog_eventlog.events.erasures import ErasedFingerprint
from lorelog_eventlog.events.memory import TARGETS
from lorelog_eventlog.expire import stream_at
from lorelog_eventlog.log import Log
from lorelog_projections import contents, history, ignoring, stand_in, tables
from lorelog_projections.erased import all_fingerprints
from lorelog_projections.history import Change
from lorelog_projections.search import sessions
from lorelog_projections.state import State

MAX_REASON = 2000
MAX_SESSION = 500
_ACTORS = get_args(Actor)
_BOOKMARKS = "CREATE TABLE bookmarks (job BLOB PRIMARY KEY, place TEXT NOT NULL) WITHOUT ROWID;"


class Closable(Protocol):
    def close(self) -> None: ...


R = TypeVar("R", bound=Closable)


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


@attrs.define
class _Shared:
    """What all views of one open store have in common."""

    turn: threading.RLock = attrs.Factory(fork.lock)  # threads queue here, so only one polls the OS lock
    resources: dict[Callable[[Any], Closable], Closable] = attrs.Factory(dict)
    config: tuple[object, Settings, list[Error]] | None = None
    tables_checked: bool = False
    stand_in: tuple[apsw.Connection, Error] | None = None  # what is read in place of learning.db, and why
    deferred: dict[object, Callable[[], object]] = attrs.Factory(dict)


class Writer:
    """An open store, acting as one actor. Safe to share between threads."""

    def __init__(self, home: Path, clock: Callable[[], float] = wall_clock, timeout: float = 60) -> None:
        self.home = home
        self.clock: Callable[[], int] = wall_clock if clock is wall_clock else checked_clock(clock)
        self.timeout = timeout
        self.events = Log(home / LEARNING_DB, tables.SCHEMA + bases.SCHEMA, timeout=timeout)
        self.transcripts = Log(
            home / TRANSCRIPTS_DB, sessions.SCHEMA + _BOOKMARKS, durable=False, expiring=True, timeout=timeout
        )
        self.files = WorkingCopy(self.events)
        self.actor: Actor = "user"
        self.session_id = ""
        self.project = ""  # a key; see lorelog_projections.projects
        self.checkout = ""
        self.harness, self.cwd = "", ""  # of the session that it acts for
        self.working_in = ""  # the project of the conversation, even if what it learns belongs to none
        self.is_ignored = False  # whatever the log says
        self.staged = False
        self.past: int | None = None  # the position that a view of the past shows
        self._shared = _Shared()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._shared.resources:
            self._shared.resources.popitem()[1].close()
        if self._shared.stand_in:
            self._shared.stand_in[0].close()
            self._shared.stand_in = None
        self.transcripts.close()
        self.events.close()

    def acting(
        self, actor: Actor, session: str = "", project: str = "", staged: bool = False, checkout: str = ""
    ) -> Self:
        """The same store, writing as someone else. `staged` turns all that they write into proposals."""
        if actor not in _ACTORS:
            raise Error("bad-argument", f"There is no actor {actor!r:.80}.", f"Use one of {', '.join(_ACTORS)}.")
        view = copy.copy(self)
        view.actor, view.session_id = actor, checked(session, "session id", MAX_SESSION)
        view.project, view.staged, view.checkout = well_formed(project), staged, checkout
        view.working_in = view.project or self.working_in
        return view

    def ignores(self, session: str = "", project: str = "") -> bool:
        """Whether a session or a project is to be left out; by default its own."""
        session, project = session or self.session_id, project or self.working_in
        if self.is_ignored or not ((session or project) and os.access(self.events.path, os.F_OK)):
            return self.is_ignored
        with self.events.connected() as db, suppress(apsw.SQLError):  # format 1 has no such tables, and ignores nothing
            return ignoring.ever_used(db) and ignoring.covers(db, session, project)
        return False

    def defer(self, key: object, work: Callable[[], object]) -> None:
        """Do something just before the next write, once for each key. It is not worth creating a store for."""
        self._shared.deferred[key] = work

    def _run_deferred(self) -> None:
        if self._shared.deferred and self.past is None:
            waiting, self._shared.deferred = self._shared.deferred, {}
            for work in list(waiting.values()):
                with suppress(Error):
                    work()

    def resource(self, make: Callable[["Writer"], R]) -> R:
        """Something made on first use, shared by all views and closed with the store."""
        resources = self._shared.resources
        return cast(R, resources.get(make) or resources.setdefault(make, make(self)))

    @property
    def settings(self) -> Settings:
        """config.toml as it is now, less its bad lines."""
        return self._config()[1]

    @property
    def settings_problems(self) -> list[Error]:
        return self._config()[2]

    def _config(self) -> tuple[object, Settings, list[Error]]:
        stamp = None
        with suppress(OSError):
            status = os.stat(f"{self.home}/{CONFIG_FILE}")
            stamp = status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
        if not self._shared.config or self._shared.config[0] != stamp:
            self._shared.config = stamp, *settings.load(self.home / CONFIG_FILE)
            if problems := self._shared.config[2]:
                import logging

                logging.getLogger("lorelog").warning("lorelog: %s", " ".join(each.message for each in problems[:3]))
        return self._shared.config

    def context(self) -> Context:
        return Context(
            self.actor,
            self.session_id,
            self.project,
            self.staged,
            self.clock(),
            self.settings,
            new_id,
            self._fingerprints,
            checkout=self.checkout,
        )

    @contextmanager
    def read(self, scope: Scope | None = None) -> Iterator[State]:
        """One snapshot, taken after recording outside edits to the files in `scope`. Do not write inside it."""
        if scope and self.past is None:
            with suppress(Error):  # a store that cannot be written can still be read
                self.refresh(scope)
        with self.events.reading() as db:
            if self._shared.stand_in or self._is_current(db):
                yield State(self._shared.stand_in[0] if self._shared.stand_in else db, self.past)
                return
            if refusal := tables.read_only(db):
                try:
                    yield State(db, self.past)
                except (apsw.SQLError, DecodeError) as failure:  # what a newer release wrote is not damage
                    raise refusal from failure
                return
        with self._writing() as db:
            yield State(db, self.past)

    def is_behind(self) -> bool:
        """Whether the next use may have to replay the whole log."""
        with self.events.reading() as db:
            return not (self._is_current(db) or migrations.too_new(db))

    def upgrade(self) -> None:
        """Migrate each log of an earlier format, and make outdated tables again."""
        try:
            if self.is_behind():
                with self.transcripts.reading() as db:
                    outdated = migrations.format_of(db) < migrations.FORMAT
                if outdated:  # first, so that a job that is cut off is still seen to be owed
                    with self.transcripts.writing() as db:
                        migrations.migrate(db, "transcripts")
                with self._writing():
                    pass
        except Error as error:
            if error.code != "read-only":
                raise
            with self.events.reading() as db:
                self._shared.stand_in = stand_in.whole(db), error

    def read_essentials_only(self) -> None:
        """While another process upgrades the store: show its entries and rules, and write nothing."""
        refusal = Error("upgrading", "The store is being brought up to date.", "Try again in a moment.")
        with self.events.reading() as db:
            self._shared.stand_in = stand_in.essential(db, self.events.schema), refusal

    def commit(self, decide: Decide, reason: str = "", cause: str = "", skills: Collection[str] = ()) -> Change | None:
        """Make one change, or none if `decide` returns no events. `skills` names those that it will look at."""
        self._run_deferred()
        with self.exclusive():
            problems = self.refresh(Scope(TARGETS, skills=skills))
            _raise_any(problems, [name.casefold() for name in skills])
            with self._writing() as db:
                self.files.bases.settle(db)
                state, context = State(db), self.context()
                if not (new_events := decide(state, context)):
                    return None
                if not (new_events := self._heeded(db, new_events)):
                    if self.actor in MODELS:
                        raise not_saved()
                    return None
                change = history.assemble(db, self._append(db, new_events, reason, cause))
                scope = touched(new_events, skills)
                problems = self._converge(state.after(new_events), context, scope)
                _raise_any(problems, [*scope.watch, *(scope.skills or ()), *scope.removed])
            rules.follow(self.events, self.files.bases, change)
            if self.files.bases.publish():
                self._retry_files(scope, change)
            return change

    def commit_routine(self, decide: Decide, reason: str = "", cause: str = "") -> list[NewEvent]:
        """Commit bookkeeping, which changes no file and so needs no lock but the database's."""
        self._run_deferred()
        with self._writing() as db:
            new_events = self._heeded(db, decide(State(db), self.context()))
            assert all(new.body.ROUTINE for new in new_events)
            if new_events:
                self._append(db, new_events, reason, cause)
            return new_events

    def commit_to_transcripts(
        self, decide: Callable[[apsw.Connection, int], list[NewEvent]], session: str = "", project: str = ""
    ) -> list[Event]:
        """Make one change to transcripts.db. `decide` is given the time, and must not open learning.db."""
        self._run_deferred()
        self._check_present()
        if self.ignores(session, project):
            return []
        with self.transcripts.writing() as db:
            now = self.clock()
            if not (new_events := decide(db, now)):
                return []
            events = self.transcripts.append(Stamp(new_id(), now, self.actor), new_events)
            sessions.evolve(db, now, [new.body for new in new_events])
            return events

    def refresh(self, scope: Scope = EVERYTHING) -> dict[str, Error]:
        """Record outside edits and rewrite files that are out of date. Returns what could not be read or written."""
        if self._shared.stand_in:
            return {}
        with self.read() as state:
            survey = self.files.quick_survey(state, self.context(), scope)
            if not (survey.outside or survey.writes or self.files.bases.unpublished(state.db)):
                return survey.problems
        scope = survey.scope
        with self.exclusive():
            if self.files.bases.publish():  # left by a process that died; what they belong to may be out of scope
                scope = attrs.evolve(EVERYTHING, restore=scope.restore)
            while True:
                with self._writing() as db:
                    self.files.bases.settle(db)
                    problems = self._converge(State(db), self.context(), scope)
                withdrawn = self.files.bases.publish()
                if not withdrawn or any(withdrawn.values()):
                    return problems | {str(path): failure for path, failure in withdrawn.items() if failure}

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """The store-wide lock. SQLite's own ends at commit, before the files are renamed."""
        self._check_present()
        with self.events.connected(create=True):
            pass
        with self._shared.turn, locked(self.home / "lock", self.timeout):
            yield

    @contextmanager
    def _writing(self) -> Iterator[apsw.Connection]:
        if self._shared.stand_in:
            raise self._shared.stand_in[1]
        with self.events.writing() as db:
            if not self._is_current(db):
                tables.catch_up(db)
            yield db

    def _is_current(self, db: apsw.Connection) -> bool:
        self._shared.tables_checked = self._shared.tables_checked or tables.intact(db)
        return self._shared.tables_checked and tables.is_current(db)

    def _heeded(self, db: apsw.Connection, new_events: list[NewEvent]) -> list[NewEvent]:
        """Less what comes from an ignored project or session, or is about such a project."""
        if self.actor not in LEARNERS or not (new_events and (self.is_ignored or ignoring.ever_used(db))):
            return new_events
        is_left_out = self.is_ignored or ignoring.covers(db, self.session_id, self.working_in)
        return [] if is_left_out else without_ignored(db, new_events)

    def _append(self, db: apsw.Connection, new_events: list[NewEvent], reason: str, cause: str) -> list[Event]:
        self._check_present()
        reason = checked(reason, "reason", MAX_REASON) and redact(well_formed(reasons.stored(reason)))
        new_events, reason = withhold(self.actor, self._fingerprints, new_events, reason)
        new_events = with_lineage(State(db), self.actor, self.events.origin(db), new_events)
        stamp = Stamp(new_id(), self.clock(), self.actor, self.session_id, reason, cause)
        stream_of = _streams(stamp, new_events)
        events = self.events.append(stamp, contents.set_aside(db, new_events, stream_of), stream_of)
        tables.evolve(db, events)
        return events

    def _fingerprints(self) -> list[ErasedFingerprint]:
        with self.events.connected() as db:
            return all_fingerprints(db)

    def _converge(self, state: State, context: Context, scope: Scope) -> dict[str, Error]:
        def record(decide: Decide, reason: str) -> None:
            outsider = self.acting("external")
            if new_events := decide(State(state.db), outsider.context()):
                outsider._append(state.db, new_events, reason, "")

        return self.files.converge(state, context, scope, record)

    def _retry_files(self, scope: Scope, change: Change) -> None:
        for problem in self.refresh(scope).values():
            message = f"Change {change.id[:8]} is recorded, but its file is pending. {problem}"
            raise Error("file-pending", message, f"{problem.hint} Then run `lorelog rebuild`.", change=change.id)

    def _check_present(self) -> None:
        if self._shared.stand_in:
            raise self._shared.stand_in[1]
        if self.past is not None:
            raise Error("read-only", "A view of the past cannot be written to.", "Write to the store itself.")


def _streams(stamp: Stamp, change: list[NewEvent]) -> Callable[[NewEvent], str]:
    """Which stream each event of a change goes on. A change expires whole or not at all."""
    if all(new.body.EXPIRES for new in change):
        return lambda _: stream_at(stamp.at)
    return lambda new: LOCAL if _stays_here(stamp, new) else new.body.stream


def _stays_here(stamp: Stamp, new: NewEvent) -> bool:
    """What a merge copies must not travel back, and what is held for a credential must not travel at all."""
    if not isinstance(item := new.body, Item):
        return False
    return stamp.actor == "sync" or (item.withheld and new.kind not in ENDINGS)


def _raise_any(problems: dict[str, Error], subjects: list[str]) -> None:
    for subject in subjects:
        if subject in problems:
            raise problems[subject]
