"""Gives a session the notes, lessons, recipes and fixes that bear on its request and on its latest error."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from itertools import filterfalse, islice
from typing import TypeVar, cast

import attrs
from msgspec import structs

from lorelog.agent.instructions import already_loaded
from lorelog.decide import blocks, cause_blocks, note_blocks
from lorelog.decide.rules import horizon
from lorelog.meaning import ranking
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.causes import OfMeetings
from lorelog_eventlog.events.lessons import Advice, Lapsed, Lesson, Offered, Recipe
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.reviews import Shown
from lorelog_projections import advice, causes, note_uses, projects, ranker, reviews, rules
from lorelog_projections.causes import KnownCause
from lorelog_projections.state import State

T = TypeVar("T", bound=Note | Advice)

_CONSIDERED = 60  # the best matches of each kind
_NEAR_THE_BEST = 0.5  # a note that scores less than this share of the best one would only be padding


@attrs.frozen
class Offer:
    """What one answer holds."""

    notes: list[Note] = attrs.Factory(list)
    corrections: list[Proposal] = attrs.Factory(list)
    advice: list[Advice] = attrs.Factory(list)
    strict: bool = False
    fixes: list[KnownCause] = attrs.Factory(list)

    @property
    def text(self) -> str:
        notes = note_blocks.render(self.notes, note_blocks.remarks_on(self.corrections)) if self.notes else ""
        lessons = blocks.render(self.advice, "strict" if self.strict else "assist")
        return "\n\n".join(filter(None, [notes, lessons, cause_blocks.after_failure(self.fixes)]))

    @classmethod
    def recorded(cls, state: State, offered: Offered) -> "Offer":
        """As it was given, from the state of that time."""
        items = [state.get(item) for item in (*offered.given, *offered.corrections)]
        return cls(
            [item for item in items if isinstance(item, Note)],
            [item for item in items if isinstance(item, Proposal)],
            [item for item in items if isinstance(item, Advice)],
            offered.strict,
            [cause for meeting in offered.fixes for cause in causes.of_meeting(state.db, meeting, state.pos)],
        )


@attrs.frozen
class Adviser:
    """The writer acts for one session in one project."""

    _writer: Writer

    def context(self, request: str, notes_again: bool = False) -> str:
        """The blocks that apply, or "". A session is given each note once, unless it asks again."""
        return self._give(request, again=True, notes_again=notes_again)

    def unseen(self, request: str = "", max_chars: int | None = None) -> str:
        """Like `context`, without what the session already holds. For harnesses that keep all that is injected."""
        return self._give(request, again=False, room=max_chars or sys.maxsize)

    def compacted(self) -> None:
        """The session's history was compacted, so everything is given once more."""
        if self._writer.events.exists or self._writer.transcripts.exists:
            self._writer.commit_routine(lambda *_: [NewEvent("advice.lapsed", Lapsed())])

    def inherited(self, parent: str, room: int) -> str:
        """The notes that another session holds, for a subagent whose own task is not known."""
        writer = self._writer
        with writer.read() as state:
            held = [note for note in map(state.get, note_uses.held_by(state.db, parent)) if isinstance(note, Note)]
            own = note_uses.held_by(state.db, writer.session_id)
            visible = projects.visible(state.db, writer.project)
            offered = [
                n for n in held if n.applies_in(visible) and not n.has_expired(writer.clock()) and n.id not in own
            ]
            offer, notes = self._block(state, offered, room)
        return self.record(offer, Offered(items=(), notes=notes))

    def record(self, offer: Offer, new: Offered, told: tuple[str, ...] = ()) -> str:
        """Log an offer, with what in it is new to the session, and return its text."""
        said = _ids([*offer.notes, *offer.advice])
        offered = structs.replace(
            new,
            said=None if said == new.given else said,
            fixes=tuple(cause.meeting for cause in offer.fixes),
            corrections=_ids(offer.corrections),
            strict=offer.strict,
        )
        events = [NewEvent("advice.offered", offered)]
        events += [NewEvent("cause.told", OfMeetings(meetings=told))] if told else []
        if (text := offer.text) or new.given:
            # A store that cannot be written still has advice to give, and a repeat is not worth a wait for the disk.
            with suppress(Error), nullcontext() if new.given or told else self._writer.events.unsynced():
                self._writer.commit_routine(lambda *_: events)
        return text

    def _give(self, request: str, again: bool, room: int = sys.maxsize, notes_again: bool = False) -> str:
        strict = self._writer.settings.lessons.mode == "strict"
        with self._writer.read() as state:
            fixes, told = self._fixes(state, again, room)
            room -= len(Offer(fixes=fixes).text) + 2 * bool(fixes)
            chosen, new = self._advice(state, request, again, room)
            room -= len(Offer(advice=chosen, strict=strict).text) + 2
            offer, notes = self._notes(state, request, room, notes_again)
        offer = attrs.evolve(offer, advice=chosen, strict=strict, fixes=fixes)
        return self.record(offer, structs.replace(new, notes=notes), told)

    def _fixes(self, state: State, again: bool, room: int) -> tuple[list[KnownCause], tuple[str, ...]]:
        """What worked before after the session's latest errors, and the meetings for which that is new to it."""
        writer, context = self._writer, self._writer.context()
        if not context.settings.rules.learns_causes:
            return [], ()
        untold = causes.untold(state.db, writer.session_id)
        signatures = list(untold.values())
        if again:
            signatures = [error.cause] if (error := rules.latest_error(state.db, writer.session_id)) else []
        fixed = [
            cause
            for signature in dict.fromkeys(signatures)
            for cause in causes.known(state.db, writer.project, horizon(context), state.pos, signature)
            if cause.worked
        ]
        while len(cause_blocks.after_failure(fixed)) > room:
            fixed.pop()
        return fixed, tuple(met for met, signature in untold.items() if any(c.signature == signature for c in fixed))

    def _advice(self, state: State, request: str, again: bool, room: int) -> tuple[list[Advice], Offered]:
        """The lessons and recipes to give, and what is new to the session."""
        session, settings = self._writer.session_id, self._writer.settings.lessons
        if settings.mode == "off":
            return [], Offered(items=())
        if room < settings.max_chars:
            settings = attrs.evolve(settings, max_chars=room)
        ranked: list[Advice] = []
        for_error: set[str] = set()
        for kind in (Lesson, Recipe):
            scored, matches_error = self._relevant(state, kind, request)
            if settings.mode == "strict":
                known, visible = {item.id for item, _ in scored}, projects.visible(state.db, self._writer.project)
                scored += [(i, 0) for i in reversed(state.all(kind)) if i.applies_in(visible) and i.id not in known]
            # Among equals, what a person wrote comes first, and then the newest.
            ranked += [item for item, _ in sorted(scored, key=lambda pair: (-pair[1], pair[0].by_agent))]
            for_error |= matches_error
        if not (chosen := blocks.choose(ranked, settings)):
            return [], Offered(items=())
        held = advice.held_by(state.db, session)
        failed = advice.failed_call(state.db, session) if for_error else None
        news = [item.id for item in chosen if item.id not in held or (item.id in for_error and held[item.id] != failed)]
        given = [item for item in chosen if again or item.id not in held]
        return given, Offered(items=tuple(news), for_error=tuple(item for item in news if item in for_error))

    def _notes(self, state: State, request: str, room: int, again: bool) -> tuple[Offer, tuple[str, ...]]:
        scored, _ = self._relevant(state, Note, request, most=2 * self._writer.settings.notes.max_notes)
        return self._block(
            state, [note for note, score in scored if score >= _NEAR_THE_BEST * scored[0][1]], room, again
        )

    def _block(self, state: State, ranked: list[Note], room: int, again: bool = False) -> tuple[Offer, tuple[str, ...]]:
        """The notes to give, and the new ones' ids. Asking the same again gives nothing, rather than the next best."""
        if not ranked:
            return Offer(), ()
        session, settings = self._writer.session_id, self._writer.settings
        remarks = note_blocks.remarks_on(corrections := note_blocks.corrections(state, settings))
        room = min(room, settings.notes.max_chars) - len(note_blocks.render((), remarks))
        held = note_uses.held_by(state.db, session) if session else []
        chosen = note_blocks.fitting(ranked, remarks, room)[: settings.notes.max_notes]
        news = [note for note in chosen if note.id not in held]
        shown = news
        if again:
            prompt = reviews.last_mark(state.db, session, "session.shown")
            leading = cast(Shown, prompt.body()).notes if prompt else ()
            shown = [note for note in chosen if note in news or note.id not in leading]
        return Offer(shown, note_blocks.about(corrections, shown)), _ids(news)

    def _relevant(
        self, state: State, kind: type[T], request: str, most: int = _CONSIDERED
    ) -> tuple[list[tuple[T, float]], set[str]]:
        """What may be given, best first with its score, and the ids of those that match the error."""
        writer = self._writer
        among = ranker.Among(kind.NOUN, projects.visible(state.db, writer.project), writer.clock())
        for_error = []
        if error := rules.latest_error(state.db, writer.session_id):
            found = ranker.rank(state.db, f"{error.cause}\n{error.sample}", among, _CONSIDERED, without=error.tool)
            for_error = [match for match in found if match.relevant]
        fused = ranker.fuse(ranking.rank(writer, state.db, request, among, _CONSIDERED), for_error)
        is_loaded = already_loaded(writer)
        scores = {match.item: match.score for match in fused if match.relevant}
        items = islice(filterfalse(is_loaded, state.many(list(scores))), most)
        return [(item, scores[item.id]) for item in items if isinstance(item, kind)], {m.item for m in for_error}


def _ids(items: Iterable[Item]) -> tuple[str, ...]:
    return tuple(item.id for item in items)
