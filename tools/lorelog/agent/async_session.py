"""A session for async programs."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from lorelog.agent.learning_record import LearningRecord
from lorelog.agent.session import Session
from lorelog.agent.tool import Tool
from lorelog.core.workers import off_loop
from lorelog.decide.message import ChatMessage, as_list

T = TypeVar("T")


class AsyncSession:
    """Has the methods of `Session`, each awaited and done on another thread, even if its caller is cancelled."""

    def __init__(self, home: Path, make: Callable[[], Session]) -> None:
        self._home = home
        self._session = cache(make)  # made on first use, since finding its project reads the disk

    async def system_prompt(self, max_chars: int | None = None) -> str:
        return await self._run(lambda session: session.system_prompt(max_chars))

    async def context(self, request: str, *, again: bool = False) -> str:
        return await self._run(lambda session: session.context(request, again=again))

    async def unseen_context(self, request: str = "", max_chars: int | None = None) -> str:
        return await self._run(lambda session: session.unseen_context(request, max_chars))

    async def compacted(self) -> None:
        await self._run(Session.compacted)

    async def before_tool(self, tool: str, arguments: Any) -> str | None:
        return await self._run(lambda session: session.before_tool(tool, arguments))

    async def after_tool(self, tool: str, arguments: Any, error: str | None = None, call_id: str | None = None) -> None:
        await self._run(lambda session: session.after_tool(tool, arguments, error, call_id))

    async def tools(self) -> list[Tool[Any]]:
        return await self._run(Session.tools)

    async def call(self, tool: str, arguments: object = None) -> dict[str, Any]:
        return await self._run(lambda session: session.call(tool, arguments))

    async def record(self, messages: Iterable[ChatMessage]) -> list[int]:
        given = as_list(messages)
        return await self._run(lambda session: session.record(given))

    async def end_turn(
        self, messages: Iterable[ChatMessage], completed: bool = True, *, review: bool = True, recorded: bool = False
    ) -> bool:
        given = as_list(messages)
        return await self._run(lambda session: session.end_turn(given, completed, review=review, recorded=recorded))

    async def end(self) -> None:
        await self._run(Session.end)

    async def review_due(self) -> bool:
        return await self._run(Session.review_due)

    async def learning_record(self) -> LearningRecord | None:
        return await self._run(Session.learning_record)

    async def _run(self, work: Callable[[Session], T]) -> T:
        return await off_loop(self._home, lambda: work(self._session()))
