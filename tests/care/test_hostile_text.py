"""Stored text controls neither the terminal nor where a file lands."""

import io
import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lorelog
from lorelog import Message
from lorelog.cli import build, main
from lorelog.decide.skills import check_shape
from lorelog.store import writer_of
from lorelog_eventlog.envelope import Stamp, new_id
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.lessons import Lesson, Recipe
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.proposals import Edit, Proposal
from lorelog_eventlog.events.rules import Call, Occurred, Rule
from lorelog_eventlog.events.skills import File, Skill
from turns import Scripted, add, reply, skill, work

EVIL = "evil\x1b]0;title\x07\x1b[2J\x9b31m\x08\r\u202e[red]evil"
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
NETWORKED = ("panel", "mcp", "sync")
ESCAPES = ["../out", "../../out", "a/../../../out", "..", ".", "", "..\\out", "C:out", "a\0b", "\n", "a/./..", "{}/out"]


@pytest.fixture
def infested(store):
    """Written past the deciders, as a merge or an outside edit may."""
    call, files = Call(tool=EVIL, arguments=json.dumps({"command": EVIL}, ensure_ascii=False)), {"a": File(text=EVIL)}
    files["SKILL.md"] = File(text=f"---\nname: evil\ndescription: {json.dumps(EVIL)}\n---\n{EVIL}")
    entry = Entry(id="eeee" * 4, target="memory", text=EVIL)
    advice = {"title": EVIL, "scope": EVIL, "keywords": EVIL, "project": EVIL}
    facts = {
        "memory.added": entry,
        "skill.created": Skill(id="5555" * 4, name="evil", files=files, project=EVIL),
        "lesson.added": Lesson(id="1111" * 4, mistake=EVIL, prevention=EVIL, **advice),
        "recipe.added": Recipe(id="2222" * 4, problem=EVIL, solution=EVIL, **advice),
        "rule.added": Rule(id="3333" * 4, call=call, reason=EVIL, cause=EVIL, project=EVIL),
        "error.occurred": Occurred(call=call, cause=EVIL, sample=EVIL, project=EVIL),
        "proposal.queued": Proposal(
            id="4444" * 4, edits=(Edit(before=entry, after=entry.with_fields(text=EVIL * 2)),), why=EVIL
        ),
    }
    writer_of(store).events.append(
        Stamp("cccc" * 4, writer_of(store).clock(), "agent", EVIL, EVIL), [NewEvent(*pair) for pair in facts.items()]
    )
    store.transcripts.record(EVIL, [Message("user", EVIL), Message("tool", EVIL, tool=EVIL)], project=EVIL, source=EVIL)
    (store.home / "failures.log").write_text(json.dumps([writer_of(store).clock(), EVIL, EVIL, EVIL]) + "\n")
    return store


def verbs(app, prefix=()):
    for name in (name for name in app if not name.startswith("-") and name not in NETWORKED):
        if app[name].default_command:
            yield (*prefix, name)
        yield from verbs(app[name], (*prefix, name))


def controls_in(capsys, store, *words):
    main([*words, "--store", str(store.home)])
    printed = "".join(capsys.readouterr())
    return CONTROL.findall(printed), printed


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_stored_text_is_shown_with_its_control_characters_spelled_out(infested, capsys, form):
    lines = ["status", "log", "blame", "diff 2000-01-01", "pending", "sessions", "search evil", "search evil --learned"]
    lines += [f"show {digit * 4}" for digit in "ce12345"] + [f"{noun} list" for noun in ("memory", "skill")]
    lines += [
        f"{noun} {verb}"
        for n, noun in enumerate(("lesson", "recipe", "rule"), 1)
        for verb in ("list", f"show {str(n) * 4}")
    ]
    lines += ["skill show evil", "skill show evil a", "rule errors", "undo cccc --dry-run", "approve 4444"]
    lines += ["lesson disable 1111", "recipe remove 2222", "rule remove 3333", "memory remove eeee"]
    for words in (["read", EVIL], *map(str.split, lines)):
        controls, printed = controls_in(capsys, infested, *words, *form)
        assert not controls and "evil" in printed, words


def test_no_command_echoes_a_control_character_from_its_arguments(store, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    lines = [(*verb, *tail) for verb in [(), *verbs(build())] for tail in ([EVIL], [EVIL] * 3, [f"--{EVIL}"])]
    assert [words for words in lines if controls_in(capsys, store, *words)[0]] == []


@pytest.mark.parametrize("name", ESCAPES)
def test_no_name_becomes_a_path_outside_its_root(tmp_path, name):
    name, top = name.format(tmp_path), tmp_path / "a/b/c"
    (top / "store").mkdir(parents=True)
    (top / "store/config.toml").write_text(f"[[skills.roots]]\npath = '{top}/host'\nhost = 'hermes'\n")
    staged = {"action": "create", "name": "staged", "category": name, "content": "---\nname: s\ndescription: d\n---\nB"}
    (top / "hermes/pending/skills").mkdir(parents=True)
    (top / "hermes/pending/skills/1.json").write_text(json.dumps({"payload": staged}))
    with lorelog.open(top / "store") as store:
        store.skills.learn("ship", "Ships", "Build it.")
        for act in (
            lambda: store.skills.learn(name, "Escapes", "Body"),
            lambda: store.skills.write("ship", {name: "text"}),
            lambda: store.skills.write("named", {"SKILL.md": f"---\nname: {json.dumps(name)}\ndescription: d\n---\nB"}),
            lambda: store.skills.remove(name),
            lambda: store.session(name).call("skill_learn", {"name": name, "description": "Escapes", "body": "Body"}),
            lambda: store.session(name).end_turn(work()),
            lambda: store.reviews.run(Scripted(reply(add("Fine"), skill=skill(name, "Body")))),
            lambda: store.import_hermes(top / "hermes"),
            lambda: [store.proposals.approve(proposal.id) for proposal in store.proposals.pending()],
            lambda: store.export_hermes(top / "export"),
        ):
            with suppress(lorelog.Error):
                act()
        roots = [top / "store/skills", top / "host", top / "export/skills"]
        written = [path for path in tmp_path.rglob("*") if path.name in ("out", "SKILL.md")]
        assert written and [path for path in written if not any(map(path.parent.parent.is_relative_to, roots))] == []
        assert store.verify().ok


@given(st.text("./\\:a~ \0", max_size=7), st.sampled_from(["name", "category", "file"]))
def test_a_path_that_is_accepted_only_leads_downwards(path, place):
    skill = Skill(id=new_id(), name="a", files={"SKILL.md": File(text="")})
    skill = (
        skill.with_fields(files={**skill.files, path: File(text="")})
        if place == "file"
        else skill.with_fields(**{place: path})
    )
    with suppress(lorelog.Error):
        check_shape(skill)
        assert (place, path) == ("category", "") or all(re.fullmatch(r"[^.\\:\0][^\\:\0]*", p) for p in path.split("/"))
