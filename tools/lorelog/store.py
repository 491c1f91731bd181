"""The object that `lorelog.open` returns. Larger features are imported when they are first used."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, Unpack

import apsw

from lorelog.core.home import ERASING, find_home
from lorelog.core.repository import find_checkout
from lorelog.core.settings import Settings
from lorelog.core.times import When, to_millis
from lorelog.decide.undo import UndoPlan
from lorelog.files.working_copy import EVERYTHING
from lorelog.projects import enter, key_of
from lorelog.subjects import audit
from lorelog.subjects.audit import Moment
from lorelog.subjects.memory import Memory
from lorelog.subjects.projects import Projects
from lorelog.subjects.proposals import Proposals
from lorelog.subjects.skills import Skills
from lorelog.subjects.undo import Undo
from lorelog.text.arguments import checked_call, public
from lorelog.writer import Writer, wall_clock
from lorelog_eventlog.envelope import Actor
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item
from lorelog_projections import history, tables
from lorelog_projections.history import Change, Filter, Step
from lorelog_projections.state import State

if TYPE_CHECKING:
    from lorelog.agent.async_session import AsyncSession
    from lorelog.agent.caller import SessionOptions
    from lorelog.agent.explanation import Explanation
    from lorelog.agent.period import Period
    from lorelog.agent.session import Session
    from lorelog.care.backup import Copied
    from lorelog.care.rebuild import Rebuilt
    from lorelog.care.salvage import Salvaged
    from lorelog.care.transfer import Transferred
    from lorelog.care.verify import Verdict
    from lorelog.erasure.job import Erased
    from lorelog.importers.report import Report
    from lorelog.review.model import Model
    from lorelog.review.reviews import Reviews
    from lorelog.review.tidying import Tidied
    from lorelog.subjects.causes import Causes
    from lorelog.subjects.lessons import Lessons, Recipes
    from lorelog.subjects.notes import Notes
    from lorelog.subjects.rules import Rules
    from lorelog.subjects.transcripts import Transcripts
    from lorelog.sync.merging import Outcome

PathLike = str | os.PathLike[str]


@checked_call
def open(path: PathLike | None = None, *, clock: Callable[[], float] = wall_clock, timeout: float = 60) -> "Store":
    """Open a store as its user; nothing is created until the first write. An earlier format is migrated.

    `clock` gives milliseconds since 1970. `timeout` is how many seconds to wait for another writer.
    """
    home = find_home(path)
    writer = Writer(home, clock, timeout)
    if writer.events.exists:
        with suppress(Error, apsw.Error):  # a store that is damaged or newer must open too, for `verify` to say so
            with writer.events.reading() as db:
                outdated = not tables.is_current(db)
            if outdated:
                writer.upgrade()
    if os.path.exists(home / ERASING):
        from lorelog.erasure.job import resume

        with Writer(home, clock, timeout=1) as impatient:
            resume(impatient)
    return Store(writer)


@public
class Store:
    """Everything that an agent has learned, with its history. Refusals raise `lorelog.Error`."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._writer.close()

    def acting(self, actor: Actor, session: str = "", project: PathLike = "", staged: bool = False) -> "Store":
        """The same store, writing as someone else. `staged` turns all that they write into proposals."""
        checkout = find_checkout(project)
        key = enter(self._writer, checkout) or key_of(self._writer, project)
        return Store(self._writer.acting(actor, session, key, staged, checkout.folder if checkout else ""))

    def refresh(self) -> dict[str, Error]:
        """Record outside edits and rewrite files that are out of date. Returns what could not be read or written."""
        return self._writer.refresh()

    @property
    def home(self) -> Path:
        return self._writer.home

    @property
    def settings(self) -> Settings:
        """config.toml as it is now."""
        return self._writer.settings

    @property
    def memory(self) -> Memory:
        return public(Memory)(self._writer)

    @cached_property
    def notes(self) -> "Notes":
        from lorelog.subjects.notes import Notes

        return public(Notes)(self._writer)

    @property
    def skills(self) -> Skills:
        return public(Skills)(self._writer)

    @property
    def proposals(self) -> Proposals:
        return public(Proposals)(self._writer)

    @property
    def causes(self) -> "Causes":
        from lorelog.subjects.causes import Causes

        return public(Causes)(self._writer)

    @property
    def lessons(self) -> "Lessons":
        from lorelog.subjects.lessons import Lessons

        return public(Lessons)(self._writer)

    @property
    def recipes(self) -> "Recipes":
        from lorelog.subjects.lessons import Recipes

        return public(Recipes)(self._writer)

    @property
    def rules(self) -> "Rules":
        from lorelog.subjects.rules import Rules

        return public(Rules)(self._writer)

    @property
    def projects(self) -> Projects:
        return public(Projects)(self._writer)

    @cached_property
    def transcripts(self) -> "Transcripts":
        from lorelog.subjects.transcripts import Transcripts

        return public(Transcripts)(self._writer)

    @property
    def reviews(self) -> "Reviews":
        from lorelog.review.reviews import Reviews

        return public(Reviews)(self._writer)

    def session(self, session_id: str, cwd: PathLike | None = None, **options: Unpack["SessionOptions"]) -> "Session":
        """All that an adapter needs for one conversation. It acts as the agent."""
        from lorelog.agent.session import Session

        return Session(self._writer, session_id, cwd, **options)

    def async_session(
        self, session_id: str, cwd: PathLike | None = None, **options: Unpack["SessionOptions"]
    ) -> "AsyncSession":
        """A session whose methods are awaited, and never block the event loop."""
        from lorelog.agent.async_session import AsyncSession

        return AsyncSession(self.home, lambda: self.session(session_id, cwd, **options))

    def log(
        self,
        *,
        actor: str | None = None,
        session: str | None = None,
        kind: str | None = None,
        cause: str | None = None,
        since: When | None = None,
        until: When | None = None,
        text: str | None = None,
        before: Change | str | None = None,
        routine: bool = False,
    ) -> Iterator[Change]:
        """Changes, newest first, lazily. Bookkeeping is left out unless `routine` or `kind` asks for it."""
        with self._writer.read(EVERYTHING) as state:
            start = None if before is None else history.start_of(state.db, audit.require_change(state, before).id) - 1
        kind = audit.check_kind(kind)
        wanted = Filter(actor, session, kind, cause, self._millis(since), self._millis(until), routine or bool(kind))
        return audit.changes(self._writer, wanted, text, start)

    def change(self, change_id: str) -> Change:
        """A change by its id, or the first four or more characters of it."""
        with self._writer.read() as state:
            return audit.require_change(state, change_id)

    def at(self, moment: Moment) -> "Store":
        """A read-only view of the store just after a change, or at a time."""
        view = copy.copy(self._writer)
        with self._writer.read() as state:
            view.past = audit.position(state, moment, self._writer.clock())
        return Store(view)

    def blame(self, text: str = "", limit: int = -1) -> list[tuple[Item, Change]]:
        """Each live item that mentions a text, with the change that wrote it: entries first, in file order."""
        with self._writer.read(EVERYTHING) as state:
            items = list(islice(audit.blamed(state, text), limit if limit >= 0 else None))
            changes = {change: history.load(state.db, change, state.pos) for change in {i.change for i in items}}
            return [(item, changes[item.change]) for item in items]

    def history(self, item: str, limit: int = -1) -> list[Change]:
        """The changes to one item, newest first. Name it by id, by skill name or by a piece of an entry."""
        with self._writer.read(EVERYTHING) as state:
            found = history.touching(state.db, audit.require_item(state, item), 0, state.pos, limit)
            return [history.load(state.db, change, state.pos) for change in found]

    def explain(self, session: str) -> "Explanation":
        """What a session was shown in each turn, in the words of that time; what was stopped; and what was learned."""
        from lorelog.agent.explanation import explain

        return explain(self._writer, session)

    def report(self, since: When = "30d", project: PathLike | None = None) -> "Period":
        """Counts of what was learned, recalled, stopped and undone, of what lies unused, and of tokens."""
        from lorelog.agent.period import report

        return report(self._writer, since, project)

    def diff(self, old: Moment, new: Moment | None = None) -> list[Step]:
        """How the items differ between two moments; `new` defaults to now."""
        with self._writer.read(EVERYTHING) as state:
            later = state if new is None else State(state.db, audit.position(state, new, self._writer.clock()))
            return audit.difference(State(state.db, audit.position(state, old, self._writer.clock())), later)

    def undo(
        self,
        *changes: Change | str | None,
        session: str | Sequence[str] | None = None,
        source: str | None = None,
        actor: str | None = None,
        since: When | None = None,
        cascade: bool = False,
        skip_conflicts: bool = False,
        remove: Sequence[str] = (),
        reason: str = "",
    ) -> Change | None:
        """Take back some changes, sessions, all from a source, or all that an actor did since a time; keep later work.

        An item's id stands for the last change to that item alone. A source is a URL, a host or a file.
        Returns the change that did it, or None if they were already undone. A None among them is passed over.
        """
        return self._undo(changes, session, source, actor, since, cascade, remove).run(skip_conflicts, reason)

    def plan_undo(
        self,
        *changes: Change | str | None,
        session: str | Sequence[str] | None = None,
        source: str | None = None,
        actor: str | None = None,
        since: When | None = None,
        cascade: bool = False,
        remove: Sequence[str] = (),
    ) -> UndoPlan:
        """What `undo` would do, and what is in its way."""
        return self._undo(changes, session, source, actor, since, cascade, remove).plan()

    def tidy(self, model: "Model | Literal[False] | None" = None) -> "Tidied":
        """Queue one proposal that merges near-duplicates, retires what has expired and moves entries into notes.

        A model also finds contradictions. None is the review's, if one is configured; False is none.
        """
        from lorelog.review.endpoint import configured
        from lorelog.review.tidying import tidy

        return tidy(self._writer, configured(self.settings.review) if model is None else model or None)

    def embed(self) -> int:
        """Make the missing vectors now, rather than in the background. Returns how many it made."""
        from lorelog.meaning.job import run

        return run(self._writer)

    def import_notes(self, path: PathLike, *, project: PathLike | None = None, encoding: str = "utf-8") -> "Report":
        """Take in Markdown, a note for each point, for the project that it lies in. Repeat it to follow edits."""
        from lorelog.adapters.note_files import import_notes

        return import_notes(self._writer, Path(path).expanduser(), project, encoding)

    def import_hermes(self, home: PathLike, encoding: str = "utf-8") -> "Report":
        """Take in a Hermes home's memories, skills and staged writes. Safe to repeat."""
        from lorelog.adapters.hermes.importer import import_home

        return import_home(self._writer, Path(home).expanduser(), encoding)

    def export_hermes(self, home: PathLike) -> "Report":
        """Write memories/ and skills/ as Hermes keeps them, unless that would destroy what the log has not seen."""
        from lorelog.adapters.hermes.exporter import export_home

        return export_home(self._writer, Path(home).expanduser())

    def export_project(self, folder: PathLike) -> "Report":
        """Write a project's notes, lessons, recipes and a person's rules into its checkout's .lorelog folder."""
        from lorelog.importers.project_files import export_project

        return export_project(self._writer, Path(folder).expanduser())

    def import_project(self, folder: PathLike) -> "Report":
        """Propose what has changed in a checkout's .lorelog folder. Safe to repeat."""
        from lorelog.importers.project_files import import_project

        return import_project(self._writer, Path(folder).expanduser())

    def verify(self, head: str | None = None) -> "Verdict":
        """Check the chains, the texts and every projection. `head` is a hash that an earlier check gave."""
        from lorelog.care.verify import verify

        return verify(self._writer, head)

    def rebuild(self) -> "Rebuilt":
        """Make every table, file and index again from the log."""
        from lorelog.care.rebuild import rebuild

        return rebuild(self._writer)

    def erase(
        self, text: str = "", *, entry: str = "", change: str = "", inside_words: bool = False, dry_run: bool = False
    ) -> "Erased":
        """Remove a text, or the text of an item or a change, from the logs and all that was made from them."""
        from lorelog.erasure.job import erase

        return erase(self._writer, text, entry=entry, change=change, inside_words=inside_words, dry_run=dry_run)

    def backup(self, path: PathLike) -> "Copied":
        """Copy the store to a new folder, which is a store itself. Others may go on writing."""
        from lorelog.care.backup import backup

        return backup(self._writer, path)

    def restore(self, path: PathLike, *, replace: bool = False) -> "Copied":
        from lorelog.care.backup import restore

        return restore(self._writer, path, replace=replace)

    def salvage(self, path: PathLike) -> "Salvaged":
        """Make a new store from what can still be read of a damaged one."""
        from lorelog.care.salvage import salvage

        return salvage(self._writer, path)

    def export_events(self, path: PathLike) -> "Transferred":
        """Write both logs as JSON Lines."""
        from lorelog.care.transfer import export_events

        return export_events(self._writer, path)

    def import_events(self, path: PathLike) -> "Transferred":
        """An empty store becomes a copy of the exported one; any other merges with it."""
        from lorelog.care.transfer import import_events

        return import_events(self._writer, path)

    def sync(self, url: str, name: str = "default") -> "Outcome":
        """Exchange changes with other machines through a PostgreSQL hub."""
        from lorelog.sync.exchange import sync

        return sync(self._writer, url, name)

    def _undo(
        self,
        changes: Sequence[Change | str | None],
        session: str | Sequence[str] | None,
        source: str | None,
        actor: str | None,
        since: When | None,
        cascade: bool,
        remove: Sequence[str],
    ) -> Undo:
        from_source = None
        if source is not None:
            from lorelog.review.tracing import parts_from

            from_source = partial(parts_from, source=source)
        sessions = [session] if isinstance(session, str) else session or ()
        matching = Filter(actor, since=self._millis(since))
        return Undo(self._writer, changes, sessions, matching, from_source, cascade, remove)

    def _millis(self, when: When | None) -> int | None:
        return None if when is None else to_millis(when, self._writer.clock())


def writer_of(store: Store) -> Writer:
    """For lorelog's own interfaces, which also reach features that `Store` does not show."""
    return store._writer
