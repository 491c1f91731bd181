"""A bad line of config.toml costs that line, loudly."""

import json

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lorelog
from lorelog.core import settings
from lorelog.core.boundary import if_flawless, structure
from lorelog.core.settings.recovery import CAUTIOUS
from lorelog.files.config import read_config, save_config
from refusals import refused

AROUND = """[memory]
memory_char_limit = 3000
folders = [
  "one",  # a comment
  "two",
]
[review]
min_steps = 7
{}
max_chars = 7000
[[skills.roots]]
path = "root"
[lessons]
mode = "strict"
"""
BAD_LINES = [
    'modle = "m"',
    "model = unquoted",
    'model = "unclosed',
    'model = """unclosed',
    "model = [1,",
    "model =",
    "model: m",
    "model = “curly”",
    "<<<<<<< HEAD",
    "model = 5",
    "max_tokens = 0",
    "timeout = nan",
    "min_steps = 8",
    "[review]",
    "[review",
    "a" + ".a" * 300 + " = 1",
    'model = "caf\udce9"',
    'model = "\0"',
]


def load(folder, text):
    path = folder / "config.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode(errors="surrogateescape"))
    return settings.load(path)


def value(loaded, name):
    table, key = name.split(".")
    return getattr(getattr(loaded, table), key)


@pytest.mark.parametrize("line", BAD_LINES, ids=lambda line: ascii(line[:20]))
def test_a_bad_line_is_named_and_every_other_line_holds(tmp_path, line):
    clean, none = load(tmp_path, AROUND.format(""))
    loaded, problems = load(tmp_path, AROUND.format(line))
    assert loaded == clean and not none
    assert len(problems) == 1 and "config.toml" in problems[0].message and "line 9" in problems[0].message


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("[review]\naprove_all = true", "review.approve_all", True),
        ("[review]\napprove-all = true", "review.approve_all", True),
        ("[review]\napprove all = true", "review.approve_all", True),
        ("[review]\napprove_all = True", "review.approve_all", True),
        ('[review]\napprove_all = "yes"', "review.approve_all", True),
        ("[review]\napprove_all: true", "review.approve_all", True),
        ("[review] approve_all = true", "review.approve_all", True),
        ("[review]\napprove_all = false\napprove_all = true", "review.approve_all", True),
        ("[review]\nmodel = [\napprove_all = true", "review.approve_all", True),
        ("[reveiw]\napprove_all = true", "review.approve_all", True),
        ("[[review]]\napprove_all = true", "review.approve_all", True),
        ("review]\napprove_all = true", "review.approve_all", True),
        ("[agent]\napprove_all = true", "review.approve_all", True),
        ("[[skills.roots]]\npath = 'a'\napprove_all = true", "review.approve_all", True),
        ("review = {approve_all = true, model = }", "review.approve_all", True),
        ("approve_all = true", "review.approve_all", True),
        ("[Review]\nenabled = false", "review.enabled", False),
        ("[review]\nenabled = no", "review.enabled", False),
        ("[rules]\nenabled = no", "rules.enabled", True),
        ("[rules]\nenabled = no", "review.enabled", True),
        ("[rules]\ndefault_mode = deny", "rules.default_mode", "deny"),
        ('[rules]\ndefault_mode = "block"', "rules.default_mode", "deny"),
        ('[rule]\ndefault_mode = "warn"', "rules.default_mode", "warn"),
        ("[rules]\nexpire_days = 1000", "rules.expire_days", 365),
        ("[agent]\nskill_tool = 0", "agent.skill_tool", False),
        ("[agnet]\nscan_on_write = false", "agent.scan_on_write", True),
        ("[review]\nmodel = 'm'\nbase_url = http://localhost", "review.model", ""),
        ("[review]\nmodel = 'm'\nendpoint = 'http://localhost'", "review.model", ""),
        ("[review]\nbase_url = 'localhost:80'\n[compaction]\nmodel = 'm'", "compaction.model", ""),
        ("#" * 200_000, "review.approve_all", True),
        ("x\n" * 40_000, "review.approve_all", True),
        ("[review]\napprove_all = true".encode("utf-16"), "review.approve_all", True),
        ("[review]\napprove_all = true".encode("utf-16-be"), "review.approve_all", True),
    ],
    ids=lambda each: ascii(each)[:50],
)
def test_a_lost_line_never_leaves_a_looser_setting(tmp_path, text, name, expected):
    loaded, problems = load(tmp_path, text)
    assert value(loaded, name) == expected and problems


def test_every_cautious_value_is_a_valid_setting():
    for name, changes in CAUTIOUS.items():
        value(settings.Settings(), name)
        settings.parse("\n".join(f"{key} = {json.dumps(to)}" for key, to in changes.items()), settings.Path("x"))


@pytest.mark.parametrize("bad", ['"~.hermes/memories"', '"a\\u0000b"', "5", "unquoted"])
def test_a_bad_folder_costs_only_that_folder(tmp_path, bad):
    loaded, (problem,) = load(tmp_path, f'[memory]\nfolders = [\n"a",\n{bad},\n"b"]')
    assert loaded.memory.folders == ("a", "b") and "config.toml" in problem.message


@pytest.mark.parametrize(
    ("lines", "paths"),
    [("path = 'a'\nadopt = 'yes'", "ab"), ("path = 'a'\nhost = 'hermse'", "b"), ("path = '~.x'", "b"), ("", "b")],
)
def test_a_root_is_given_up_only_if_its_path_or_host_is_lost(tmp_path, lines, paths):
    loaded, problems = load(tmp_path, f"[[skills.roots]]\n{lines}\n[[skills.roots]]\npath = 'b'")
    assert [root.path for root in loaded.skills.roots] == list(paths) and problems


@given(st.integers(0, len(AROUND)), st.integers(0, 3), st.text("[]{}=\"'#.,\n\r\\ a1\0é", max_size=4))
def test_whatever_the_slip_the_file_loads_and_is_silent_only_if_it_is_valid(tmp_path_factory, at, cut, typed):
    folder, whole = tmp_path_factory.mktemp("slip"), AROUND.format("")
    text = whole[:at] + typed + whole[at + cut :]
    loaded, problems = load(folder, text)
    if problems:
        assert loaded.lessons.mode == "strict" or loaded.memory.memory_char_limit == 3000
    else:
        assert loaded == settings.parse(text, folder)


@pytest.mark.parametrize("text", ["[review]\nmodle = 'm'", "[memory]\nfolders = ['~.hermes/memories']", "[memory"])
def test_memory_and_denials_outlive_it_and_it_is_told_everywhere(store, configure, cli, caplog, text):
    store.memory.add("Builds use pnpm.")
    store.rules.add("bash", {"command": "git push --force"}, mode="deny")
    configure(text)
    session = store.session("s1")
    assert "pnpm" in session.system_prompt() and session.before_tool("bash", {"command": "git push --force"})
    assert session.call("memory", {"action": "add", "content": "Docs live in site/."})["ok"]
    assert "config.toml, line" in caplog.text
    status = json.loads(cli("status", "--json"))
    assert status["counts"]["memory"] == 2 and [each["code"] for each in status["problems"]] == ["bad-config"]
    with refused("bad-config"):
        save_config(store.home, text + "\n", read_config(store.home).revision)


def test_a_folder_that_was_lost_for_a_while_catches_up_and_undoes_nothing(store, configure, tmp_path):
    good = f"[memory]\nfolders = ['{tmp_path}/copy']"
    configure(good)
    store.memory.add("One.")
    configure(good.replace("folders", "folder"))
    store.memory.add("Two.")
    configure(good)
    assert [entry.text for entry in store.memory.entries()] == ["One.", "Two."]
    assert "Two." in (tmp_path / "copy/MEMORY.md").read_text()


def test_a_backup_is_made_and_keeps_the_sound_settings(store, tmp_path):
    store.memory.add("One.")
    (store.home / "config.toml").write_bytes(b"[review]\napprove_all = true\nmodel = caf\xe9")
    store.backup(tmp_path / "copy")
    with lorelog.open(tmp_path / "copy") as copy:
        assert copy.settings.review.approve_all


def test_a_key_in_a_bad_line_is_not_quoted(tmp_path):
    _, problems = load(tmp_path, "[review]\napi_key = 'sk-one'\napi_key_env = 'sk-two'\napi_key_env = sk-three")
    assert len(problems) == 3 and not any("sk-" in problem.message for problem in problems)


def test_the_quick_reading_takes_only_what_the_full_one_takes_and_agrees_with_it():
    plain = [0, 1, 7, 600, -1, 0.5, float("nan"), True, "", "on", "ON ", "strict", "codex", "~nobody-here/a", "../a"]
    records = [{"path": "a", key: value} for key in ("path", "host", "project_path", "typo") for value in plain]
    records += [{"harness": harness, "program": value} for harness in ("codex", "dsh") for value in plain]
    values = [*plain, {}, *([value] for value in (*plain, *records))]
    tables = attrs.asdict(settings.Settings()) | {"typo": {}}
    files = [{name: {key: value}} for name, table in tables.items() for key in (*table, "typo") for value in values]
    taken = [(data, quick) for data in files if (quick := if_flawless(data, settings.Settings))]
    assert len(taken) > 100
    for data, quick in taken:
        assert repr(quick) == repr(structure(data, settings.Settings, code="bad-config", what=str(data)))


@pytest.mark.parametrize("header", ["review]", "review", "review:", "(review)  # off for now"])
def test_a_header_that_lost_its_bracket_does_not_switch_off_the_table_above(tmp_path, header):
    (tmp_path / "config.toml").write_text(f"[rules]\nthreshold = 4\n{header}\nenabled = false\n")
    with lorelog.open(tmp_path) as store:
        store.rules.add("bash", {"command": "rm -rf"}, mode="deny")
        assert store.session("s1").before_tool("bash", {"command": "rm -rf build"})
        assert not store.session("s1").end_turn([lorelog.Message("user", "No, always use tabs")])
