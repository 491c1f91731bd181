"""Notes in the real Hermes and the real DSH. Only the model is scripted."""

import json

import pytest

from dsh_driver import Dsh, wait_for
from hermes_home import HermesHome, call, long_lived, results
from lorelog.fail_open import recorded_failures
from model_server import ModelServer, text_of
from turns import replace, reply, review, work

pytestmark = pytest.mark.peer

POETRY, UV = "Dependencies are managed with poetry.", "Dependencies are managed with uv."
FACT, ASK = "The staging database listens on port 5433.", "Which port does the staging database use?"
PINNED = "Never touch the billing tables."


@pytest.fixture
def full(store):
    store.memory.add(POETRY)
    store.memory.add("word " * 430)
    store.notes.add(PINNED, pinned=True)
    yield store
    assert len(store.memory.entries()) == 2 and not recorded_failures(store.home)


def test_hermes_keeps_a_fact_when_memory_is_full(full, tmp_path):
    review(full, reply(replace("poetry", UV)), turn=work("We moved from poetry to uv."), session="earlier")
    (tmp_path / ".git").mkdir()
    with ModelServer() as server:
        home = HermesHome(tmp_path / "hermes", server, full.home)
        home.install()
        with long_lived(home) as hermes:

            def turn(session, text, *script):
                server.script += script
                hermes(home, "turn", session=session, text=text)
                return server.requests[-1]

            saving = turn("first", "Remember this.", call("memory", action="add", target="memory", content=FACT), "Ok.")
            assert "kept as note" in results(saving)[0]
            assert saving["messages"][0] == server.requests[-2]["messages"][0]
            assert PINNED in json.dumps(saving["messages"][0]) and f"awaiting approval: {UV}" in text_of(saving)
            (tool,) = [tool["function"] for tool in saving["tools"] if tool["function"]["name"] == "memory"]
            assert "project" in tool["parameters"]["properties"]["target"]["enum"]
            assert "is rejected" not in tool["description"]
            assert FACT not in text_of(turn("second", "Write a haiku about autumn."))
            assert FACT in text_of(turn("third", ASK))

            add = call("memory", action="add", target="project", content="Invoices are numbered by year.")
            found = turn(
                "fourth", "Go on.", add, call("memory", action="search", target="project", query="invoice"), "Ok."
            )
            assert "numbered by year" in results(found)[-1] and full.notes.get("Invoices").project

            hermes(home, "turn", session="child", text=ASK, options={"platform": "subagent", "skip_memory": True})
            assert all(text in text_of(server.requests[-1]) for text in (POETRY, PINNED, FACT))


def test_dsh_keeps_a_fact_when_memory_is_full(full, cli, configure, tmp_path, tmp_path_factory, monkeypatch):
    configure("[review]\nenabled = false\n")
    with ModelServer() as server:
        dsh = Dsh(tmp_path / "dsh", server, user_home=tmp_path_factory.getbasetemp() / "dsh-user")
        monkeypatch.setenv("DSH_HOME", str(dsh.home))
        monkeypatch.setenv("HOME", str(dsh.user_home))
        monkeypatch.setenv("PATH", str(tmp_path))
        cli("install", "dsh")
        with dsh:

            def turn(session, text, *script):
                start = len(server.requests)
                server.script += script
                dsh.run(text, session)
                return [text_of(request) for request in server.requests[start:]]

            saving = turn("first", "Remember this.", call("memory", action="add", target="memory", content=FACT))
            assert "kept as note" in saving[-1] and PINNED in saving[0]
            assert FACT not in turn("second", "Write a haiku about autumn.")[-1]
            assert FACT in turn("third", ASK)[-1]

            start = len(server.requests)
            turn("fourth", "Delegate it.", call("subagent", description="Look", prompt=ASK))
            child = wait_for(lambda: [t for t in map(text_of, server.requests[start:]) if "Delegate it." not in t])[0]
            assert all(text in child for text in (POETRY, PINNED, FACT))
