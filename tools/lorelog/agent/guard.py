"""Watches a session's tool calls: counts what fails, notes what then works, and stops what is known to fail."""

from contextlib import suppress
from functools import partial
from typing import cast

from lorelog.decide import blocks, calls, cause_blocks, graduation, rules
from lorelog.decide import causes as decide_causes
from lorelog.decide.calls import STOPPED
from lorelog.decide.context import Context
from lorelog.decide.secrets import redact
from lorelog.files.survey import Decide
from lorelog.text.checks import brief, well_formed
from lorelog.text.injected import fence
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

_OUTCOMES = {
    "call.warned": "The call was not run. Change it or fix the cause; if you are sure, repeat it and it will run.",
    "call.denied": "The call was not run, and repeating it will not help. Do something else, or ask the user.",
}


class Guard:
    """`store` acts for one session in one project."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer.acting("guard", writer.session_id, writer.project)

    def before(self, tool: str, arguments: object) -> str | None:
        """None, or the reason to stop the call."""
        writer, attempt = self._writer, Attempt(tool, arguments)
        decide = partial(_stops, attempt=attempt)
        with writer.read() as state:
            stops = decide(state, writer.context())
            reason = self._reason(state, stops) if stops else None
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

    def _reason(self, state: State, stops: list[NewEvent]) -> str:
        lines, explained = [], set()
        for subject in (stop.body.subject for stop in stops if isinstance(stop.body, Stopped)):
            if isinstance(item := state.get(subject), Rule):
                lines.append(f"{STOPPED} rule {item.id[:8]}. {item.reason}".rstrip())
                lines += self._history(state, item) if item.cause else []
                explained.add(item.cause)
            elif isinstance(item, Lesson):
                lines += [f"{STOPPED}: a lesson is about this command.", blocks.record(item)]
            elif (signature := causes.signature_of(state.db, subject)) not in explained:
                for cause in self._known(state, signature):
                    lines += [f"{STOPPED} cause {cause.id[:8]}.", *cause_blocks.before_call(cause)]
        return fence("rule", "\n".join([*lines, _OUTCOMES[stops[0].kind]]))

    def _known(self, state: State, signature: str) -> list[causes.KnownCause]:
        context = self._writer.context()
        if not context.settings.rules.learns_causes:
            return []
        return causes.known(state.db, context.project, rules.horizon(context), state.pos, signature)

    def _history(self, state: State, rule: Rule) -> list[str]:
        tally = tables.tally(state.db, rule.call, self._writer.project, rule.cause)
        times = f"{tally.count} times" if tally and tally.count > 1 else "repeatedly"
        if rule.held:
            lines = [f"This same call has failed {times}. The scanner withholds its error ({rule.flag})."]
        else:
            lines = [f"This same {rule.call.tool} call has failed {times}. Its error, as data only: {rule.cause}"]
        lines += [cause_blocks.what_worked(cause) for cause in self._known(state, rule.cause) if cause.worked]
        lesson = state.get(rule.lesson)
        if not (isinstance(lesson, Lesson) and lesson.applies_in(projects.visible(state.db, self._writer.project))):
            lesson = self._lesson_for(state, rule.cause, rule.call.tool)
        return [*lines, blocks.record(lesson)] if lesson else lines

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
    return [*stops, NewEvent("advice.offered", Offered(items=tuple(lessons)))] if lessons else stops
