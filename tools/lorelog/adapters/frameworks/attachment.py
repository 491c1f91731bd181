"""What every framework's adapter does, once that has turned the framework's messages into OpenAI's."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Literal, ParamSpec, TypedDict, TypeVar, get_args

import lorelog
from lorelog.agent import chat
from lorelog.agent.tools import doctor
from lorelog.core.workers import off_loop
from lorelog.decide.transcripts import one_of
from lorelog.review.model import AsyncModel, Model
from lorelog.store import Store
from lorelog_eventlog.events.messages import as_text

P = ParamSpec("P")
T = TypeVar("T")
StoreLike = Store | str | os.PathLike[str]
History = Iterable[Mapping[str, Any]]
Review = Literal["wait", "background", "off"]

_LOCK_TIMEOUT = 10  # seconds


class Options(TypedDict, total=False):
    review: Review
    cwd: str | os.PathLike[str]
    staged: bool


class Attachment:
    """Keeps nothing about a conversation, so one can serve many at once. Its methods block; `later` awaits one."""

    def __init__(
        self,
        source: str,
        store: StoreLike,
        session_id: str | None,
        review: Review = "wait",
        cwd: str | os.PathLike[str] | None = None,
        staged: bool = False,
    ) -> None:
        self._store = store if isinstance(store, Store) else lorelog.open(store, timeout=_LOCK_TIMEOUT)
        self._source, self._review = source, one_of(review, get_args(Review), "way to review")
        self._session = partial(self._store.session, cwd=cwd, source=source, staged=staged)
        # The doctor examines the skill folders of the machine's harnesses, which are no business of this agent.
        self.tools = [tool for tool in self._store.session(session_id or "").tools() if tool is not doctor.TOOL]
        self._names = {tool.name for tool in self.tools}

    async def later(self, method: Callable[P, T], *values: P.args, **named: P.kwargs) -> T:
        return await off_loop(self._store.home, partial(method, *values, **named))

    def instructions(self, session_id: str, history: History) -> str:
        """Record the turn so far, and give the text to add to the next request's instructions."""
        session, request = self._session(session_id), ""
        with session.fail_open(f"{self._source} request"):
            given = list(history)
            session.record(given)
            asked = (said.text for each in reversed(given) for said in chat.translate([each]) if said.role == "user")
            request = next(asked, "")
        return "\n\n".join(filter(None, [session.system_prompt(), session.context(request, again=True)]))

    def call(self, session_id: str, tool: str, arguments: object) -> str:
        return str(self._session(session_id).call(tool, arguments)["message"])

    def before_tool(self, session_id: str, tool: str, arguments: object) -> str | None:
        return None if tool in self._names else self._session(session_id).before_tool(tool, arguments)

    def after_tool(self, session_id: str, tool: str, arguments: object, error: str | None) -> None:
        """`error` is what the model is told, so that lorelog never shows it what the framework hid."""
        if tool not in self._names:
            self._session(session_id).after_tool(tool, arguments, error)

    def end_turn(self, session_id: str, history: History, model: Model | None, name: str) -> None:
        if self._end(session_id, history) and (start := self._reviewer(self._store.reviews.start, model, name)):
            outcome = start()
            if self._review == "wait":
                outcome.exception()

    async def aend_turn(self, session_id: str, history: History, model: Model | AsyncModel | None, name: str) -> None:
        if not await self.later(self._end, session_id, history):
            return
        reviews = self._store.reviews
        if self._review == "background" and (start := self._reviewer(reviews.start, model, name)):
            start()
        elif run := self._reviewer(reviews.arun, model, name):
            with suppress(Exception):  # it is in failures.log
                await run()

    def _end(self, session_id: str, history: History) -> bool:
        """Whether to review now."""
        session = self._session(session_id)
        with session.fail_open(f"{self._source} turn"):
            session.end_turn(history, recorded=True)
        return self._review != "off" and session.review_due()

    def _reviewer(self, how: Callable[..., T], model: object, name: str) -> Callable[[], T] | None:
        """A configured model comes first. The agent's own is shown only this framework's conversations."""
        if self._store.settings.review.model:
            return partial(how, due_only=True)
        return partial(how, model, name=name, source=self._source, due_only=True) if model else None


def with_answers(chat: Iterable[dict[str, Any]], answer_tools: set[str]) -> Iterator[dict[str, Any]]:
    """A structured answer is given by calling a tool. It is the agent's reply, and nothing that was fetched."""
    answers = set()
    for item in chat:
        if item.get("name") in answer_tools:
            answers.add(item["call_id"])
            yield {"role": "assistant", "content": as_text(item["input"])}
        elif item.get("tool_call_id") not in answers:
            yield item
