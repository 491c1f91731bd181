"""A user's program, for mypy alone; see tests/core/test_public_types.py."""

from datetime import datetime
from pathlib import Path
from typing import assert_type

from anthropic import Anthropic
from anthropic.types import MessageParam
from openai import OpenAI
from openai.types.chat import ChatCompletionMessageParam

import lorelog
from lorelog import Change


def model(request: lorelog.Request) -> str:
    return lorelog.Answer(request.prompt, tokens=1)


async def async_model(request: lorelog.Request) -> str:
    return request.prompt


def converse(store: lorelog.Store, chat: list[ChatCompletionMessageParam], claude: list[MessageParam]) -> None:
    session = assert_type(store.session("s1", Path(), source="mine", kind="subagent", staged=True), lorelog.Session)
    store.session("s1", sorce="mine")  # type: ignore[call-arg]
    system = session.system_prompt(1000) + session.context("a", again=True) + session.unseen_context()
    system += session.supplement() + session.inherit("s0", 100)
    tools = session.tools()
    completion = OpenAI().chat.completions.create(model="m", messages=chat, tools=[tool.openai for tool in tools])
    answer = Anthropic().messages.create(model="m", max_tokens=9, messages=claude, tools=[t.anthropic for t in tools])
    assert_type(session.before_tool("bash", {"command": "ls"}), str | None)
    session.after_tool("bash", {"command": "ls"}, error=session.call("memory", {})["message"])
    assert_type(session.record([lorelog.Message("tool", "out", tool="bash", arguments={}, failed=True)]), list[int])
    assert_type(session.end_turn([*chat, completion.choices[0].message]), bool)
    session.end_turn([*claude, answer], completed=False)
    session.end_turn([{"role": "user", "content": system}])
    session.end_turn("text")  # type: ignore[arg-type]
    session.compacted()
    session.end()
    assert_type(session.review_due(), bool)
    assert_type(session.learning_record(), lorelog.LearningRecord | None)


async def converse_async(store: lorelog.Store, chat: list[ChatCompletionMessageParam]) -> None:
    awaited = assert_type(store.async_session("s1", source="mine"), lorelog.AsyncSession)
    assert_type(await awaited.system_prompt() + await awaited.context("a") + await awaited.unseen_context(), str)
    for tool in await awaited.tools():
        await awaited.after_tool(tool.name, await awaited.call(tool.name), await awaited.before_tool(tool.name, {}))
    assert_type(await awaited.record(chat), list[int])
    assert_type(await awaited.end_turn(chat) or await awaited.review_due(), bool)
    assert_type(await awaited.learning_record(), lorelog.LearningRecord | None)
    await awaited.compacted()
    await awaited.end()
    assert_type(await store.reviews.arun(async_model), list[Change])
    assert_type(store.reviews.start(async_model).result(), list[Change])


def write(store: lorelog.Store, here: Path) -> list[Change | None]:
    return [
        store.memory.add("a", "user", reason="b"),
        store.memory.replace("a", "b"),
        store.memory.batch([lorelog.Operation("add", "a"), {"action": "add", "content": "b"}]),
        store.memory.remove("a") or store.memory.clear("a"),
        store.notes.add("a", project=here, expires=datetime.now()),
        store.notes.replace("a", "b") or store.notes.remove("a") or store.notes.clear("a"),
        store.notes.pin("a") or store.notes.unpin("a"),
        store.skills.learn("a", "b", "c", files={"d": "e"}, project=here),
        store.skills.replace("a", "b", "c") or store.skills.append("a", "b") or store.skills.write("a", {"b": None}),
        store.skills.remove("a") or store.skills.clear("a"),
        store.lessons.add("a", "b", "c", project=here) or store.lessons.edit("a", title="b"),
        store.lessons.confirm("a") or store.lessons.clear("a") or store.lessons.remove("a"),
        store.lessons.enable("a") or store.lessons.disable("a"),
        store.recipes.add("a", "b", "c") or store.recipes.edit("a", title="b") or store.recipes.graduate("a"),
        store.recipes.confirm("a") or store.recipes.clear("a") or store.recipes.remove("a"),
        store.recipes.enable("a") or store.recipes.disable("a"),
        store.rules.add("bash", {"command": "git push --force"}, mode="deny") or store.rules.set_mode("a", None),
        store.rules.enable("a") or store.rules.disable("a") or store.rules.remove("a"),
        store.causes.dismiss("a") or store.projects.merge("a", here),
        store.acting("review", "s1").proposals.approve("a"),
        store.proposals.approve("a") or store.proposals.reject("a"),
        store.undo(store.memory.add("a"), "b", cascade=True),
    ]


def read(store: lorelog.Store, here: Path) -> None:
    assert_type(store.memory.entries("user"), list[lorelog.Entry])
    assert_type(store.memory.usage(), lorelog.Usage)
    assert_type([*store.notes.list(project=here), *store.notes.search("a"), store.notes.get("a")], list[lorelog.Note])
    assert_type(store.notes.last_shown(), dict[str, datetime])
    assert_type([*store.skills.list(), store.skills.get("a")], list[lorelog.Skill])
    assert_type([*store.lessons.list(), store.lessons.get("a")], list[lorelog.Lesson])
    assert_type([*store.recipes.list(), store.recipes.get("a")], list[lorelog.Recipe])
    assert_type(store.lessons.hits() | store.recipes.hits(), dict[str, int])
    assert_type([*store.rules.list(), store.rules.get("a")], list[lorelog.Rule])
    assert_type([*store.rules.standings(), store.rules.standing("a")], list[lorelog.RuleStatus])
    assert_type(store.rules.errors(), list[lorelog.Tally])
    assert_type([*store.causes.list(project=here), store.causes.get("a")], list[lorelog.KnownCause])
    assert_type(store.causes.learn(dry_run=True), lorelog.Lookback)
    assert_type([*store.projects.list(), store.projects.get(here)], list[lorelog.Project])
    pending = [*store.proposals.pending(), store.proposals.get("a"), *store.lessons.drafts(), *store.recipes.drafts()]
    assert_type(pending, list[lorelog.Pending])
    assert_type([*store.log(since="2h"), store.change("a"), *store.at("a").history("a")], list[Change])
    assert_type(store.history("a")[0].steps[0], lorelog.Step)
    assert_type(store.blame(), list[tuple[lorelog.Item, Change]])
    assert_type(store.diff("a"), list[lorelog.Step])
    assert_type(store.plan_undo(session="s1"), lorelog.UndoPlan)
    assert_type(store.transcripts.search("a", project=here), list[lorelog.Hit])
    assert_type(store.transcripts.search_learned("a"), list[lorelog.LearnedHit])
    assert_type(store.transcripts.sessions(), list[lorelog.Transcript])
    assert_type(store.transcripts.read("s1") + store.rules.would_stop("bash"), list[lorelog.StoredMessage])


def review(store: lorelog.Store) -> None:
    made = store.reviews.run(model) + store.reviews.run_session("s1", model) + store.reviews.run_history(max_calls=1)
    store.reviews.run(async_model)  # type: ignore[arg-type]
    assert_type(made + store.reviews.from_source("example.com"), list[Change])
    assert_type(store.reviews.due(), bool)
    assert_type(store.reviews.preview(), lorelog.Preview)
    assert_type(store.reviews.history_cost(), lorelog.Cost)
    assert_type(store.reviews.status(), lorelog.Status)
    assert_type(store.reviews.quote("a"), lorelog.Quote | None)
    assert_type(store.reviews.spread(made[0]), list[lorelog.Exposure])
    if evidence := store.reviews.evidence(made[0]):
        assert_type(store.reviews.messages(evidence), list[lorelog.StoredMessage])


def care(here: Path) -> None:
    with lorelog.open(here, timeout=2) as store:
        assert_type(store.refresh(), dict[str, lorelog.Error])
        assert_type(store.verify(), lorelog.Verdict)
        assert_type(store.rebuild(), lorelog.Rebuilt)
        assert_type(store.erase(lorelog.error_signature("a")), lorelog.Erased)
        assert_type([store.backup(here), store.restore(here)], list[lorelog.Copied])
        assert_type(store.salvage(here), lorelog.Salvaged)
        assert_type([store.export_events(here), store.import_events(here)], list[lorelog.Transferred])
        assert_type([store.export_hermes(here), store.import_hermes(here)], list[lorelog.Report])
        assert_type(store.sync("postgresql://localhost/hub"), lorelog.Outcome)
        assert_type(store.transcripts.record("s1", [lorelog.Message("user", "a")]), list[int])
        assert_type(store.transcripts.forget("s1"), int)
        assert_type(store.transcripts.expire(90) + store.transcripts.check_index(), list[str])
        store.transcripts.rebuild_index()
        store.rules.expire()
        store.close()
