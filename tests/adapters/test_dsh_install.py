"""`lorelog install dsh` on a home's files. DSH itself is run in test_dsh_peer.py."""

import json
import sys

import attrs
import pytest

from lorelog.adapters.dsh import PLUGIN
from lorelog.adapters.dsh import install as dsh
from lorelog.adapters.install import attached
from lorelog.adapters.shared import yaml_list
from lorelog.cli import main

TEMPLATE = "# Your patch layer for this dsh profile.\n[]\n"
SANDBOX = "- id: sandbox-policy  # mine\n  config:\n    mode: !!js process.env.MODE ?? 'read-only'\n"
PATCHES = {
    "template": TEMPLATE,
    "remark": "[]  # nothing yet",
    "block": f"# 设置 🙂\n\n{SANDBOX}\n# the end",
    "indented": "  - id: a\n    disabled: true\n",
    "document": f"---\n{SANDBOX}...\n",
    "literal": "- id: a\n  config:\n    text: |\n      - one\n      # two\n",
    "json": '[\n  {"id": "a", "disabled": true}\n]\n',
    "comma": "[{id: a},]",
    "aliases": "- &a {id: a, config: &c {x: [1]}}\n- {id: b, config: *c}\n- *a\n",
    "windows": "\ufeff" + SANDBOX.replace("\n", "\r\n"),
}
REAL = dsh.HARNESS


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Without the handshake, which takes a process, and with no `dsh` command in reach."""
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh"))
    monkeypatch.setattr(dsh, "_program", lambda _: None)
    monkeypatch.setattr(dsh, "HARNESS", attrs.evolve(REAL, handshake=lambda _: None))
    return tmp_path / "dsh"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def entries(path):
    return yaml_list.entries(path.read_text("utf-8-sig"), path)


def with_old_plugins(home, profile="web"):
    bundles = ["@deepseek-ai/dsh-base", "dsh-self-evolution-loop", "dsh-error-improvement"]
    write(home / "profiles" / profile / "package.json", json.dumps({"dsh": {"profile": {"bundles": bundles}}}))
    return write(home / "profiles" / profile / "cordis.patch.yml", TEMPLATE)


def test_a_new_home_gets_one_row_and_the_child_answers(home, store, cli, monkeypatch):
    monkeypatch.setattr(dsh, "HARNESS", REAL)
    said = cli("install", "dsh")
    assert "the handshake passed" in said and "No `dsh` command" in said and "model is still needed" not in said
    [[row]] = [entry["insert"] for entry in entries(home / "cordis.patch.yml")]
    assert (row["name"], row["config"]["command"][0]) == (str(PLUGIN), sys.executable) and PLUGIN.is_file()
    store.skills.learn("ship-docs", "Publish the site", "Run make docs.")
    cli("uninstall", "dsh")
    assert [path.name for path in home.rglob("*") if path.is_file() and path.suffix != ".bak"] == ["SKILL.md"]


def test_a_dsh_that_does_not_load_the_plugin_fails_the_handshake(cli, monkeypatch):
    monkeypatch.setattr(dsh, "HARNESS", REAL)
    monkeypatch.setattr(dsh, "_program", lambda _: "true")
    assert "did not load the plugin" in cli("install", "dsh", code=1)


@pytest.mark.parametrize("text", PATCHES.values(), ids=PATCHES)
def test_every_other_entry_stays_and_comes_back_without_a_backup(home, store, cli, text):
    path = write(home / "profiles/desktop/cordis.patch.yml", text)
    before = entries(path)
    cli("install", "dsh", "--profile", "desktop")
    assert entries(path)[:-1] == before and entries(path)[-1]["insert"][0]["id"] == "lorelog"
    assert "No file needs to change" in cli("install", "dsh", "--profile", "desktop")
    assert [attachment.problems for attachment in attached(store)] == [[]]
    for backup in path.parent.glob("*.bak"):
        backup.unlink()
    cli("uninstall", "dsh")
    assert entries(path) == before and sorted(path.read_bytes().split()) == sorted(text.encode().split())


def test_the_row_is_still_known_after_dsh_has_rewritten_the_file(home, store, cli):
    cli("install", "dsh", "--profile", "web")
    path = home / "profiles/web/cordis.patch.yml"
    [row] = entries(path)[0]["insert"]
    words = "".join(f"\n          - {word}" for word in row["config"]["command"])
    write(path, f"- insert:\n    - id: lorelog\n      name: {row['name']}\n      config:\n        command:{words}\n")
    write(path, f"{path.read_text()}# later\n{SANDBOX}")
    assert attached(store)[0].problems == []
    cli("uninstall", "dsh")
    assert path.read_text() == f"# later\n{SANDBOX}"


@pytest.mark.parametrize("options", [(), ("--profile", "web")])
def test_the_old_plugins_are_adopted_and_switched_off_until_it_is_uninstalled(home, store, cli, options):
    path, other = with_old_plugins(home), write(home / "profiles/sdk/cordis.patch.yml", TEMPLATE)
    memory = write(home / "self-evolution/MEMORY.md", "Build with make all.\n§\nStaging uses port 5433.\n")
    write(home / "skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ship it\n---\nRun make.\n")
    said = {"type": "user/message", "seq": 0, "data": {"source": {"kind": "user"}, "content": "Fly the zeppelin."}}
    write(home / "sessions/x/old/session.v4.jsonl", f'{{"type": "session", "id": "old"}}\n{json.dumps(said)}\n')
    cli("install", "dsh", *options)
    assert [e["id"] for e in entries(path) if e.get("disabled")] == ["error-improvement", "self-evolution"]
    assert other.read_text() == TEMPLATE and attached(store)[0].problems == []
    assert store.skills.get("deploy") and store.transcripts.search("zeppelin")[0].session == "old"
    store.memory.remove("Staging")
    cli("install", "dsh", *options)
    cli("uninstall", "dsh")
    assert path.read_text() == TEMPLATE and memory.read_text().strip() == "Build with make all."


def test_status_notices_an_old_plugin_that_came_later_and_a_row_switched_off(home, store, cli):
    cli("install", "dsh")
    with_old_plugins(home)
    assert "out of date" in attached(store)[0].problems[0]
    cli("install", "dsh")
    write(path := home / "cordis.patch.yml", path.read_text() + "- id: lorelog\n  disabled: true\n")
    assert "switched off" in attached(store)[0].problems[0]


@pytest.mark.parametrize(("first", "second"), [((), ("--profile", "web")), (("--profile", "web"), ())])
def test_no_profile_loads_it_twice(home, store, cli, first, second):
    with_old_plugins(home)
    cli("install", "dsh", *first)
    assert "already in" in cli("install", "dsh", *second, code=1)
    cli("uninstall", "dsh", "--home", home, *second)
    assert attached(store)[0].problems == []


def test_another_stores_row_is_not_uninstalled(home, store, cli, tmp_path):
    with_old_plugins(home)
    cli("install", "dsh")
    assert main(["--store", str(tmp_path / "other"), "uninstall", "dsh"]) == 0
    assert attached(store)[0].problems == []


def test_a_removed_profile_can_still_be_uninstalled(home, store, cli):
    write(home / "profiles/mine/cordis.patch.yml", TEMPLATE)
    cli("install", "dsh", "--profile", "mine")
    (home / "profiles/mine").rename(home / "gone")
    assert attached(store)[0].problems
    cli("uninstall", "dsh")
    assert attached(store) == []


@pytest.mark.parametrize("profile", ["wbe", "../web", "node_modules"])
def test_an_unknown_profile_is_refused(home, cli, profile):
    (home / "profiles/node_modules").mkdir(parents=True)
    assert "Use one of" in cli("install", "dsh", "--profile", profile, code=1)


@pytest.mark.parametrize("text", ["id: a", "- a", "- {key: sk-secret", "[]\n---\n[]", "- " * 2000])
def test_a_patch_that_dsh_could_not_read_is_left_alone(home, cli, text):
    path = write(home / "cordis.patch.yml", text)
    said = cli("install", "dsh", code=1)
    assert "cordis.patch.yml" in said and "sk-secret" not in said and path.read_text() == text
