"""Which project a checkout belongs to, and when two projects are one."""

import os
from collections.abc import Collection, Sequence
from itertools import count

from lorelog.core.repository import Checkout, claimed
from lorelog.decide import erased
from lorelog.decide.context import Context
from lorelog.text.checks import well_formed
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.projects import CheckoutSeen, ProjectMerge
from lorelog_projections import folder_keys, projects
from lorelog_projections.projects import Seen
from lorelog_projections.state import State


class Placement:
    """Gives checkouts their keys, and gathers the events that record it. `used` is the keys that hold something."""

    def __init__(self, state: State, context: Context, used: Collection[str]) -> None:
        self.events: list[NewEvent] = []
        self._state, self._context, self._used = state, context, used
        self._history = projects.history(state.db)

    @property
    def merges(self) -> bool:
        return any(isinstance(event.body, ProjectMerge) for event in self.events)

    def place(self, checkout: Checkout, origins: Sequence[Checkout] = ()) -> str:
        """Its key. `origins` is the local repository that it was cloned from, that one's origin, and so on."""
        checkout = Checkout(*(erased.without(self._context.fingerprints(), well_formed(part)) for part in checkout))
        earlier = [seen for seen in self._history if checkout.is_same_repository(seen)]
        key = self._key(checkout, origins, earlier)
        if earlier and not self._began_from_template(earlier):
            self._merge(earlier[0].project, key)
        if checkout.folder in self._used and checkout.folder not in claimed(self._history):
            self._merge(checkout.folder, key)  # format 1 filed everything under the folder
        seen = Seen(key, *checkout)
        if seen != next((old for old in self._history if old.folder == seen.folder and (old.folder or old == seen)), 0):
            self._history.insert(0, seen)
            self.events.append(NewEvent("checkout.seen", CheckoutSeen(**seen._asdict())))
        return key

    def _key(self, checkout: Checkout, origins: Sequence[Checkout], earlier: list[Seen]) -> str:
        remote, last = checkout.remote, next(iter(earlier), None)
        if remote and not os.path.isabs(remote):
            return remote
        has_moved = last and not remote and last.location != checkout.location and os.path.isabs(last.project)
        if last and remote in ("", last.remote) and not has_moved:
            return last.project
        if origins:
            return self.place(origins[0], origins[1:])
        if remote:  # a local origin that is gone
            return next((seen.project for seen in self._history if seen.location == remote), remote)
        taken = claimed([seen for seen in self._history if seen not in earlier])
        taken |= folder_keys.held_by_others(self._state.db, checkout.born) - {seen.project for seen in earlier}
        candidates = (checkout.location if n == 1 else f"{checkout.location} ({n})" for n in count(1))
        return next(key for key in candidates if key not in taken)

    def _began_from_template(self, earlier: list[Seen]) -> bool:
        """A repository moves to one new address. If another clone has left for a different one, it was a template."""
        own = {seen.project for seen in earlier}
        return bool(earlier[0].remote) and any(
            merge.source == earlier[0].project and merge.into not in own and merge.actor != "user"
            for merge in self._state.all(ProjectMerge)
        )

    def _merge(self, source: str, into: str) -> None:
        new = ProjectMerge(id=self._context.new_id(), source=source, into=into)
        decided = any(isinstance(body, ProjectMerge) and body.key == new.key for _, body in self.events)
        # If it was made before and is not live, a person undid it.
        if not (decided or into in projects.keys(self._state.db, source) or self._state.ever(ProjectMerge, new.key)):
            self.events.append(transition(None, new))


def merge(state: State, context: Context, source: str, into: str) -> list[NewEvent]:
    context.require_person("merge projects")
    if into in projects.keys(state.db, source):
        return []
    return [transition(None, ProjectMerge(id=context.new_id(), source=source, into=into))]
