"""Watches a session's tool calls: counts what fails, notes what then works, and stops what is known to fail."""

from contextlib import suppress
from functools import partial
from typing import cast

from lorelog.decide import calls, graduation, rules, stop_blocks
from lorelog.decide import causes as decide_causes
from lorelog.decide.context import Context
from lorelog.decide.secrets import redact
from lorelog.files.survey import Decide
from lorelog.text.checks import brief, well_formed
from lorelog.writer import Writer
from lorelog_eventlog.envelope import new_id
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.lessons import Lesson, Offered, Recipe
from lorelog_eventlog.events.rules import Occurred, Rule, Stopped
from lorelog_eventlog.reasons import because
from lorelog_projections import causes, projects, ranker, triggers
from lorelog_projections import rules as tables
from lorelog_projections.calls import Attempt, may_concern_a_cause
from lorelog_projections.cause_checks import in_the_way
from lorelog_projections.state import State


class Guard:
    """`store` acts for one session in one project."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer.acting("guard", writer.session_id, writer.project)

    def before(self, tool: str, arguments: object) -> str | None:
        """None, or the reason to stop the call."""
        writer, attempt = self._writer, Attempt(tool, arguments)
        with writer.read() as state:
            stops = [self._detailed(state, stop, attempt) for stop in _stops(state, writer.context(), attempt)]
            reason = stop_blocks.reason(state, stops) if stops else None

        def decide(state: State, context: Context) -> list[NewEvent]:
            return stops if _stops(state, context, attempt) else []  # another process may have warned meanwhile

        if stops and stops[0].kind == "call.denied":
            with suppress(Error):  # a denial stands even if it cannot be recorded
                self._note(decide)
        elif stops and not self._note(decide):
            return None
        return reason

    def after(self, tool: str, arguments: object, error: str | None = None, call_id: str | None = None) -> None:
        """Take note of how a call ended. `error` is None if it worked."""
        attempt = Attempt(tool, arguments)
        if error is None:
            self._succeeded(attempt)
        elif calls.is_mistake(attempt, error := str(error)):
            self._failed(attempt, error, redact(well_formed(str(call_id or "")[:1000])))

    def _note(self, decide: Decide) -> list[NewEvent]:
        """No tool call waits for the disk: a count lost to a power cut costs one warning more or fewer."""
        with self._writer.events.unsynced():
            return self._writer.commit_routine(decide)

    def _failed(self, attempt: Attempt, error: str, call_id: str) -> None:
        writer, settings = self._writer, self._writer.settings.rules
        if not settings.enabled:
            return
        failure = calls.failure(attempt, error)
        counted = self._note(partial(rules.count, failure=failure, call_id=call_id))
        if counted and settings.causes:
            met = decide_causes.met(attempt.deed(), failure, error, writer.project, new_id)
            self._note(lambda *_: met)
        if not counted or cast(Occurred, counted[0].body).count < settings.threshold:
            return

        def promote(state: State, context: Context) -> list[NewEvent]:
            lesson = self._lesson_for(state, f"{failure.cause}\n{failure.sample}", failure.call.tool)
            return rules.promote(state, context, failure, lesson.id if lesson else "")

        with writer.read() as state:
            due = rules.promote(state, writer.context(), failure, "")
        if due:
            writer.commit(promote, because("keeps-failing"))

    def _succeeded(self, attempt: Attempt) -> None:
        writer, deed = self._writer, attempt.deed()

        def decide(state: State, context: Context) -> list[NewEvent]:
            events = rules.succeed(state, context, attempt)
            if context.settings.rules.learns_causes:
                events += decide_causes.succeeded(
                    state.db, deed, context.project, context.session, rules.horizon(context)
                )
            return events

        with writer.read() as state:
            events = decide(state, writer.context())
        if not all(event.body.ROUTINE for event in events):
            writer.commit(decide, because("call-succeeded"))
        elif events:
            self._note(lambda state, context: [event for event in decide(state, context) if event.body.ROUTINE])
        for event in events:
            if event.kind == "advice.used":
                self._nominate(event.body.subject)

    def _nominate(self, item: str) -> None:
        writer = self._writer
        with writer.read() as state:
            recipe = state.get(item)
            if not isinstance(recipe, Recipe) or not graduation.is_due(state, writer.context(), recipe):
                return
        reason = because("graduation", title=repr(brief(recipe.title)))
        writer.commit(partial(graduation.nominate, recipe=recipe), reason, skills=graduation.names(recipe))

    def _detailed(self, state: State, event: NewEvent, attempt: Attempt) -> NewEvent:
        """With all that the reason takes from tables which keep no past."""
        if not isinstance(stop := event.body, Stopped):
            return event
        db, project = state.db, self._writer.project
        tally, lesson, signature = None, None, causes.signature_of(db, stop.rule)
        if isinstance(rule := state.get(stop.rule), Rule) and (signature := rule.cause):
            tally, lesson = tables.tally(db, rule.call, project, rule.cause), state.get(rule.lesson)
            if not (isinstance(lesson, Lesson) and lesson.applies_in(projects.visible(db, project))):
                lesson = self._lesson_for(state, rule.cause, rule.call.tool)
        detailed = Stopped(
            rule=stop.rule,
            tool=brief(attempt.tool),
            times=tally.count if tally else 0,
            meeting=self._last_meeting(state, signature),
            lesson=lesson.id if lesson else "",
        )
        return NewEvent(event.kind, detailed)

    def _last_meeting(self, state: State, signature: str) -> str:
        context = self._writer.context()
        if not (signature and context.settings.rules.learns_causes):
            return ""
        return causes.last_meeting(state.db, context.project, rules.horizon(context), signature)

    def _lesson_for(self, state: State, error: str, tool: str) -> Lesson | None:
        """The tool's name is left out: a lesson about grep says nothing of why this grep failed."""
        among = ranker.Among(Lesson.NOUN, projects.visible(state.db, self._writer.project), self._writer.clock())
        relevant = (match for match in ranker.rank(state.db, error, among, 20, without=tool) if match.relevant)
        return next((cast(Lesson, state.get(match.item)) for match in relevant), None)


def _stops(state: State, context: Context, attempt: Attempt) -> list[NewEvent]:
    """All the warnings for a call come at once, so that repeating it runs it."""
    db, project, session, settings = state.db, context.project, context.session, context.settings
    stops = rules.stop(state, context, attempt) if settings.rules.enabled else []
    if stops and stops[0].kind == "call.denied":
        return stops
    lessons = triggers.due(db, attempt.script, project, session) if settings.lessons.mode != "off" else []
    lessons = lessons[: settings.lessons.max_lessons]
    meetings = []
    if settings.rules.learns_causes and may_concern_a_cause(db, attempt, session):
        meetings = in_the_way(db, attempt.deed(), project, session, rules.horizon(context))
    one_for_each_cause = {
        met.missing or met.signature: met.id for met in sorted(meetings, key=lambda m: bool(m.worked))
    }
    stops += [NewEvent("call.warned", Stopped(rule=each)) for each in (*lessons, *one_for_each_cause.values())]
    return [*stops, NewEvent("advice.offered", Offered(items=tuple(lessons), said=()))] if lessons else stops
