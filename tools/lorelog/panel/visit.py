"""One request for a page: what it asks for, and what every page shows."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qs, urlencode

import attrs

from lorelog.files.config import read_config
from lorelog.files.survey import Scope
from lorelog.panel import unread
from lorelog.panel.switcher import Switcher
from lorelog.panel.wording import Wording
from lorelog.review.origins import Origins
from lorelog.store import Store, writer_of
from lorelog.sync.sources import source_of
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.memory import TARGETS
from lorelog_eventlog.events.projects import ProjectMerge
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.log import head
from lorelog_projections import history
from lorelog_projections.history import Change
from lorelog_projections.search import sessions
from lorelog_projections.search.sessions import Transcript

T = TypeVar("T")
Context = dict[str, Any]


@attrs.frozen
class Page(Generic[T]):
    """Part of a list, with links to the parts on either side."""

    rows: Sequence[T]
    previous: str = ""
    next: str = ""
    number: int = 0
    count: int = 0  # of pages, if it is known


@attrs.frozen
class Byline:
    """Who wrote an item, when and where."""

    actor: str
    time: datetime
    session: str
    machine: str  # its origin, if that is another store
    is_new: bool
    change: str
    approval: str = ""  # the change by which a person approved it


def link(path: str, /, **query: object) -> str:
    """A relative address, without the parameters that are empty."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
    return f"./{path}?{given}" if given else f"./{path}"


def pulse(store: Store) -> str:
    """Differs whenever a page might. Of the files it looks only at memory's, so its cost is fixed."""
    try:
        with writer_of(store).read(Scope(TARGETS)) as state, store.transcripts.log.reading() as transcripts:
            heads = state.pos, head(transcripts), unread.position(store.home, state)
        return "-".join([*map(str, heads), read_config(store.home).revision[:12]])
    except Error as error:
        return error.code


# As a slotted class: on a plain one, Python 3.11's `cached_property` takes a lock that deadlocks with the store's.
@attrs.define(init=False)
class Visit:
    store: Store
    query: dict[str, list[str]]
    t: Wording
    language: str
    pulse: str
    settings_problems: Sequence[Error]
    _project_token: str
    _conversations: dict[str, Transcript | None]
    _changes: dict[str, Change]

    def __init__(self, store: Store, query: str, t: Wording, project_token: str = "") -> None:
        self.store, self.query, self.t, self.language = store, parse_qs(query), t, t.language
        self.pulse = pulse(store)  # before anything is read, so that a write meanwhile is noticed
        self.settings_problems = writer_of(store).settings_problems
        self._project_token, self._conversations, self._changes = project_token, {}, {}

    def text(self, name: str) -> str:
        return self.query.get(name, [""])[-1]

    def number(self, name: str, default: int = 0) -> int:
        text = self.text(name)
        return int(text) if text.isdecimal() and len(text) < 8 else default

    def but(self, **query: object) -> str:
        """The address of this page with some parameters changed."""
        return "?" + link("", **{**self.query, **query}).partition("?")[2]

    def trail(self, rows: Sequence[T], name: str, older: str) -> Page[T]:
        """A page of the log. The address lists where each page on the way began, which gives the way back."""
        starts = self.query.get(name, [])
        newer = self.but(skip=None, **{name: starts[:-1]}) if starts else ""
        return Page(rows, newer, self.but(skip=None, **{name: [*starts, older]}) if older else "")

    def page(self, rows: Sequence[T], size: int, name: str = "page") -> Page[T]:
        count = max(1, -(-len(rows) // size))
        number = min(max(1, self.number(name)), count)
        previous, following = (self.but(**{name: n}) if 1 <= n <= count else "" for n in (number - 1, number + 1))
        return Page(rows[(number - 1) * size : number * size], previous, following, number, count)

    def page_at(self, offset: int, rows: Sequence[T], size: int) -> Page[T]:
        """For a list too long to count. `rows` begin at the offset, and one more than `size` says that it goes on."""
        previous = self.but(offset=max(0, offset - size)) if offset else ""
        return Page(rows[:size], previous, self.but(offset=offset + size) if rows[size:] else "")

    @cached_property
    def snapshot(self) -> Store:
        """The store as it is now. Like any view of the past, it reads the log without going through every skill."""
        view = self.store.acting("user")
        with writer_of(self.store).read() as state:
            writer_of(view).past = state.pos
        return view

    @cached_property
    def projects(self) -> Switcher:
        try:
            with writer_of(self.store).read() as state:
                return Switcher(state.db, self._project_token)
        except Error:  # the page itself reports it
            return Switcher(None)

    @cached_property
    def read_up_to(self) -> int:
        with writer_of(self.store).read() as state:
            return unread.position(self.store.home, state)

    def is_new(self, actor: str, change: str) -> bool:
        with writer_of(self.store).read() as state:
            return actor in unread.ACTORS and history.start_of(state.db, change) > self.read_up_to

    def label(self, item: Item) -> str:
        if not isinstance(item, ProjectMerge):
            return item.label
        source, into = map(self.projects.own_name, (item.source, item.into))
        return self.t("item.merge", source=item.source if source == into else source, into=into)

    def happenings(self, change: Change) -> list[str]:
        """What a change did that is about no item. Bookkeeping is named only if it is all there is."""
        names = {note.kind: self.projects.name(getattr(note.body, "project", "")) for note in change.notes}
        return [said for kind, name in names.items() if (said := self.t.get(f"note.{kind}", "", name=name))] or [*names]

    def byline(self, item: Item) -> Byline:
        is_new = self.is_new(item.actor, item.change)
        if item.actor == "sync" and (source := source_of(writer_of(self.store), item)):
            return Byline(source.actor, source.time, source.session, source.origin, is_new, item.change)
        with writer_of(self.store).read() as state:
            origin = Origins(state, self._changes).of(item)
        return Byline(origin.actor, origin.time, origin.session, "", is_new, origin.change, origin.approval)

    def endings(self, change: Change) -> list[str]:
        """For each proposal that a change queued, the kind of the event that settled it, or "" while it waits."""
        with writer_of(self.store).read() as state:
            return [history.ending(state.db, proposal.id, state.pos) for proposal in change.proposals]

    def can_undo(self, change: Change) -> bool:
        """A proposal that was turned down has left nothing to take back."""
        turned_down = sum(kind not in ("", "proposal.approved") for kind in self.endings(change))
        lasting = sum(step.kind != "proposal.withdrawn" or not change.proposals for step in change.steps)
        return lasting > turned_down and not change.undone_by

    def conversation(self, session: str) -> Transcript | None:
        """None if it was never recorded here, or has been forgotten."""
        if session not in self._conversations:
            with self.store.transcripts.log.reading() as db:
                self._conversations[session] = next(iter(sessions.listed(db, 1, 0, id=session)), None)
        return self._conversations[session]

    def attention(self) -> tuple[int, bool]:
        """For the menu: how many proposals wait, and whether anything is new. The page itself reports any fault."""
        try:
            with writer_of(self.store).read() as state:
                return len(state.all(Proposal)), bool(unread.changes(state, self.read_up_to, 1))
        except Error:
            return 0, False
