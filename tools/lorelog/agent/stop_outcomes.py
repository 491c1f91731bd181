"""What a session did after a call was stopped. The log keeps few successes, so this is read from the transcript."""

from collections.abc import Sequence

from lorelog.text.injected import STOP_MARK
from lorelog_eventlog.events.lessons import Lesson
from lorelog_projections.calls import Attempt
from lorelog_projections.search.sessions import StoredMessage
from lorelog_projections.shell_match import runs
from lorelog_projections.triggers import listed


def next_tries(messages: Sequence[StoredMessage], stops: int) -> list[bool | None]:
    """For each of a session's stops, whether the turn's next call of that tool worked. None is not known."""
    outcomes: list[bool | None] = []
    waiting: dict[str, int] = {}  # by tool, the stop that no call has followed yet
    for message in messages:
        if message.role == "user":
            waiting.clear()
        elif message.role == "tool":
            if (stop := waiting.pop(message.tool, None)) is not None:
                outcomes[stop] = (
                    False if was_stopped(message) else None if message.failed is None else not message.failed
                )
            if was_stopped(message):
                waiting[message.tool] = len(outcomes)
                outcomes.append(None)
    if len(outcomes) > stops:  # the two records disagree, so no outcome can be tied to its stop
        outcomes.clear()
    return outcomes + [None] * (stops - len(outcomes))


def was_broken(messages: Sequence[StoredMessage], lesson: Lesson) -> bool | None:
    """Whether a command of the lesson's trigger was run after one had been stopped. None is not known."""
    commands, warned = [command for command in listed(lesson.trigger) if command], False
    for step in (message for message in messages if message.role == "tool"):
        script = Attempt(step.tool, step.arguments).script
        if script and any(runs(script, command) for command in commands):
            if was_stopped(step):
                warned = True
            elif warned:
                return None if step.failed is None else True
    return False if warned else None


def was_stopped(step: StoredMessage) -> bool:
    return step.role == "tool" and STOP_MARK in step.output
