"""`store.notes`."""

import builtins
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import datetime
from typing import cast

import attrs

from lorelog.decide import admission, notes
from lorelog.decide.context import MODELS, Context
from lorelog.decide.notes import Expiry
from lorelog.meaning import ranking
from lorelog.projects import ProjectLike, key_of
from lorelog.text.checks import checked
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.notes import Note
from lorelog_projections import note_uses, projects, ranker, recall
from lorelog_projections.history import Change, moment
from lorelog_projections.state import State

MAX_QUERY = 1_000_000
MAX_RESULTS = 10_000

_Step = Callable[[State, Context, Note], list[NewEvent]]


@attrs.frozen
class Notes:
    """A note is named by its id, its whole text or a piece that only it holds. A write returns its change, or None.

    `project` is a folder or a project's name, and "" is everywhere. Left out, it is the acting session's project.
    """

    _writer: Writer

    def add(
        self,
        text: str,
        *,
        project: ProjectLike | None = None,
        expires: Expiry | None = None,
        pinned: bool = False,
        reason: str = "",
    ) -> Change | None:
        """`expires` is a time, a last day, or a span from now such as `2w`."""
        key = self._writer.project if project is None else key_of(self._writer, project, write=True)
        return self._writer.commit(
            lambda s, c: notes.permitted(s, c, notes.add(s, c, text, key, expires, pinned)), reason
        )

    def replace(
        self,
        old: str,
        text: str,
        *,
        project: ProjectLike | None = None,
        expires: Expiry | None = None,
        reason: str = "",
    ) -> Change | None:
        """Swap the whole text. An `expires` of "never" lifts the expiry."""
        return self._change(old, project, lambda s, c, note: notes.replace(s, c, note, text, expires), reason)

    def remove(self, old: str, *, project: ProjectLike | None = None, reason: str = "") -> Change | None:
        return self._change(old, project, lambda s, c, note: notes.remove(note), reason)

    def pin(
        self, old: str, pinned: bool = True, *, project: ProjectLike | None = None, reason: str = ""
    ) -> Change | None:
        """Put it in the system prompt of each session in its project."""
        return self._change(old, project, lambda _, context, note: notes.pin(context, note, pinned), reason)

    def unpin(self, old: str, *, project: ProjectLike | None = None, reason: str = "") -> Change | None:
        return self.pin(old, False, project=project, reason=reason)

    def clear(self, old: str, *, project: ProjectLike | None = None, reason: str = "") -> Change | None:
        """Let a note that the scanner flagged into prompts."""
        return self._change(old, project, lambda _, context, note: admission.clear(context, note), reason)

    def get(self, reference: str, *, project: ProjectLike | None = None) -> Note:
        key = self._key(project)
        with self._writer.read() as state:
            return notes.locate(state, reference, key)

    def list(self, *, project: ProjectLike | None = None) -> list[Note]:
        """A project's notes and those for everywhere, or else all; oldest first, with the held and the expired."""
        key = self._key(project)
        with self._writer.read() as state:
            visible = None if key is None else projects.visible(state.db, key)
            return [note for note in state.all(Note) if visible is None or note.project in visible]

    def search(self, query: str, limit: int = 5, *, project: ProjectLike | None = None) -> builtins.list[Note]:
        """Best first, without the held and the expired."""
        if not isinstance(limit, int) or not 0 <= limit <= MAX_RESULTS:
            raise Error("bad-argument", f"The limit must be from 0 to {MAX_RESULTS:,}.", "Give a whole number.")
        query, key = checked(query, "query", MAX_QUERY), self._key(project)
        with self._writer.read() as state, ExitStack() as stack:
            index, now = state.db, self._writer.clock()
            if self._writer.past is not None:
                index = stack.enter_context(closing(recall.of(state.all(Note))))
                now = state.db.execute("SELECT at FROM events WHERE pos = ?", (state.pos,)).get or now
            among = ranker.Among(Note.NOUN, None if key is None else projects.visible(state.db, key), now)
            matches = ranking.rank(self._writer, index, query, among, limit)
            return cast(list[Note], state.many([match.item for match in matches]))

    def last_shown(self) -> dict[str, datetime]:
        """By id, when a session was last given each note that any has been."""
        with self._writer.read() as state:
            return {item: moment(at) for item, at in note_uses.last_shown(state.db).items()}

    def _key(self, project: ProjectLike | None) -> str | None:
        """A model that names no project stays within its own."""
        if project is not None:
            return key_of(self._writer, project)
        return self._writer.project if self._writer.actor in MODELS else self._writer.project or None

    def _change(self, reference: str, project: ProjectLike | None, step: _Step, reason: str) -> Change | None:
        item = self.get(reference, project=project).id  # a mistaken name must not create a store
        return self._writer.commit(lambda s, c: notes.permitted(s, c, step(s, c, notes.locate(s, item, None))), reason)
