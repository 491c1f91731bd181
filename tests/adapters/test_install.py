"""`lorelog install` and `uninstall`, for Claude Code and Codex."""

import json
import stat
import sys
import tomllib
from pathlib import Path

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lorelog
from lorelog.adapters import install as installer
from lorelog.adapters.claude_code import install as claude_code
from lorelog.adapters.codex import install as codex
from lorelog.adapters.shared import json_text
from lorelog.cli import main

HOOKS = '"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint.sh"}]}]}'
FILES = {
    "claude-code": {
        ".claude/settings.json": f"""{{
    "permissions": {{ "allow": ["Bash(ls:*)"],   "deny": ["Read(.env)"] }},
    {HOOKS},
    "sandbox": {{"enabled": true}}, "language": "中文"
}}
""",
        ".claude.json": '{"numStartups": 1.0, "mcpServers": {"docs": {"command": "docs"}}, "projects": {"/a": {}}}',
    },
    "codex": {
        ".codex/hooks.json": f"{{{HOOKS}}}\n",
        ".codex/config.toml": """# 我的设置
approval_policy = "untrusted"  # ask
sandbox_mode = 'read-only'

[mcp_servers.docs]
command = "docs"

# About the sandbox
[sandbox_workspace_write]
network_access = false
""",
    },
}
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "padded": lambda text: f"\n\n{text.strip()}  ".encode(),
}
both = pytest.mark.parametrize("harness", FILES)


@pytest.fixture
def no_handshake(monkeypatch):
    """Starting the MCP server takes a second, and most of these tests are about files."""
    for module in (claude_code, codex):
        monkeypatch.setattr(module, "HARNESS", attrs.evolve(module.HARNESS, handshake=lambda place: None))


quick = pytest.mark.usefixtures("no_handshake")


def write(home, files, save=str.encode):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(save(text))
    return contents(home)


def contents(home, backups=False):
    files = [path for path in home.rglob("*") if path.is_file() and (path.suffix == ".bak") == backups]
    return {str(path.relative_to(home)): path.read_bytes() for path in files}


def load(home, name):
    return (tomllib if name.endswith(".toml") else json).loads((home / name).read_text("utf-8-sig"))


def without_lorelog(value):
    if isinstance(value, list):
        return [part for part in value if "lorelog" not in str(part)]
    if isinstance(value, dict):
        ours = ("lorelog", "mcp_optional_startup_grace_ms")
        parts = {key: without_lorelog(part) for key, part in value.items() if key not in ours}
        return {key: part for key, part in parts.items() if part != []}
    return value


@both
def test_a_dry_run_shows_the_changes_and_makes_none(harness, cli, store, scratch_home):
    before = write(scratch_home, FILES[harness])
    shown = cli("install", harness, "--dry-run")
    assert all(f"change {scratch_home / name}" in shown for name in before) and "lorelog-hook" in shown
    assert f"share {scratch_home}" in shown
    assert contents(scratch_home) == before and not store.home.exists()


@quick
@both
@pytest.mark.parametrize("saved", SAVED_AS)
def test_install_keeps_the_rest_backs_up_repeats_and_comes_out_cleanly(harness, saved, cli, store, scratch_home):
    before = write(scratch_home, FILES[harness], SAVED_AS[saved])
    settings = {name: load(scratch_home, name) for name in before}
    assert "A review model is still needed" in cli("install", harness)
    after = contents(scratch_home)
    for name in before:
        assert b"lorelog" in after[name] and without_lorelog(load(scratch_home, name)) == settings[name]
        assert all(
            line.strip() in after[name]
            for line in before[name].splitlines()
            if b'"hooks"' not in line and b'"mcpServers"' not in line
        )
        assert (
            saved != "windows" or b"\r\n" not in before[name] or after[name].count(b"\n") == after[name].count(b"\r\n")
        )
    assert sorted(contents(scratch_home, backups=True).values()) == sorted(before.values())
    assert "No file needs to change." in cli("install", harness)
    assert (contents(scratch_home), len(contents(scratch_home, backups=True))) == (after, 2)
    assert [one.problems for one in installer.attached(store)] == [[]]
    cli("uninstall", harness)
    assert contents(scratch_home) == before and not store.settings.skills.roots
    assert "Nothing yet" in cli("status") and "No file needs to change." in cli("uninstall", harness)


@quick
@both
def test_uninstall_keeps_what_was_changed_since(harness, cli, scratch_home):
    write(scratch_home, FILES[harness])
    cli("install", harness)
    for name in FILES[harness]:
        text = (scratch_home / name).read_text()
        later = text + "\n# Mine\n[tui]\nbell = true\n" if name.endswith(".toml") else '{"theme": "dark",' + text[1:]
        write(scratch_home, {name: later})
    expected = {name: without_lorelog(load(scratch_home, name)) for name in FILES[harness]}
    cli("uninstall", harness)
    assert {name: load(scratch_home, name) for name in expected} == expected
    if harness == "codex":
        text = (scratch_home / ".codex/config.toml").read_text()
        assert "# About the sandbox\n[sandbox_workspace_write]" in text and "# Mine\n[tui]" in text


@quick
@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        'mcp_servers = { docs = { command = "docs" } }\n',
        'mcp_servers.docs.command = "docs"\n[tui]\n',
        '[mcp_servers]\ndocs = { command = "docs" }\n',
        '[mcp_servers.a]\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"\n',
        '[mcp_servers.lorelog]\ncommand = "old"\n[tui]\nx = 1\n[mcp_servers.lorelog.env]\nA = "1"\n',
        '[mcp_servers."lorelog"]\ncommand = "old" # mine\nstartup_timeout_sec = 30\n',
    ],
)
def test_codex_servers_however_they_are_written(text, cli, scratch_home):
    write(scratch_home, {".codex/config.toml": text})
    cli("install", "codex")
    settings = load(scratch_home, ".codex/config.toml")
    ours, old = settings["mcp_servers"]["lorelog"], tomllib.loads(text).get("mcp_servers", {}).get("lorelog", {})
    assert "mcp" in ours["args"]
    assert ours == old | {"command": ours["command"], "args": ours["args"], "omit_tools_from": ["deferred"]}
    for backup in scratch_home.rglob("*.bak"):
        backup.unlink()
    cli("uninstall", "codex")
    path = scratch_home / ".codex/config.toml"
    left = tomllib.loads(path.read_text() if path.exists() else "")
    assert {"mcp_servers": {}} | left == without_lorelog(settings)


values = st.recursive(st.none() | st.integers() | st.text('"{}\\,:é '), lambda v: st.dictionaries(st.text('a"}'), v))


@given(st.dictionaries(st.sampled_from(["a", "hooks", 'b"']), st.dictionaries(st.just("k"), values, min_size=1)),
       st.dictionaries(st.just("n"), values), st.sampled_from([None, 0, 4, "\t"]))  # fmt: skip
def test_editing_json_changes_only_the_one_member(document, new, indent):
    text = json_text.edited(json.dumps(document, indent=indent), Path("a.json"), "hooks", lambda _: new)
    assert json.loads(text or "{}") == {key: value for key, value in (document | {"hooks": new}).items() if value}


@pytest.mark.parametrize(
    ("harness", "name", "data", "cause"),
    [
        ("claude-code", ".claude/settings.json", b'{"a": 1, // mine\n}', "line 1"),
        ("claude-code", ".claude/settings.json", b'{"hooks": {"Stop": "x"}}', "hooks.Stop"),
        ("claude-code", ".claude.json", b"[]", "not a JSON object"),
        ("claude-code", ".claude.json", "{}".encode("utf-16"), "UTF-8"),
        ("codex", ".codex/config.toml", b"a = ", "not valid TOML"),
        ("codex", ".codex/config.toml", b"mcp_servers = 1", "not a table"),
    ],
)
def test_a_file_that_cannot_be_edited_stops_everything(harness, name, data, cause, cli, store, scratch_home):
    before = write(scratch_home, {name: data}, bytes)
    said = cli("install", harness, code=1)
    assert name in said and cause in said and contents(scratch_home) == before and not store.home.exists()


@quick
def test_a_file_that_changed_after_the_preview_is_not_overwritten(store, scratch_home):
    plan = installer.plan_install(store, "claude-code")
    newer = write(scratch_home, {".claude.json": '{"numStartups": 2}'})
    with pytest.raises(lorelog.Error, match="changed just now"):
        installer.install(store, plan)
    assert contents(scratch_home) == newer and installer.attached(store) == []


@quick
def test_a_link_stays_a_link_and_backups_are_private(cli, scratch_home, tmp_path):
    (target := tmp_path / "dotfiles.json").write_text("{}")
    target.chmod(0o644)
    (scratch_home / ".claude").mkdir()
    (link := scratch_home / ".claude/settings.json").symlink_to(target)
    cli("install", "claude-code")
    assert link.is_symlink() and "lorelog-hook" in target.read_text()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (target, *scratch_home.rglob("*.bak"))] == [0o644, 0o600]


def test_the_preview_shows_no_other_servers_keys(cli, scratch_home):
    servers = {"db": {"command": "db", "args": ["--pin", "opensesame"]}}
    write(scratch_home, {".claude.json": json.dumps({"userID": "private-id", "mcpServers": servers})})
    shown = cli("install", "claude-code", "--dry-run")
    assert "--no-memory" in shown and "opensesame" not in shown and "private-id" not in shown


@quick
@pytest.mark.parametrize(("harness", "root"), [("claude-code", ".claude/skills"), ("codex", ".agents/skills")])
def test_skills_are_adopted_written_and_left_working(harness, root, cli, store, scratch_home):
    mine = "---\nname: mine\ndescription: By hand\n---\nDo it.\n"
    write(scratch_home, {f"{root}/mine/SKILL.md": mine})
    store.skills.learn("ship-docs", "Publish the site", "Run make docs.")
    assert "Adopted 1 skill" in cli("install", harness) and store.skills.get("mine").actor == "import"
    cli("uninstall", harness)
    assert sorted(contents(scratch_home)) == [f"{root}/mine/SKILL.md", f"{root}/ship-docs/SKILL.md"]
    assert (scratch_home / root / "mine/SKILL.md").read_text() == mine


@quick
def test_the_harness_variables_and_home_are_honoured(cli, store, scratch_home, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "work"))
    cli("install", "claude-code")
    cli("install", "claude-code", "--home", tmp_path / "play")
    assert (
        sorted(contents(tmp_path / "work")) == sorted(contents(tmp_path / "play")) == [".claude.json", "settings.json"]
    )
    cli("uninstall", "claude-code")
    assert [one.home for one in installer.attached(store)] == [tmp_path / "play"] and not contents(scratch_home)
    assert "takes no --profile" in cli("install", "codex", "--profile", "web", code=1)


@quick
@both
def test_a_second_store_must_wait_until_the_first_is_uninstalled(harness, cli, scratch_home, tmp_path):
    cli("install", harness)
    before, second = contents(scratch_home), ["install", harness, "--store", str(tmp_path / "other")]
    assert main(second) == 1 and contents(scratch_home) == before
    cli("uninstall", harness)
    assert main(second) == 0


@quick
@both
def test_a_mistake_in_the_settings_does_not_prevent_uninstalling(harness, cli, store, scratch_home):
    cli("install", harness)
    with open(store.home / "config.toml", "a") as config:
        config.write("\n[review]\nmodle = 'x'\n")
    assert "modle" in cli("uninstall", harness)
    assert b"lorelog-hook" not in b"".join(map(Path.read_bytes, scratch_home.glob(".*/*.json")))


@quick
@pytest.mark.parametrize(
    ("harness", "name", "switch"),
    [
        ("claude-code", ".claude/settings.json", '{"disableAllHooks": true}'),
        ("codex", ".codex/config.toml", "features.hooks = false"),
    ],
)
def test_hooks_that_are_switched_off_are_reported_and_left_off(harness, name, switch, cli, store, scratch_home):
    before = write(scratch_home, {name: switch})
    assert "Remove that setting" in cli("install", harness, code=1) and contents(scratch_home) == before
    (scratch_home / name).unlink()
    cli("install", harness)
    write(scratch_home, {name: switch})
    assert "Remove that setting" in (status := cli("status")) and "healthy" not in status


@quick
def test_status_notices_a_missing_hook_and_install_mends_it(cli, scratch_home):
    cli("install", "codex")
    (scratch_home / ".codex/hooks.json").unlink()
    (attachment,) = json.loads(cli("status", "--json"))["harnesses"]
    assert "hooks.json is missing or out of date" in attachment["problems"][0] and attachment["needs_model"]
    cli("install", "codex")
    assert json.loads(cli("status", "--json"))["harnesses"][0]["problems"] == []


@quick
def test_a_damaged_store_can_be_uninstalled(cli, store, scratch_home):
    cli("install", "codex")
    (store.home / "learning.db").write_bytes(b"junk " * 1000)
    assert "damaged" in cli("uninstall", "codex") and not contents(scratch_home)


@quick
def test_a_terminal_is_asked_first(cli, scratch_home, monkeypatch):
    monkeypatch.setattr(sys, "stdin", type("Terminal", (), {"isatty": lambda _: True, "readline": lambda _: "\n"})())
    assert "Nothing was changed" in cli("install", "codex", code=1) and not contents(scratch_home)
    assert "is attached" in cli("install", "codex", "--yes")


@both
def test_without_the_mcp_extra_it_says_what_to_install(harness, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert ".[mcp]" in cli("install", harness, code=1) and "Nothing yet" in cli("status")


def test_the_handshake_passes_with_any_name_for_the_store(tmp_path, capsys):
    home = tmp_path / 'it\'s 我的 $(store); "x"'
    assert main(["install", "codex", "--store", str(home), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["ok"]


def test_a_failed_handshake_leaves_nothing_changed(cli, store, scratch_home, tmp_path, monkeypatch):
    skill = {".agents/skills/mine/SKILL.md": "---\nname: mine\ndescription: By hand\n---\nDo it.\n"}
    before, paths = write(scratch_home, FILES["claude-code"] | skill), sorted(scratch_home.rglob("*"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone/python"))
    for harness in FILES:
        assert "exited with 127" in (said := cli("install", harness, code=1)) and "Nothing was changed" in said
    assert (contents(scratch_home), sorted(scratch_home.rglob("*"))) == (before, paths) and not store.home.exists()


@quick
def test_status_notices_that_lorelogs_python_is_gone(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone/python"))
    cli("install", "claude-code")
    assert "is gone" in cli("status")
