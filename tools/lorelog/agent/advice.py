"""Gives a session the notes, lessons, recipes and fixes that bear on its request and on its latest error."""

import sys
from contextlib import suppress
from itertools import islice
from typing import TypeVar, cast

import attrs

from lorelog.agent.instructions import already_loaded
from lorelog.decide import blocks, cause_blocks, note_blocks
from lorelog.decide.rules import horizon
from lorelog.meaning import ranking
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.causes import OfMeetings
from lorelog_eventlog.events.lessons import Advice, Lapsed, Lesson, Offered, Recipe
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.reviews import Shown
from lorelog_projections import advice, causes, note_uses, projects, ranker, reviews, rules
from lorelog_projections.state import State

T = TypeVar("T", bound=Note | Advice)

_CONSIDERED = 60  # the best matches of each kind
_NEAR_THE_BEST = 0.5  # a note that scores less than this share of the best one would only be padding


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
            text, notes = self._block(state, offered, room)
        self.record(Offered(items=(), notes=notes))
        return text

    def record(self, offered: Offered) -> None:
        """Log what the session was given."""
        if offered.items or offered.notes:
            with suppress(Error):  # a store that cannot be written still has advice to give
                self._writer.commit_routine(lambda *_: [NewEvent("advice.offered", offered)])

    def _give(self, request: str, again: bool, room: int = sys.maxsize, notes_again: bool = False) -> str:
        with self._writer.read() as state:
            fixes_text, told = self._fixes(state, again, room)
            room -= len(fixes_text) + 2 * bool(fixes_text)
            advice_text, offered = self._advice(state, request, again, room)
            notes_text, notes = self._notes(state, request, room - len(advice_text) - 2, notes_again)
        self.record(Offered(items=offered.items, for_error=offered.for_error, notes=notes))
        if told:
            with suppress(Error):
                self._writer.commit_routine(lambda *_: [NewEvent("cause.told", OfMeetings(meetings=told))])
        return "\n\n".join(filter(None, [notes_text, advice_text, fixes_text]))

    def _fixes(self, state: State, again: bool, room: int) -> tuple[str, tuple[str, ...]]:
        """What worked before after the session's latest errors, and the meetings for which that is new to it."""
        writer, context = self._writer, self._writer.context()
        if not context.settings.rules.learns_causes:
            return "", ()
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
        while len(text := cause_blocks.after_failure(fixed)) > room:
            fixed.pop()
        return text, tuple(met for met, signature in untold.items() if any(c.signature == signature for c in fixed))

    def _advice(self, state: State, request: str, again: bool, room: int) -> tuple[str, Offered]:
        """The blocks of lessons and recipes, and what in them is new to the session."""
        session, settings = self._writer.session_id, self._writer.settings.lessons
        if settings.mode == "off":
            return "", Offered(items=())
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
            return "", Offered(items=())
        held = advice.held_by(state.db, session)
        failed = advice.failed_call(state.db, session) if for_error else None
        news = [item.id for item in chosen if item.id not in held or (item.id in for_error and held[item.id] != failed)]
        text = blocks.render([item for item in chosen if again or item.id not in held], settings.mode)
        return text, Offered(items=tuple(news), for_error=tuple(item for item in news if item in for_error))

    def _notes(self, state: State, request: str, room: int, again: bool) -> tuple[str, tuple[str, ...]]:
        scored, _ = self._relevant(state, Note, request, most=2 * self._writer.settings.notes.max_notes)
        return self._block(
            state, [note for note, score in scored if score >= _NEAR_THE_BEST * scored[0][1]], room, again
        )

    def _block(self, state: State, ranked: list[Note], room: int, again: bool = False) -> tuple[str, tuple[str, ...]]:
        """The block of notes, and their ids. Asking the same again gives nothing, rather than the next best."""
        if not ranked:
            return "", ()
        session, settings = self._writer.session_id, self._writer.settings
        remarks = note_blocks.remarks_on(note_blocks.corrections(state, settings))
        room = min(room, settings.notes.max_chars) - len(note_blocks.render((), remarks))
        held = note_uses.held_by(state.db, session) if session else []
        chosen = note_blocks.fitting(ranked, remarks, room)[: settings.notes.max_notes]
        news = [note for note in chosen if note.id not in held]
        shown = news
        if again:
            prompt = reviews.last_mark(state.db, session, "session.shown")
            leading = cast(Shown, prompt.body()).notes if prompt else ()
            shown = [note for note in chosen if note in news or note.id not in leading]
        return note_blocks.render(shown, remarks) if shown else "", tuple(note.id for note in news)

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
        relevant = ((state.get(match.item), match.score) for match in fused if match.relevant)
        items = islice(((item, score) for item, score in relevant if not is_loaded(item)), most)
        return [(item, score) for item, score in items if isinstance(item, kind)], {m.item for m in for_error}
