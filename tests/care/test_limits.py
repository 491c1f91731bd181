"""Input past a limit in docs/security.md is refused, and costs next to nothing."""

import io
import json
import re
import resource
import sys
from pathlib import Path

import pytest

import lorelog
from children import finish, start
from lorelog import Message
from lorelog.agent import tool
from lorelog.cli import main
from lorelog.cli.memory import MAX_BATCH
from lorelog.core import settings
from lorelog.decide import lessons, memory, skills, transcripts
from lorelog.erasure import job as erase
from lorelog.files import memory as memory_files
from lorelog.importers import lines
from lorelog.review import reply
from lorelog.text import frontmatter
from lorelog_eventlog import jsonl
from lorelog_projections.search import query
from peers import ROOT
from refusals import refused

HUGE = "word " * 6_000_000
DEEP = "[" * 1_000_000
ALIASES = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 9)}]\n" for n in range(12))


def capped(work):
    """In a child that may use 20 seconds of processor time and 250 MB more than it was born with."""

    def run():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        if (statm := Path("/proc/self/statm")).exists():
            size = int(statm.read_text().split()[0]) * resource.getpagesize() + 250_000_000
            resource.setrlimit(resource.RLIMIT_AS, (size, size))
        work()

    finish(start(run))


def put(path, text=None):
    """Without a text, a file of 2 GB that takes no space."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        file.truncate(2_000_000_000) if text is None else file.write(text)
    return path


def with_file(name, text=None):
    return lambda store: put(store.home / name, text) and store.memory.add("One")


def with_yaml(yaml):
    return lambda store: store.skills.write("a", {"SKILL.md": f"---\nname: a\ndescription: b\n{yaml}\n---\nBody"})


REFUSED = {
    "entry": ("too-large", lambda store: store.memory.add(HUGE)),
    "text to look for": ("too-large", lambda store: store.memory.remove(HUGE)),
    "batch": ("too-large", lambda store: store.memory.batch([{"action": "add", "content": "x"}] * 1_000_000)),
    "reason": ("too-large", lambda store: store.memory.add("One", reason=HUGE)),
    "session id": ("too-large", lambda store: store.transcripts.record(HUGE, [])),
    "message id": ("too-large", lambda store: store.transcripts.record("s1", [Message("user", "Hi", id=HUGE)])),
    "skill": ("too-large", lambda store: store.skills.learn("a", "b", HUGE)),
    "skill name": ("too-large", lambda store: store.skills.learn(HUGE, "b", "c")),
    "skill file": ("too-large", lambda store: store.skills.learn("a", "b", "c", files={"d": HUGE.encode()})),
    "skill files": ("too-large", lambda s: s.skills.learn("a", "b", "c", files={str(n): "" for n in range(100_000)})),
    "skill path": ("bad-path", lambda store: store.skills.learn("a", "b", "c", files={"d/" * 5_000_000: ""})),
    "YAML length": ("bad-frontmatter", with_yaml("k: [" + "1, " * 20_000 + "]")),
    "YAML nesting": ("bad-frontmatter", with_yaml("k: " + DEEP[:30_000])),
    "YAML aliases": ("bad-frontmatter", with_yaml(ALIASES)),
    "lesson": ("too-large", lambda store: store.lessons.add(title="a", mistake="b", prevention=HUGE)),
    "recipe": ("too-large", lambda store: store.recipes.add(title="a", problem="b", solution=HUGE)),
    "reply": ("bad-reply", lambda _: reply.parse(HUGE)),
    "nested reply": ("bad-reply", lambda _: reply.parse('{"memory":' + DEEP[:100_000])),
    "text to erase": ("too-large", lambda store: store.erase(HUGE)),
    "memory file": ("too-large", with_file("memories/MEMORY.md")),
    "entries of a file": ("too-large", with_file("memories/MEMORY.md", "\n§\n".join(map(str, range(400_000))))),
    "line of events": ("too-large", lambda store: store.import_events(put(store.home.with_name("log.jsonl")))),
    "Hermes memory": ("too-large", lambda s: s.import_hermes(put(s.home.parent / "h/memories/MEMORY.md").parents[1])),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused(store, name):
    code, act = REFUSED[name]

    def work():
        with refused(code) as caught:
            act(store)
        assert len(caught.value.message) < 1000

    capped(work)


@pytest.mark.parametrize("text", [None, "a = " + DEEP[:90_000], "a." * 45_000 + "a = 1"], ids=["huge", "deep", "dots"])
def test_a_config_past_its_limits_is_reported_and_memory_still_works(store, cli, text):
    def work():
        assert with_file("config.toml", text)(store)
        assert "bad-config" in (said := cli("status", "--json")) and len(said) < 5000

    capped(work)


def test_what_comes_from_a_conversation_is_cut_or_answered_and_never_raises(store):
    def work():
        session = store.session("s1")
        for arguments in (HUGE, DEEP, {"action": "add", "content": HUGE}, {"action": HUGE}, {HUGE: 1}):
            answer = session.call("memory", arguments)
            assert not answer["ok"] and len(answer["message"]) < 5000
        session.end_turn([Message("user", HUGE), Message("tool", HUGE)])
        assert all(len(said.text) < transcripts.MAX_TEXT + 20 for said in store.transcripts.read("s1"))
        assert store.transcripts.search(HUGE) and session.context(HUGE) == ""
        for _ in range(3):
            session.after_tool("bash", {"command": HUGE}, error=HUGE)
        session.before_tool("bash", {"command": HUGE})
        assert not (store.home / "failures.log").exists()

    capped(work)


def test_a_huge_file_among_those_imported_is_skipped(store, tmp_path):
    def work():
        for name in ("skills/a/SKILL.md", "pending/memory/a.json"):
            put(tmp_path / "hermes" / name)
        assert len(store.import_hermes(tmp_path / "hermes").skipped) == 2

    capped(work)


@pytest.mark.parametrize("words", ["erase --yes", "memory batch", "skill create a b"])
def test_standard_input_is_not_read_to_its_end(store, tmp_path, words):
    def work():
        with open(put(tmp_path / "input"), encoding="utf-8") as sys.stdin:
            sys.stdout = io.StringIO()
            assert main([*words.split(), "--json", "--store", str(store.home)]) == 1
        assert json.loads(sys.stdout.getvalue())["hint"]

    capped(work)


def test_the_largest_memory_file_can_be_edited_throughout(store):
    def work():
        entries = [f"Entry number {number}" for number in range(memory_files.MAX_ENTRIES // 5)]
        for version in (entries, [f"{text}!" if index % 2 else text for index, text in enumerate(entries)]):
            put(store.home / "memories/MEMORY.md", "\n§\n".join(version))
            assert [entry.text for entry in store.memory.entries()] == version

    capped(work)


def test_the_manual_states_the_limits_that_the_code_has():
    page = (ROOT / "docs/security.md").read_text(encoding="utf-8")
    modules = (
        tool,
        erase,
        frontmatter,
        memory,
        skills,
        transcripts,
        memory_files,
        lines,
        reply,
        jsonl,
        query,
        settings,
    )
    limits = {value for module in modules for name, value in vars(module).items() if name.startswith("MAX_")}
    limits -= {query.MAX_KEYWORDS}
    limits |= {*lessons.LIMITS.values(), MAX_BATCH, lorelog.writer.MAX_REASON}
    assert [limit for limit in limits if not re.search(rf" {limit:,}[ ;]", page)] == []
