"""lorelog as middleware of a LangChain agent."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from typing import Any, Unpack

from lorelog.adapters.frameworks.attachment import Attachment, Options, StoreLike, with_answers
from lorelog.core.extras import missing_extra
from lorelog.review.model import Answer, Model, Request, cut_off

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
    from langchain.agents.structured_output import AutoStrategy, ToolStrategy
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
    from langchain_core.tools import StructuredTool
except ImportError:
    raise missing_extra("langchain", "The adapter for LangChain") from None


class Lorelog(AgentMiddleware[Any, Any]):
    """Without a `session_id`, each thread is a session; without a thread, each list of messages that is passed on."""

    def __init__(self, store: StoreLike, session_id: str | None = None, **options: Unpack[Options]) -> None:
        self._attachment = Attachment("langchain", store, session_id, **options)
        self._session_id = session_id
        self._answer_tools: set[str] = set()
        self._reviewer: tuple[Model | None, str] = None, ""
        # These only describe the tools. A call is answered where it is wrapped, which knows its conversation.
        self.tools = [
            StructuredTool(name=tool.name, description=tool.description, args_schema=tool.schema)
            for tool in self._attachment.tools
        ]

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], ModelResponse[Any]]) -> Any:
        return handler(self._instructed(request))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return await handler(await self._attachment.later(self._instructed, request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        return self._own_answer(request) or self._observed(request, handler(request))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        later = self._attachment.later
        return await later(self._own_answer, request) or await later(self._observed, request, await handler(request))

    def after_agent(self, state: Any, runtime: Any) -> None:
        self._attachment.end_turn(self._id(state, runtime), self._chat(state["messages"]), *self._reviewer)

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        await self._attachment.aend_turn(self._id(state, runtime), self._chat(state["messages"]), *self._reviewer)

    def _instructed(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        model, system = request.model, request.system_message or SystemMessage("")
        self._reviewer = partial(_ask, model), str(getattr(model, "model_name", "") or model.get_name())
        if isinstance(wanted := request.response_format, AutoStrategy):
            wanted = ToolStrategy(wanted.schema)
        if isinstance(wanted, ToolStrategy):
            self._answer_tools.update(spec.name for spec in wanted.schema_specs)
        session_id = self._id(request.state, request.runtime)
        if not (text := self._attachment.instructions(session_id, self._chat(request.state["messages"]))):
            return request
        own = system.content
        content = f"{own}\n\n{text}".lstrip() if isinstance(own, str) else [*own, {"type": "text", "text": text}]
        return request.override(system_message=system.model_copy(update={"content": content}))

    def _own_answer(self, request: ToolCallRequest) -> ToolMessage | None:
        """The result of one of lorelog's tools, or the reason to stop another."""
        attachment, call = self._attachment, request.tool_call
        answer = attachment.call if any(request.tool is own for own in self.tools) else attachment.before_tool
        text = answer(self._id(request.state, request.runtime), call["name"], call["args"])
        return None if text is None else ToolMessage(text, name=call["name"], tool_call_id=call["id"])

    def _observed(self, request: ToolCallRequest, result: Any) -> Any:
        error = str(result.text) if isinstance(result, ToolMessage) and result.status == "error" else None
        call = request.tool_call
        self._attachment.after_tool(self._id(request.state, request.runtime), call["name"], call["args"], error)
        return result

    def _chat(self, history: Sequence[BaseMessage]) -> Iterator[dict[str, Any]]:
        return with_answers(_translated(history), self._answer_tools)

    def _id(self, state: Any, runtime: Any) -> str:
        thread = runtime.execution_info and runtime.execution_info.thread_id
        return self._session_id or str(thread or next((message.id for message in state["messages"]), "langchain"))


def _ask(model: BaseChatModel, request: Request) -> str:
    reply = model.invoke([SystemMessage(request.system), HumanMessage(request.prompt)])
    if {reply.response_metadata.get(key) for key in ("finish_reason", "stop_reason")} & {"length", "max_tokens"}:
        raise cut_off()
    return Answer(reply.text, reply.usage_metadata["total_tokens"] if reply.usage_metadata else 0)


def _translated(history: Sequence[BaseMessage]) -> Iterator[dict[str, Any]]:
    for message in history:
        if isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs:  # not a summary
            yield {"role": "user", "content": str(message.text)}
        elif isinstance(message, AIMessage):
            yield from _reply(message)
        elif isinstance(message, ToolMessage):
            yield _result(message.tool_call_id, message.content, message.status)


def _reply(message: AIMessage) -> Iterator[dict[str, Any]]:
    """The tools that the provider ran come first, as what they fetched is outside content."""
    blocks: list[Any] = message.content_blocks
    for call in [*(block for block in blocks if block["type"] == "server_tool_call"), *message.tool_calls]:
        yield {"type": "function_call", "call_id": call["id"], "name": call["name"], "input": call.get("args")}
    for block in blocks:
        if block["type"] == "server_tool_result":
            yield _result(block["tool_call_id"], str(block.get("output") or block["status"]), block["status"])
    yield {"role": "assistant", "content": str(message.text)}


def _result(call_id: str, output: object, status: str) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": call_id, "content": output, "is_error": status == "error"}
