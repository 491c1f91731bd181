"""Nothing that an erasure makes slow keeps the memory from a session."""

import json
import subprocess
import sys
import time

import msgspec

from hooked_clients import ClaudeCode, context
from lorelog.erasure.plan import Job
from traces import traces


def test_the_memory_is_given_even_if_recording_outlasts_the_hook(store, tmp_path):
    store.memory.add("Builds use pnpm.")
    script = (
        "import time; from lorelog.adapters import hook; from lorelog.adapters.hook import turns\n"
        "turns.record = lambda _: time.sleep(60); hook.PATIENCE = 2; hook.main()"
    )
    payload = ClaudeCode(store.home, tmp_path).payload("SessionStart", source="resume")
    command = [sys.executable, "-c", script, "claude-code", "--store", store.home]
    done = subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True, check=True)
    assert "Builds use pnpm." in context(json.loads(done.stdout))


def test_the_hook_has_an_erasure_finished_that_was_cut_off(store, tmp_path):
    store.memory.add("The key is zebracanary7731.")
    (note := store.home / "erasing").write_bytes(msgspec.json.encode(Job(["zebracanary7731"])))
    ClaudeCode(store.home, tmp_path).start()
    deadline = time.monotonic() + 60
    while note.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert traces("zebracanary7731", store.home) == []
