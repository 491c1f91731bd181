"""Gives a session the lessons and recipes that bear on its request and on its latest error."""

from contextlib import suppress

import attrs

from lorelog.decide import blocks
from lorelog.subjects.lessons import index_of
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.lessons import Advice, Lapsed, Offered
from lorelog_projections import advice, rules
from lorelog_projections.state import State


@attrs.frozen
class Adviser:
    """`store` acts for one session in one project."""

    _writer: Writer

    def context(self, request: str) -> str:
        """The blocks that apply, or ""."""
        return self._give(request, again=True)

    def unseen(self, request: str = "", max_chars: int | None = None) -> str:
        """Like `context`, without what the session already holds. For harnesses that keep all that is injected."""
        return self._give(request, again=False, max_chars=max_chars)

    def compacted(self) -> None:
        """The session's history was compacted, so `unseen` gives everything once more."""
        with self._writer.read() as state:
            holds_any = advice.held_by(state.db, self._writer.session_id)
        if holds_any:
            self._writer.commit_routine(lambda *_: [NewEvent("advice.lapsed", Lapsed())])

    def _give(self, request: str, again: bool, max_chars: int | None = None) -> str:
        writer, settings = self._writer, self._writer.settings.lessons
        if settings.mode == "off":
            return ""
        if max_chars is not None and max_chars < settings.max_chars:
            settings = attrs.evolve(settings, max_chars=max_chars)
        with writer.read() as state:
            ranked, for_error = self._rank(state, request, everything=settings.mode == "strict")
            if not (chosen := blocks.choose(ranked, settings)):
                return ""
            held = advice.held_by(state.db, writer.session_id)
            failed = advice.failed_call(state.db, writer.session_id) if for_error else None
        news = [item.id for item in chosen if item.id not in held or (item.id in for_error and held[item.id] != failed)]
        if news:
            offered = Offered(items=tuple(news), for_error=tuple(item for item in news if item in for_error))
            with suppress(Error):  # a store that cannot be written still has advice to give
                writer.commit_routine(lambda *_: [NewEvent("advice.offered", offered)])
        return blocks.render([item for item in chosen if again or item.id not in held], settings.mode)

    def _rank(self, state: State, request: str, everything: bool) -> tuple[list[Advice], set[str]]:
        """What may be given, best first, and the ids of those that match the error."""
        index = index_of(self._writer, state)
        if not index.items:
            return [], set()
        error = rules.latest_error(state.db, self._writer.session_id)
        for_error = index.scores(f"{error.cause}\n{error.sample}", without=error.tool) if error else {}
        scores = (dict.fromkeys(range(len(index.items)), 0) if everything else {}) | index.scores(request)
        for place, score in for_error.items():
            scores[place] = scores.get(place, 0) + score
        # Among equals, what a person wrote comes first, and then the newest.
        best = sorted(scores, key=lambda place: (-scores[place], index.items[place].by_agent, -place))
        ranked = [item for place in best if (item := index.items[place]).applies_in(self._writer.project)]
        return ranked, {index.items[place].id for place in for_error}
