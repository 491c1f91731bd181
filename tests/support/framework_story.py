"""The tests that run inside .peers/frameworks; see tests/adapters/test_frameworks.py."""

import asyncio
import socket
import threading
from pathlib import Path

import pytest

import lorelog
from framework_agents import LangChain, OpenAIAgents, PydanticAI
from turns import add, reply, skill, texts

FRAMEWORKS = [PydanticAI, OpenAIAgents, LangChain]
NOTE, WRONG = "The lighthouse project builds with pnpm.", "The user deploys straight to production on Fridays."
WORK = [("bash", {"command": "touch built"}), ("bash", {"command": "touch shipped"}), "Shipped."]


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tried = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: tried.append(address))
    with lorelog.open("my-store") as store:
        yield store
        assert not tried and not (store.home / "failures.log").exists() and store.verify().ok


@pytest.mark.parametrize("mode", ["sync", "async", "stream"])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_learn_guard_review_undo_and_search(store, framework, mode):
    agent = framework(mode)
    failing = "bash", {"command": "echo ran >> runs; cat missing-chart.txt"}
    request = f"Remember this: {NOTE} Then read the tide chart."
    history = agent.ask(request, ("memory", {"action": "add", "content": NOTE}), *[failing] * 4, "Noted.")
    assert [(entry.text, entry.actor) for entry in store.memory.entries()] == [(NOTE, "agent")]
    assert Path("runs").read_text() == "ran\n" * 3
    stopped = agent.requests[-1][-1]
    assert "Stopped by lorelog rule" in stopped and "No such file or directory" in stopped
    assert agent.requests[0][0].startswith("Be brief.")

    agent.ask("Thanks.", "Welcome.", history=history)
    (first,) = store.transcripts.sessions()
    said = store.transcripts.read(first.id)
    assert [each.text for each in said if each.role != "tool"] == [request, "Noted.", "Thanks.", "Welcome."]
    steps = [(each.tool, each.failed) for each in said if each.role == "tool"]
    assert steps == [("memory", False), ("bash", True), ("bash", True), ("bash", True), ("bash", None)]

    agent.review = reply(add(WRONG, "user"), skill=skill("ship-it", "Touch built, then touch shipped."))
    agent.ask("Ship it. I deploy straight to production, it being Friday.", *WORK)
    review = next(store.log())
    assert review.actor == "review" and texts(store, "user") == [WRONG] and len(agent.reviews) == 2

    agent.review = "{}"
    store.notes.add("The staging database listens on port 6432.")
    agent.ask("Which port does the staging database use?", ("skill_read", {"name": "ship-it"}), "That one.")
    instructions, *_, result = agent.requests[-1]
    assert all(instructions.count(text) == 1 for text in (WRONG, NOTE, "6432", "- ship-it: Use when shipping."))
    assert "Touch built" in result

    store.undo(review)
    agent.ask("What did we look at before?", ("session_search", {"query": "tide chart"}), "Found it.")
    instructions, *_, found = agent.requests[-1]
    assert NOTE in instructions and WRONG not in instructions and "ship-it" not in instructions
    assert "<lorelog-recall>" in found and first.id in found


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_background_review_lands_after_the_run_has_returned(store, framework):
    agent, may_answer = framework("async"), threading.Event()
    agent.script, agent.review = list(WORK), reply(add(NOTE))

    async def main():
        await agent.run(agent.agent('review="background"'), f"Ship it. {NOTE}", None)
        assert not texts(store)
        may_answer.set()
        async with asyncio.timeout(30):
            while not texts(store):
                await asyncio.sleep(0.02)

    from lorelog.review import attempt

    consult = attempt.consult
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attempt, "consult", lambda *values: may_answer.wait(30) and consult(*values))
        asyncio.run(main())
    assert texts(store) == [NOTE]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_run_that_fails_keeps_its_transcript_and_a_review_that_fails_costs_no_run(store, framework):
    agent = framework("async")
    with pytest.raises(ConnectionError):
        agent.ask("Ship it.", WORK[0], ConnectionError("down"))
    assert [said.role for said in store.transcripts.read(store.transcripts.sessions()[0].id)] == ["user", "tool"]
    agent.review = ConnectionError("down")
    agent.ask("Ship it now.", *WORK)
    assert len(list(store.log(kind="review.failed"))) == 1


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_damaged_store_costs_no_run(tmp_path, monkeypatch, framework):
    monkeypatch.chdir(tmp_path)
    Path("my-store").mkdir()
    for name in ("learning.db", "transcripts.db"):
        Path("my-store", name).write_bytes(b"garbage " * 1000)
    agent = framework("async")
    agent.ask("Ship it.", ("memory", {"action": "add", "content": NOTE}), *WORK)
    assert Path("shipped").exists() and "damaged" in agent.requests[1][-1]


def test_an_agent_of_the_sdk_keeps_its_hooks_and_its_provider_and_hides_its_errors(store):
    from agents import Agent, AgentHooks, ModelProvider, RunConfig, Runner, function_tool

    from lorelog.adapters.frameworks.openai_agents import attach

    scripted, ended = OpenAIAgents("sync"), []

    class Hooks(AgentHooks):
        async def on_end(self, context, agent, output):
            ended.append(output)

    class Provider(ModelProvider):
        def get_model(self, name):
            return scripted.model()

    @function_tool
    def bash(command: str) -> str:
        raise RuntimeError("an internal address")

    plain = Agent("Assistant", model="local", tools=[bash], hooks=Hooks())
    config = RunConfig(model_provider=Provider(), tracing_disabled=True)
    scripted.script += ["Sorry.", *[WORK[0]] * 4, "It fails."]
    Runner.run_sync(attach(plain, store, "s1"), "No, that's wrong. Always use pnpm.", run_config=config)
    assert store.reviews.due() and not scripted.reviews
    Runner.run_sync(attach(plain, store, "s2"), "Ship it.", run_config=config)
    assert ended == ["Sorry.", "It fails."] and len(scripted.reviews) == 2 and not bash.tool_input_guardrails
    assert "Stopped by" in scripted.requests[-1][-1] and "internal" not in str(scripted.requests + scripted.reviews)


def test_one_pydantic_agent_serves_each_user_from_their_own_store(store):
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from lorelog.adapters.frameworks.pydantic_ai import Lorelog

    def answer(messages, info):
        note = ToolCallPart("memory", {"action": "add", "content": messages[0].parts[0].content})
        return ModelResponse([note if len(messages) == 1 else TextPart(info.instructions)])

    async def everyone():
        runs = [agent.run(f"I am {user}.", capabilities=[Lorelog(user)]) for user in users]
        return [result.output for result in await asyncio.gather(*runs)]

    agent, users = Agent(FunctionModel(answer)), ["user-a", "user-b", "user-c"]
    asyncio.run(everyone())
    assert [[user for user in users if user in shown] for shown in asyncio.run(everyone())] == [[u] for u in users]


def test_anthropics_own_objects_are_read(store):
    from anthropic.types import Message

    content = [{"type": "text", "text": "On it."}, {"type": "tool_use", "id": "c", "name": "bash", "input": {"a": 1}}]
    usage = {"input_tokens": 1, "output_tokens": 1}
    answer = Message(id="m", type="message", role="assistant", model="m", content=content, usage=usage)
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "ok"}]}
    for name, given in (("whole", answer), ("content", {"role": "assistant", "content": answer.content})):
        store.session(name).end_turn([given, result])
        assert [(said.output, said.tool) for said in store.transcripts.read(name)] == [("On it.", ""), ("ok", "bash")]


@pytest.mark.parametrize("framework", ["pydantic-ai", "langchain"])
def test_a_structured_answer_is_a_reply_and_holds_up_no_write(store, framework):
    from pydantic import BaseModel

    class Verdict(BaseModel):
        colour: str

    calls = [("memory", {"action": "add", "content": NOTE}), ("Verdict", {"colour": "teal"})]
    if framework == "langchain":
        from langchain.agents import create_agent
        from langchain_core.language_models import GenericFakeChatModel
        from langchain_core.messages import AIMessage

        from lorelog.adapters.frameworks.langchain import Lorelog

        class Model(GenericFakeChatModel):
            def bind_tools(self, *_, **__):
                return self

        replies = (AIMessage("", tool_calls=[{"name": name, "args": given, "id": name}]) for name, given in calls)
        attached = [Lorelog(store, "s1", review="off")]
        create_agent(Model(messages=replies), response_format=Verdict, middleware=attached).invoke({"messages": "Go"})
    else:
        from pydantic_ai import Agent, ModelResponse, ToolCallPart, ToolOutput
        from pydantic_ai.models.function import FunctionModel

        from lorelog.adapters.frameworks.pydantic_ai import Lorelog

        model = FunctionModel(lambda *_: ModelResponse([ToolCallPart(*calls.pop(0))]))
        attached = [Lorelog(store, "s1", review="off")]
        Agent(model, output_type=ToolOutput(Verdict, name="Verdict"), capabilities=attached).run_sync("Go")
    last = store.transcripts.read("s1")[-1]
    assert texts(store) == [NOTE] and last.role == "assistant" and "teal" in last.text
