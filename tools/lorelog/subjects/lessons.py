"""`store.lessons` and `store.recipes`."""

import builtins
from collections.abc import Callable
from functools import partial
from typing import ClassVar, Generic, TypeVar, cast

import attrs

from lorelog.decide import admission, graduation, lessons
from lorelog.decide.context import Context
from lorelog.projects import ProjectLike, key_of
from lorelog.subjects.proposals import Pending, Proposals, describe
from lorelog.writer import Writer
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.lessons import Advice, Lesson, Recipe
from lorelog_eventlog.events.rules import Rule
from lorelog_projections import advice
from lorelog_projections.history import Change
from lorelog_projections.state import State

A = TypeVar("A", bound=Advice)
S = TypeVar("S", bound=Advice | Rule)


@attrs.frozen
class Switchable(Generic[S]):
    """Items are named by id, a prefix of it, or title. A write returns its change, or None if nothing changed."""

    KIND: ClassVar[type[Advice | Rule]]

    _writer: Writer

    def list(self) -> list[S]:
        with self._writer.read() as state:
            return cast(list[S], state.all(self.KIND))

    def get(self, reference: str) -> S:
        with self._writer.read() as state:
            return self._require(state, reference)

    def enable(self, reference: str, *, reason: str = "") -> Change | None:
        return self._change(reference, lambda _, context, item: lessons.switch(context, item, True), reason)

    def disable(self, reference: str, *, reason: str = "") -> Change | None:
        return self._change(reference, lambda _, context, item: lessons.switch(context, item, False), reason)

    def remove(self, reference: str, *, reason: str = "") -> Change | None:
        return self._change(reference, lambda _, context, item: lessons.remove(context, item), reason)

    def _require(self, state: State, reference: str) -> S:
        return cast(S, lessons.require(state, self.KIND, reference))

    def _change(
        self, reference: str, decide: Callable[[State, Context, S], builtins.list[NewEvent]], reason: str
    ) -> Change | None:
        item = self.get(reference).id  # a mistaken name must not create a store
        return self._writer.commit(lambda state, context: decide(state, context, self._require(state, item)), reason)


class _Advice(Switchable[A]):
    def edit(
        self, reference: str, *, reason: str = "", project: ProjectLike | None = None, **fields: str
    ) -> Change | None:
        """Set some of the fields that `add` takes."""
        if project is not None and project != self.get(reference).project:
            fields["project"] = key_of(self._writer, project, write=True)
        return self._change(reference, partial(lessons.edit, fields=fields), reason)

    def drafts(self) -> list[Pending]:
        """The proposals that would add or reword one."""
        with self._writer.read() as state:
            return describe(state, lessons.drafts(state, self.KIND))

    def confirm(self, reference: str, *, reason: str = "") -> Change | None:
        """Approve a draft, or vouch for what the agent recorded."""
        with self._writer.read() as state:
            draft = lessons.find_draft(state, self.KIND, reference)
        if draft:
            return Proposals(self._writer).approve(draft.id, reason=reason)
        return self.edit(reference, reason=reason)

    def clear(self, reference: str, *, reason: str = "") -> Change | None:
        """Let one that the scanner flagged into prompts."""
        return self._change(reference, lambda _, context, item: admission.clear(context, item), reason)

    def hits(self) -> dict[str, int]:
        """By id, the number of sessions in which each was followed with success."""
        with self._writer.read() as state:
            hits = advice.hits(state.db)
            return {item.id: hits.get(item.id, 0) for item in state.all(self.KIND)}


class Lessons(_Advice[Lesson]):
    KIND = Lesson

    def add(
        self,
        title: str,
        mistake: str = "",
        prevention: str = "",
        *,
        scope: str = "",
        keywords: str = "",
        trigger: str = "",
        project: ProjectLike | None = None,
        reason: str = "",
    ) -> Change | None:
        """A person's is confirmed at once; a model's is a draft. `trigger` names the commands that it comes before."""
        decide = partial(lessons.add_lesson, title=title, mistake=mistake, prevention=prevention, trigger=trigger)
        key = key_of(self._writer, project, write=True)
        return self._writer.commit(partial(decide, scope=scope, keywords=keywords, project=key), reason)


class Recipes(_Advice[Recipe]):
    KIND = Recipe

    def add(
        self,
        title: str,
        problem: str = "",
        solution: str = "",
        *,
        scope: str = "",
        keywords: str = "",
        project: ProjectLike | None = None,
        reason: str = "",
    ) -> Change | None:
        """The agent's is marked as such; a review's is a draft."""
        decide = partial(lessons.add_recipe, title=title, problem=problem, solution=solution)
        key = key_of(self._writer, project, write=True)
        return self._writer.commit(partial(decide, scope=scope, keywords=keywords, project=key), reason)

    def graduate(self, reference: str, name: str = "", *, reason: str = "") -> Change | None:
        """Create a skill from it, named after its title unless `name` is given. It never replaces another."""
        recipe = self.get(reference)
        return self._writer.commit(
            lambda state, context: graduation.graduate(state, context, self._require(state, recipe.id), name),
            reason,
            skills=[name] if name else graduation.names(recipe),
        )
