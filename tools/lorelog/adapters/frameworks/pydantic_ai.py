"""lorelog as a capability of a Pydantic AI agent."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from lorelog.adapters.frameworks.attachment import Attachment, Options, StoreLike, with_answers
from lorelog.core.extras import missing_extra
from lorelog.review.model import Answer, Request, cut_off

try:
    from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool, ToolDefinition, messages
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.direct import model_request
    from pydantic_ai.exceptions import ModelRetry, ToolFailed, ToolFailedError, ToolRetryError
    from pydantic_ai.models import Model, ModelRequestContext
except ImportError:
    raise missing_extra("pydantic-ai", "The adapter for Pydantic AI") from None

_FAILED = {"success": False, "failed": True, "retried": True}  # of any other outcome, the call never ran


class Lorelog(AbstractCapability[Any]):
    """Without a `session_id`, each of Pydantic AI's conversations is a session."""

    def __init__(self, store: StoreLike, session_id: str | None = None, **options: Unpack[Options]) -> None:
        self._attachment = Attachment("pydantic-ai", store, session_id, **options)
        self._session_id = session_id
        self._answer_tools: set[str] = set()

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_toolset(self) -> FunctionToolset[Any]:
        async def call(context: RunContext[Any], /, **arguments: Any) -> str:
            return await attachment.later(attachment.call, self._id(context), context.tool_name or "", arguments)

        attachment = self._attachment
        tools = attachment.tools
        return FunctionToolset([Tool.from_schema(call, t.name, t.description, t.schema, takes_ctx=True) for t in tools])

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        attachment, given = self._attachment, request_context.model_request_parameters
        self._answer_tools.update(tool.name for tool in given.output_tools)
        text = await attachment.later(attachment.instructions, self._id(ctx), self._chat(list(ctx.messages)))
        parts = [*(given.instruction_parts or ()), messages.InstructionPart(text, dynamic=True)]
        if text:
            request_context.model_request_parameters = replace(given, instruction_parts=parts)
        return request_context

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: messages.ToolCallPart, tool_def: ToolDefinition, args: Any, handler: Any
    ) -> Any:
        attachment, about = self._attachment, (self._id(ctx), call.tool_name, call.args)
        if reason := await attachment.later(attachment.before_tool, *about):
            return reason
        try:
            result = await handler(args)
        except (ModelRetry, ToolFailed, ToolRetryError, ToolFailedError) as failure:
            await attachment.later(attachment.after_tool, *about, str(failure))
            raise
        await attachment.later(attachment.after_tool, *about, None)
        return result

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        model = partial(_ask, ctx.model) if isinstance(ctx.model, Model) else None
        await self._attachment.aend_turn(self._id(ctx), self._chat(result.all_messages()), model, ctx.model.model_name)
        return result

    def _chat(self, history: Sequence[messages.ModelMessage]) -> Iterator[dict[str, Any]]:
        return with_answers(_translated(history), self._answer_tools)

    def _id(self, context: RunContext[Any]) -> str:
        return self._session_id or str(context.conversation_id)


async def _ask(model: Model, request: Request) -> str:
    question = messages.ModelRequest.user_text_prompt(request.prompt, instructions=request.system)
    response = await model_request(model, [question], instrument=False)
    if response.finish_reason == "length":
        raise cut_off()
    return Answer(response.text or "", response.usage.total_tokens)


def _translated(history: Sequence[messages.ModelMessage]) -> Iterator[dict[str, Any]]:
    for part in (part for message in history for part in message.parts):
        if isinstance(part, messages.UserPromptPart):
            pieces = [part.content] if isinstance(part.content, str) else part.content
            texts = [piece.content if isinstance(piece, messages.TextContent) else piece for piece in pieces]
            yield {"role": "user", "content": [text for text in texts if isinstance(text, str)]}
        elif isinstance(part, messages.TextPart):
            yield {"role": "assistant", "content": part.content}
        elif isinstance(part, messages.BaseToolCallPart):
            yield {"type": "function_call", "call_id": part.tool_call_id, "name": part.tool_name, "input": part.args}
        elif isinstance(part, messages.BaseToolReturnPart):
            output, failed = part.model_response_str(wrap_if_error=False), _FAILED.get(part.outcome)
            yield {"role": "tool", "tool_call_id": part.tool_call_id, "content": output, "is_error": failed}
