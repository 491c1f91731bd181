"""In each real harness, nothing is kept of a project or a session that is left out."""

import pytest

from dsh_model import Model
from harnesses import HARNESSES, Codex, Dsh, Hermes
from lorelog.fail_open import recorded_failures
from lorelog.store import writer_of
from lorelog.transcripts import bookmarks

pytestmark = pytest.mark.sandboxed


def set_variable(harness, name):
    if isinstance(harness, Dsh):
        usual = harness.dsh._env()
        harness.dsh._env = lambda: usual | {name: "1"}
    else:
        (harness.home if isinstance(harness, Hermes) else harness.client).env[name] = "1"


@pytest.mark.parametrize("how", ["project", "variable"])
@pytest.mark.parametrize("kind", HARNESSES, ids=lambda kind: kind.NAME)
def test_the_agent_has_its_memory_and_leaves_nothing(kind, how, store, cli, tmp_path):
    with Model() as model:
        harness = kind(model, store, tmp_path)
        store.memory.add("The user prefers tabs.")
        if how == "project":
            cli("project", "ignore", harness.cwd)
        else:
            set_variable(harness, "LORELOG_IGNORE")
        save = harness.tool("memory", action="add", target="memory", content="The client is zanzibar.")
        # On a busy machine, Codex takes its first steps before the MCP server is up.
        waiting = [harness.shell("sleep 9")] * 2 if kind is Codex else []
        requests = harness.session("No, the client is zanzibar.", *waiting, harness.shell("cat zanzibar.txt"), save)
    assert "prefers tabs" in requests[0] and "nothing was saved" in requests[-1]
    bookmarks.clear(writer_of(store).transcripts)  # or the import would not read what the harness has passed over
    host = harness.home.path if kind is Hermes else harness.dsh.home if kind is Dsh else harness.client.home
    assert "sessions that are ignored" in cli("import", harness.NAME, host)
    assert recorded_failures(store.home) == []
    store.close()
    assert [path for path in store.home.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()] == []
