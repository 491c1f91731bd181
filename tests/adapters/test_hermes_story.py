"""The whole loop, through the real `lorelog` and `hermes` commands."""

import json

import pytest

from hermes_home import HermesHome, call, long_lived, results
from model_server import ModelServer, text_of

pytestmark = pytest.mark.peer

NOTE, WRONG = "The lighthouse project builds with pnpm.", "The user deploys straight to production on Fridays."


def test_learn_guard_review_undo_search_and_leave(store, tmp_path):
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

        # `hermes -z` exits before its review has run, so this turn is in a process that stays.
        server.script += ["Shipped.", call("memory", action="add", target="user", content=WRONG), "Saved."]
        with long_lived(home) as hermes:
            hermes(home, "turn", session="second", text="Ship it, just this once.", review=True)
        review = next(store.log())
        assert (review.actor, review.session, review.steps[0].after.text) == ("review", "second", WRONG)

        home.ask("Hello.")
        assert WRONG in text_of(server.requests[-1]) and NOTE in text_of(server.requests[-1])

        home.lorelog("undo", review.id[:8])
        server.script += [call("session_search", query="tide chart"), "Found it."]
        home.ask("What did we look at before?")
        assert WRONG not in text_of(server.requests[-1]) and NOTE in text_of(server.requests[-1])
        found = json.loads(results(server.requests[-1])[0])["message"]
        first = store.change(store.memory.entries("memory")[0].change).session
        assert "<lorelog-recall>" in found and first in found
        assert not store.reviews.due() and not (store.home / "failures.log").exists()

        home.lorelog("uninstall", "hermes")
        assert (home.path / "config.yaml").read_bytes() == config
        server.script += [call("memory", action="add", target="memory", content="Hermes is on its own."), "Noted."]
        home.ask("Remember this too.")
        assert NOTE in text_of(server.requests[-1])
        assert (home.path / "memories/MEMORY.md").read_text() == f"{NOTE}\n§\nHermes is on its own."
        assert [entry.text for entry in store.memory.entries("memory")] == [NOTE]
        assert store.verify().ok
