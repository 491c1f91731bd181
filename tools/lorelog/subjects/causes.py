"""`store.causes`."""

import builtins
from collections.abc import Callable

import attrs

from lorelog.decide.context import Context
from lorelog.decide.rules import horizon
from lorelog.projects import ProjectLike, key_of, keys_of
from lorelog.subjects import learning
from lorelog.subjects.learning import Lookback
from lorelog.text.checks import brief
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.causes import Cause
from lorelog_projections import causes
from lorelog_projections.causes import KnownCause
from lorelog_projections.history import Change
from lorelog_projections.state import State


@attrs.frozen
class Causes:
    """The errors that each project has met, and what then worked."""

    _writer: Writer

    def list(self, project: ProjectLike | None = None) -> builtins.list[KnownCause]:
        """Those most likely to come again first; by default, of every project."""
        key = key_of(self._writer, project)
        with self._writer.read() as state:
            return causes.known(state.db, key, horizon(self._writer.context()), state.pos)

    def get(self, reference: str, project: ProjectLike | None = None) -> KnownCause:
        """By the first four or more characters of its id, or by a piece of its signature that only it holds."""
        known = self.list(project)
        found = (
            [cause for cause in known if len(reference) >= 4 and cause.id.startswith(reference)]
            or [cause for cause in known if cause.signature == reference]
            or [cause for cause in known if reference.strip() and reference.casefold() in cause.signature.casefold()]
        )
        if not found:
            raise Error("not-found", f"There is no cause {brief(reference)!r}.", "`lorelog cause list` shows them all.")
        if found[1:]:
            ids = [cause.id[:8] for cause in found[:10]]
            raise Error("ambiguous", f"{brief(reference)!r} could be {', '.join(ids)}.", "Give the id.", candidates=ids)
        return found[0]

    def dismiss(self, reference: str, project: ProjectLike | None = None, *, reason: str = "") -> Change | None:
        """Its project hears no more of it, however often it comes, unless this is undone."""
        cause = self.get(reference, project)

        def decide(state: State, context: Context) -> builtins.list[NewEvent]:
            context.require_person("dismiss a cause")
            item = Cause(id=context.new_id(), project=cause.project, signature=cause.signature, dismissed=True)
            return [] if state.keyed(Cause, item.key) else [NewEvent("cause.dismissed", item)]

        return self._writer.commit(decide, reason)

    def learn(
        self,
        project: ProjectLike | None = None,
        *,
        dry_run: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> Lookback:
        """Find causes in the recorded transcripts, as one change. What is already known is not counted again."""
        return learning.learn(self._writer, keys_of(self._writer, project), dry_run, progress)
