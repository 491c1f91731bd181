"""lorelog attached to an agent of the OpenAI Agents SDK."""

import copy
from functools import partial
from typing import Any, TypeVar, Unpack

from lorelog.adapters.frameworks.attachment import Attachment, Options, StoreLike
from lorelog.core.extras import missing_extra
from lorelog.review.model import Answer, Request
from lorelog_eventlog.error import Error

try:
    from agents import Agent, AgentHooks, FunctionTool, Model, RunConfig, Runner, ToolGuardrailFunctionOutput
    from agents import ToolInputGuardrail as Guardrail
    from agents.tool import resolve_function_tool_failure_error_function, set_function_tool_failure_error_function
    from agents.tool_context import ToolContext
except ImportError:
    raise missing_extra("openai-agents", "The adapter for the OpenAI Agents SDK") from None

C = TypeVar("C")


def attach(agent: Agent[C], store: StoreLike, session_id: str, **options: Unpack[Options]) -> Agent[C]:
    """A copy of the agent, for one conversation."""
    if not session_id:
        raise Error("bad-argument", "The session id is empty.", "Pass one id for each conversation.")
    hooks = _Conversation(Attachment("openai-agents", store, session_id, **options), session_id, agent)
    return agent.clone(instructions=hooks.instructions, tools=hooks.tools(), hooks=hooks)


class _Conversation(AgentHooks[Any]):
    """Collects the run's items itself, since a request holds only the newest when the server keeps the history."""

    def __init__(self, attachment: Attachment, session_id: str, agent: Agent[Any]) -> None:
        self._attachment, self._id, self._agent = attachment, session_id, agent
        self._hooks = agent.hooks or AgentHooks()
        self._run: object = None
        self._items: list[Any] = []
        self._failed: set[str] = set()  # ids of calls
        self._config: RunConfig | None = None  # the SDK shows it only to tools

    async def instructions(self, context: Any, _: Agent[Any]) -> str:
        self._items = self._items or list(context.turn_input)  # a run that is resumed has no start
        added = await self._attachment.later(self._attachment.instructions, self._id, list(self._items))
        return "\n\n".join(filter(None, [await self._agent.get_system_prompt(context), added]))

    def tools(self) -> list[Any]:
        own = [
            FunctionTool(tool.name, tool.description, tool.schema, self._call, strict_json_schema=False)
            for tool in self._attachment.tools
        ]
        return [*(self._guarded(tool) if isinstance(tool, FunctionTool) else tool for tool in self._agent.tools), *own]

    async def on_start(self, context: Any, agent: Agent[Any]) -> None:
        if context.usage is not self._run:  # else the run was handed back
            self._run, self._items = context.usage, list(context.turn_input)
        await self._hooks.on_start(context, agent)

    async def on_llm_start(self, context: Any, agent: Agent[Any], system_prompt: Any, input_items: Any) -> None:
        await self._hooks.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: Any) -> None:
        self._items += response.output
        await self._hooks.on_llm_end(context, agent, response)

    async def on_tool_start(self, context: Any, agent: Agent[Any], tool: Any) -> None:
        await self._hooks.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Any, agent: Agent[Any], tool: Any, result: object) -> None:
        if isinstance(context, ToolContext):
            failed, attachment = context.tool_call_id in self._failed, self._attachment
            self._failed.discard(context.tool_call_id)
            self._add_result(context, result, failed)
            error = str(result) if failed else None
            await attachment.later(attachment.after_tool, self._id, context.tool_name, context.tool_arguments, error)
        await self._hooks.on_tool_end(context, agent, tool, result)

    async def on_handoff(self, context: Any, agent: Agent[Any], source: Agent[Any]) -> None:
        await self._hooks.on_handoff(context, agent, source)
        await self._end_turn()

    async def on_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        await self._hooks.on_end(context, agent, output)
        await self._end_turn()

    async def _end_turn(self) -> None:
        """A model's name alone does not say which provider has the conversation, and no other may be sent it."""
        is_known = self._config or isinstance(self._agent.model, Model)
        chosen = (self._config and self._config.model) or self._agent.model
        name = chosen if isinstance(chosen, str) else str(getattr(chosen, "model", "the agent's model"))
        await self._attachment.aend_turn(self._id, list(self._items), self._ask if is_known else None, name)

    async def _ask(self, request: Request) -> str:
        own = self._config or RunConfig()
        config = RunConfig(model=own.model, model_provider=own.model_provider, tracing_disabled=True)
        reviewer: Agent[None] = Agent("lorelog review", instructions=request.system, model=self._agent.model)
        result = await Runner.run(reviewer, request.prompt, run_config=config, max_turns=1)
        return Answer(str(result.final_output), result.context_wrapper.usage.total_tokens)

    async def _call(self, context: ToolContext[Any], arguments: str) -> str:
        return await self._attachment.later(self._attachment.call, self._id, context.tool_name, arguments)

    def _guarded(self, tool: FunctionTool) -> FunctionTool:
        tool = copy.copy(tool)
        tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), Guardrail(self._check, "lorelog")]
        if describe := resolve_function_tool_failure_error_function(tool):
            set_function_tool_failure_error_function(tool, partial(self._note_failure, describe))
        return tool

    async def _check(self, data: Any) -> ToolGuardrailFunctionOutput:
        attachment, call = self._attachment, data.context
        if reason := await attachment.later(attachment.before_tool, self._id, call.tool_name, call.tool_arguments):
            self._add_result(call, reason, None)
            return ToolGuardrailFunctionOutput.reject_content(reason)
        return ToolGuardrailFunctionOutput.allow()

    def _note_failure(self, describe: Any, context: Any, error: Exception) -> Any:
        self._failed.add(getattr(context, "tool_call_id", ""))
        return describe(context, error)

    def _add_result(self, call: ToolContext[Any], output: object, failed: bool | None) -> None:
        self._config = call.run_config
        result = {"role": "tool", "tool_call_id": call.tool_call_id, "content": output, "is_error": failed}
        self._items.append(result | {"name": call.tool_name})
