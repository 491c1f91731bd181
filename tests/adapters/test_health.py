"""What `status` says of each harness."""

import pytest

from dsh_driver import Dsh
from lorelog.adapters import install as installer
from lorelog.adapters.claude_code.activity import activity
from model_server import ModelServer
from real_clients import ClaudeCode, Codex


def test_a_limit_raised_in_hermes_is_noticed_and_taken_unless_the_user_set_their_own(cli, store, scratch_home):
    (home := scratch_home / ".hermes").mkdir()

    def set_limit(old, new):
        config = home / "config.yaml"
        config.write_text(config.read_text().replace(str(old), str(new)))

    (home / "config.yaml").write_text("memory:\n  memory_char_limit: 3000\n")
    assert "No `hermes` command was found" in cli("install", "hermes")
    set_limit(3000, 8000)
    assert "is now 8000 in Hermes, but still 3000" in installer.attached(store)[0].problems[0]
    cli("install", "hermes")
    assert store.settings.memory.memory_char_limit == 8000 and not installer.attached(store)[0].problems

    settings = store.home / "config.toml"
    settings.write_text(settings.read_text().replace("8000", "5000"))
    assert not installer.attached(store)[0].problems
    set_limit(8000, 9000)
    assert "stays 5000" in cli("install", "hermes") and not installer.attached(store)[0].problems


def test_status_vouches_for_no_harness_that_it_has_not_heard_from(cli, scratch_home):
    cli("install", "hermes")
    assert "not heard from since it was installed" in (status := cli("status")) and "healthy" not in status


@pytest.mark.parametrize("line", [b"", b"[1]", b'{"timestamp": {}, "version": null}', b"\xff\x00{"])
def test_a_transcript_that_cannot_be_understood_is_passed_over(line, scratch_home):
    (folder := scratch_home / "projects/shop").mkdir(parents=True)
    (folder / "odd.jsonl").write_bytes(line)
    (folder / "good.jsonl").write_bytes(line + b'\n{"timestamp": "2026-01-01T00:00:00Z", "version": "2.0"}\n')
    assert (activity(scratch_home).starts, activity(scratch_home).version) == ([1767225600], "2.0")


@pytest.mark.sandboxed
@pytest.mark.parametrize(
    ("kind", "version", "hooks"), [(ClaudeCode, "2.1.358", "settings.json"), (Codex, "0.177.4", "hooks.json")]
)
def test_a_client_is_healthy_once_seen_and_not_after_a_session_unseen(kind, version, hooks, store, tmp_path):
    with ModelServer() as server:
        client = kind(server, store.home, tmp_path / "project")
        client.install()
        client.ask("Hello.")
        [seen] = installer.attached(store)
        assert (seen.healthy, seen.version) == (True, version)
        aside = (client.home / hooks).rename(tmp_path / hooks)
        client.ask("Hello again.")
        aside.rename(client.home / hooks)
        [problem] = installer.attached(store)[0].problems
        assert "has had 1 session that lorelog did not see" in problem


@pytest.mark.peer
def test_dsh_is_healthy_once_seen_and_not_after_a_session_unseen(cli, store, tmp_path, tmp_path_factory):
    with ModelServer() as server:
        dsh = Dsh(tmp_path / "dsh", server, user_home=tmp_path_factory.getbasetemp() / "dsh-user")
        cli("install", "dsh", "--home", dsh.home)
        assert not installer.attached(store)[0].heard
        with dsh:
            dsh.run("Hello.", "first")
        assert "DeepSeek Harness 0.2.1-rc.2" in (status := cli("status")) and "healthy, last heard from just" in status
        dsh.patches.append({"id": "lorelog", "disabled": True})
        with dsh:
            dsh.run("Hello again.", "second")
    [problem] = installer.attached(store)[0].problems
    assert "has had 1 session that lorelog did not see" in problem and f"--home {dsh.home}" in problem


def test_a_memory_that_a_clients_first_request_cannot_hold_is_pointed_out(cli, store, configure, monkeypatch):
    monkeypatch.setattr("lorelog.adapters.shared.hooked.Hook.handshake", lambda self: None)
    configure("[memory]\nmemory_char_limit = 20000")
    cli("install", "codex")
    store.memory.add("记" * 12_000)
    assert installer.attached(store)[0].problems == []
    store.memory.add("用" * 2000)
    assert "come only with later prompts" in installer.attached(store)[0].problems[0]
