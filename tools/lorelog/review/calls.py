"""A review is a generator that yields each request and is sent its answer, so it never calls a model itself."""

from collections.abc import Coroutine, Generator
from typing import Any, TypeVar

import attrs

from lorelog.decide.context import Context
from lorelog.review.model import Answer, Model, Request
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.reviews import Called
from lorelog_projections import reviews
from lorelog_projections.rules import DAY
from lorelog_projections.state import State

RAISE_BUDGET = "Wait, or raise daily_calls and daily_tokens under [review]."

T = TypeVar("T")
Calls = Generator[Request, str, T]  # a model's failure is thrown into it

BYTES_PER_TOKEN = 4


@attrs.frozen
class Usage:
    """Of the last 24 hours."""

    calls: int = 0
    tokens: int = 0
    is_estimate: bool = False  # some model did not count its own tokens
    is_spent: bool = False  # the daily budget is


def drive(steps: Calls[T], model: Model) -> T:
    """The one place where a review's model is called. No lock of the store is held meanwhile, but the review's own."""
    try:
        request = next(steps)
        while True:
            try:
                answer: Any = model(request)
            except Exception as failure:
                request = steps.throw(failure)
            else:
                if isinstance(answer, Coroutine):
                    answer.close()
                    raise Error("bad-argument", "The model is async.", "Use `await store.reviews.arun(model)`.")
                request = steps.send(answer)
    except StopIteration as end:
        result: T = end.value
        return result
    finally:
        steps.close()


def ask(writer: Writer, request: Request) -> Calls[str]:
    """One call, with a record of what it cost."""
    try:
        answer = yield request
    except Error as error:
        if counted := error.data.get("tokens"):  # it answered, but to no use
            _record(writer, Called(tokens=counted))
        raise
    counted = answer.tokens if isinstance(answer, Answer) else 0
    _record(writer, Called(tokens=counted or estimate(f"{request}{answer}"), estimated=not counted))
    return answer


def estimate(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN


def usage(state: State, context: Context) -> Usage:
    settings = context.settings.review
    calls, tokens, estimated = reviews.spent(state.db, context.now - DAY)
    return Usage(calls, tokens, estimated, calls >= settings.daily_calls or tokens >= settings.daily_tokens)


def used(writer: Writer) -> Usage:
    context = writer.context()
    with writer.read() as state:
        return usage(state, context)


def require_budget(writer: Writer) -> None:
    if used(writer).is_spent:
        raise Error("budget", "The review's daily budget is spent.", RAISE_BUDGET)


def _record(writer: Writer, called: Called) -> None:
    writer.commit_routine(lambda *_: [NewEvent("review.called", called)])
