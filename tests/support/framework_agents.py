"""An agent of each real framework, with that framework's own scripted model, attached by the manual's lines.

It runs in .peers/frameworks.
"""

import asyncio
import itertools
import json
import re
import subprocess

from peers import ROOT

_ids = (f"call-{number}" for number in itertools.count())


def attaching_lines(module):
    blocks = re.findall(r"^```py\n(.*?)^```", (ROOT / "docs/your-own-agent.md").read_text(), re.MULTILINE | re.DOTALL)
    return next(block for block in blocks if f"frameworks.{module} " in block)


class Scripted:
    """`script` holds texts and (tool, arguments). A request that offers no tools is the review's."""

    module = ""

    def __init__(self, mode):
        self.mode, self.script, self.requests, self.reviews = mode, [], [], []
        self.review = "{}"
        self.sessions = (f"chat-{number}" for number in itertools.count())

    def next_step(self, request, has_tools):
        (self.requests if has_tools else self.reviews).append(request)
        step = self.script.pop(0) if has_tools else self.review
        if isinstance(step, Exception):
            raise step
        return step

    def attach(self, option="", **names):
        lines = attaching_lines(self.module)
        assert len(lines.splitlines()) <= 3
        exec(re.sub(r'("my-store"(?:, session_id)?)', rf"\1, {option}", lines), names)
        return names["agent"]

    def ask(self, text, *script, history=None):
        """Returns the history to pass on."""
        self.script += script
        if self.mode == "sync":
            return self.run_sync(self.agent(), text, history)
        return asyncio.run(self.run(self.agent(), text, history))


def run_shell(command, failure):
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    if done.returncode:
        raise failure(done.stderr)
    return done.stdout


class PydanticAI(Scripted):
    module = "pydantic_ai"

    def agent(self, option=""):
        from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.exceptions import ToolFailed
        from pydantic_ai.models.function import DeltaToolCall, FunctionModel

        def bash(command: str) -> str:
            return run_shell(command, ToolFailed)

        def step(messages, info):
            contents = [str(getattr(part, "content", "")) for message in messages for part in message.parts]
            return self.next_step([info.instructions or "", *contents], info.function_tools)

        def answer(messages, info):
            said = step(messages, info)
            return ModelResponse([TextPart(said) if isinstance(said, str) else ToolCallPart(*said)])

        async def stream(messages, info):
            said = step(messages, info)
            yield said if isinstance(said, str) else {0: DeltaToolCall(said[0], json.dumps(said[1]))}

        def instructed(*values, **named):
            return Agent(*values, instructions="Be brief.", **named)

        return self.attach(option, Agent=instructed, model=FunctionModel(answer, stream_function=stream), tools=[bash])

    def run_sync(self, agent, text, history):
        return agent.run_sync(text, message_history=history).all_messages()

    async def run(self, agent, text, history):
        if self.mode != "stream":
            return (await agent.run(text, message_history=history)).all_messages()
        async with agent.run_stream(text, message_history=history) as result:
            await result.get_output()
        return result.all_messages()


class OpenAIAgents(Scripted):
    module = "openai_agents"

    def ask(self, text, *script, history=None):
        self.session = self.session if history else next(self.sessions)
        return super().ask(text, *script, history=history)

    session = "chat"

    def model(self):
        from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

        def answer(call):
            contents = [str(item.get("output", item.get("content", ""))) for item in call.input]
            said = self.next_step([call.system_instructions, *contents], call.tools)
            return [assistant_message(said) if isinstance(said, str) else function_call(*said, call_id=next(_ids))]

        return ScriptedModel([ModelStep.respond(answer)] * 20)

    def agent(self, option=""):
        from functools import partial

        from agents import Agent, function_tool, set_tracing_disabled

        set_tracing_disabled(True)

        @function_tool(failure_error_function=lambda _, error: str(error))
        def bash(command: str) -> str:
            return run_shell(command, RuntimeError)

        instructed = partial(Agent, instructions="Be brief.")
        return self.attach(option, Agent=instructed, model=self.model(), tools=[bash], session_id=self.session)

    def run_sync(self, agent, text, history):
        from agents import Runner

        return Runner.run_sync(agent, [*(history or []), {"role": "user", "content": text}]).to_input_list()

    async def run(self, agent, text, history):
        from agents import Runner

        items = [*(history or []), {"role": "user", "content": text}]
        if self.mode != "stream":
            return (await Runner.run(agent, items)).to_input_list()
        result = Runner.run_streamed(agent, items)
        async for _ in result.stream_events():
            pass
        return result.to_input_list()


class LangChain(Scripted):
    module = "langchain"

    def agent(self, option=""):
        from functools import partial

        from langchain.agents import create_agent
        from langchain_core.language_models import GenericFakeChatModel
        from langchain_core.messages import AIMessage
        from langchain_core.tools import StructuredTool, ToolException
        from langchain_core.utils.function_calling import convert_to_openai_tool

        next_step = self.next_step

        class Model(GenericFakeChatModel):
            def bind_tools(self, tools, **_):
                return self.bind(tools=list(map(convert_to_openai_tool, tools)))

            def _generate(self, messages, *values, tools=(), **named):
                said = next_step([message.text for message in messages], tools)
                calls = [] if isinstance(said, str) else [{"name": said[0], "args": said[1], "id": next(_ids)}]
                self.messages = iter([AIMessage("" if calls else said, tool_calls=calls)])
                return super()._generate(messages)

        def bash(command: str) -> str:
            """Run a command."""
            return run_shell(command, ToolException)

        model = Model(messages=iter(()), disable_streaming=True)
        tools = [StructuredTool.from_function(bash, handle_tool_error=True)]
        return self.attach(
            option, create_agent=partial(create_agent, system_prompt="Be brief."), model=model, tools=tools
        )

    def run_sync(self, agent, text, history):
        return agent.invoke({"messages": [*(history or []), ("user", text)]})["messages"]

    async def run(self, agent, text, history):
        given = {"messages": [*(history or []), ("user", text)]}
        if self.mode != "stream":
            return (await agent.ainvoke(given))["messages"]
        parts = [part async for part in agent.astream(given, stream_mode=["messages", "values"])]
        assert all(part[0].text != self.review for mode, part in parts if mode == "messages")
        return next(part for mode, part in reversed(parts) if mode == "values")["messages"]
