"""The real Claude Code and Codex, with only the model scripted."""

import os
import socket
import subprocess

import pytest

from model_server import ModelServer, text_of
from real_clients import ClaudeCode, Codex

sandboxed = pytest.mark.sandboxed


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture(params=[ClaudeCode, Codex], ids=["claude-code", "codex"])
def client(request, server, store, tmp_path):
    return request.param(server, store.home, tmp_path / "project")


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_no_test_can_run_a_client_by_its_name(name):
    done = subprocess.run([name], capture_output=True, text=True)
    assert done.returncode == 127 and "A test ran" in done.stderr


@sandboxed
def test_the_sandbox_has_only_loopback_and_none_of_this_machines_processes():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    assert os.getppid() == 1


@sandboxed
def test_a_session_is_given_memory_and_is_recorded(client, server, store):
    store.memory.add("The lighthouse builds with pnpm.")
    client.install()
    server.script += [client.shell("cat tide-chart.txt"), "There is no chart."]
    assert "There is no chart." in client.ask("Read the tide chart.")
    assert "The lighthouse builds with pnpm." in text_of(server.requests[0])
    [session] = store.transcripts.sessions()
    user, step, assistant = store.transcripts.read(session.id)
    assert (user.text, step.failed, assistant.text) == ("Read the tide chart.", True, "There is no chart.")
    assert not (store.home / "failures.log").exists()
