"""Attaching to Hermes and leaving it, through the real `lorelog` and `hermes` commands."""

import pytest

from hermes_home import HermesHome, call, results
from model_server import ModelServer, text_of

pytestmark = pytest.mark.peer

NOTE = "The lighthouse project builds with pnpm."


def test_hermes_learns_is_guarded_and_keeps_its_memory_after_uninstalling(store, tmp_path):
    with ModelServer() as server:
        home = HermesHome(tmp_path / "hermes", server, store.home)
        config = (home.path / "config.yaml").read_bytes()
        assert "handshake passed" in home.install()
        assert "Turns in Hermes are reviewed" in home.lorelog("status")

        failing = call("terminal", command="echo ran >> runs; cat missing-chart.txt")
        server.script += [call("memory", action="add", target="memory", content=NOTE), *[failing] * 4, "Noted."]
        assert "Noted." in home.ask("Remember how the lighthouse builds, then read the tide chart.")
        assert [(entry.text, entry.actor) for entry in store.memory.entries("memory")] == [(NOTE, "agent")]
        assert (tmp_path / "runs").read_text() == "ran\n" * 3
        stopped = results(server.requests[-1])[-1]
        assert "Stopped by lorelog rule" in stopped and "No such file or directory" in stopped

        assert not store.reviews.due() and not (store.home / "failures.log").exists()

        home.lorelog("uninstall", "hermes")
        assert (home.path / "config.yaml").read_bytes() == config
        server.script += [call("memory", action="add", target="memory", content="Hermes is on its own."), "Noted."]
        home.ask("Remember this too.")
        assert NOTE in text_of(server.requests[-1])
        assert (home.path / "memories/MEMORY.md").read_text() == f"{NOTE}\n§\nHermes is on its own."
        assert [entry.text for entry in store.memory.entries("memory")] == [NOTE]
        assert store.verify().ok
