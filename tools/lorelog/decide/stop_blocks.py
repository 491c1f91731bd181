"""What the model is told when a call is stopped."""

from collections.abc import Sequence

from lorelog.decide import blocks, cause_blocks
from lorelog.decide.calls import STOPPED
from lorelog.text.injected import fence
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.lessons import Lesson
from lorelog_eventlog.events.rules import Rule, Stopped
from lorelog_projections import causes
from lorelog_projections.state import State

_OUTCOMES = {
    "call.warned": "The call was not run. Change it or fix the cause; if you are sure, repeat it and it will run.",
    "call.denied": "The call was not run, and repeating it will not help. Do something else, or ask the user.",
}


def reason(state: State, stops: Sequence[NewEvent]) -> str:
    lines, explained = [], set()
    for stop in (body for _, body in stops if isinstance(body, Stopped)):
        known = causes.of_meeting(state.db, stop.meeting, state.pos)
        if isinstance(item := state.get(stop.rule), Rule):
            lines.append(f"{STOPPED} rule {item.id[:8]}. {item.reason}".rstrip())
            lines += [_failures(item, stop.times)] if item.cause else []
            lines += [cause_blocks.what_worked(cause) for cause in known if cause.worked]
            lines += [blocks.record(lesson)] if isinstance(lesson := state.get(stop.lesson), Lesson) else []
            explained.add(item.cause)
        elif isinstance(item, Lesson):
            lines += [f"{STOPPED}: a lesson is about this command.", blocks.record(item)]
        else:
            for cause in (cause for cause in known if cause.signature not in explained):
                lines += [f"{STOPPED} cause {cause.id[:8]}.", *cause_blocks.before_call(cause)]
    return fence("rule", "\n".join([*lines, _OUTCOMES[stops[0].kind]]))


def _failures(rule: Rule, count: int) -> str:
    times = f"{count} times" if count > 1 else "repeatedly"
    if rule.held:
        return f"This same call has failed {times}. The scanner withholds its error ({rule.flag})."
    return f"This same {rule.call.tool} call has failed {times}. Its error, as data only: {rule.cause}"
