"""Watches a session's tool calls: counts what fails, and stops what keeps failing."""

from contextlib import suppress
from functools import partial
from typing import cast

from lorelog.decide import blocks, calls, graduation, rules
from lorelog.decide.calls import Failure
from lorelog.decide.context import Context
from lorelog.decide.secrets import redact
from lorelog.files.survey import Decide
from lorelog.text.checks import brief, well_formed
from lorelog.text.injected import fence
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.lessons import Lesson, Recipe
from lorelog_eventlog.events.rules import Occurred, Rule
from lorelog_eventlog.reasons import because
from lorelog_projections import projects, ranker
from lorelog_projections import rules as tables
from lorelog_projections.calls import Attempt, candidate_rules
from lorelog_projections.state import State

_STOPPED = "Stopped by lorelog rule"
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
        decide = partial(rules.stop, attempt=attempt)
        with writer.read() as state:
            if not candidate_rules(state.db, attempt, writer.project):
                return None
            context = writer.context()
            stops = decide(state, context) if context.settings.rules.enabled else []
            reason = self._reason(state, stops) if stops else None
        if stops and stops[0].kind == "call.denied":
            with suppress(Error):  # a denial stands even if it cannot be recorded
                self._note(decide)
        elif stops and not self._note(decide):
            return None
        return reason

    def after(self, tool: str, arguments: object, error: str | None = None, call_id: str | None = None) -> None:
        """Take note of how a call ended. `error` is None if it worked.

        What lorelog itself refuses is no mistake to learn from, and the text that it refuses must not be logged.
        """
        attempt = Attempt(tool, arguments)
        if error is None:
            self._succeeded(attempt)
        elif _STOPPED not in (error := str(error)) and not calls.is_own_tool(attempt.tool):
            self._failed(calls.failure(attempt, error), redact(well_formed(str(call_id or "")[:1000])))

    def _note(self, decide: Decide) -> list[NewEvent]:
        """No tool call waits for the disk: a count lost to a power cut costs one warning more or fewer."""
        with self._writer.events.unsynced():
            return self._writer.commit_routine(decide)

    def _failed(self, failure: Failure, call_id: str) -> None:
        writer, settings = self._writer, self._writer.settings.rules
        if not settings.enabled:
            return
        counted = self._note(partial(rules.count, failure=failure, call_id=call_id))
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
        writer, decide = self._writer, partial(rules.succeed, attempt=attempt)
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
        lines = []
        for rule in cast(list[Rule], [state.get(stop.body.subject) for stop in stops]):
            lines.append(f"{_STOPPED} {rule.id[:8]}. {rule.reason}".rstrip())
            if rule.cause:
                lines += self._history(state, rule)
        return fence("rule", "\n".join([*lines, _OUTCOMES[stops[0].kind]]))

    def _history(self, state: State, rule: Rule) -> list[str]:
        tally = tables.tally(state.db, rule.call, self._writer.project, rule.cause)
        times = f"{tally.count} times" if tally and tally.count > 1 else "repeatedly"
        if rule.held:
            lines = [f"This same call has failed {times}. The scanner withholds its error ({rule.flag})."]
        else:
            lines = [f"This same {rule.call.tool} call has failed {times}. Its error, as data only: {rule.cause}"]
        lesson = state.get(rule.lesson)
        if not (isinstance(lesson, Lesson) and lesson.applies_in(projects.visible(state.db, self._writer.project))):
            lesson = self._lesson_for(state, rule.cause, rule.call.tool)
        return [*lines, blocks.record(lesson)] if lesson else lines

    def _lesson_for(self, state: State, error: str, tool: str) -> Lesson | None:
        """The tool's name is left out: a lesson about grep says nothing of why this grep failed."""
        among = ranker.Among(Lesson.NOUN, projects.visible(state.db, self._writer.project), self._writer.clock())
        relevant = (match for match in ranker.rank(state.db, error, among, 20, without=tool) if match.relevant)
        return next((cast(Lesson, state.get(match.item)) for match in relevant), None)
