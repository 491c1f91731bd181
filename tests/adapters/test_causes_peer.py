"""Causes in real Hermes and real DSH, live and from their own histories. Only the model is scripted."""

from importlib import import_module

import pytest

import lorelog
from dsh_driver import Dsh
from hermes_home import HermesHome, call, long_lived
from lorelog.fail_open import recorded_failures
from lorelog.store import writer_of
from model_server import ModelServer, text_of

pytestmark = pytest.mark.peer

FAILS, WORKS = "quokka -c 'print(6 * 7)' a.txt", "perl -e 'print 6 * 7' a.txt"


@pytest.fixture
def hermes(store, tmp_path):
    with ModelServer() as server:
        home = HermesHome(tmp_path / "hermes", server, store.home)
        home.install()
        with long_lived(home) as ask:

            def turn(session, *commands):
                server.requests.clear()
                server.script += [*(call("terminal", command=command) for command in commands), "Done."]
                ask(home, "turn", session=session, text="Work it out.")
                return [text_of(request) for request in server.requests]

            yield turn, home.path


@pytest.fixture
def dsh(store, cli, tmp_path, monkeypatch, configure):
    with ModelServer() as server:
        harness = Dsh(tmp_path / "dsh", server)
        for name, value in {"DSH_HOME": harness.home, "HOME": harness.user_home, "PATH": tmp_path}.items():
            monkeypatch.setenv(name, str(value))
        configure("[review]\nenabled = false\n")
        cli("install", "dsh")
        with harness:

            def turn(session, *commands):
                server.requests.clear()
                server.script += [*(call("bash", command=each, description="Run it") for each in commands), "Done."]
                harness.run("Work it out.", session)
                return [text_of(request) for request in server.requests if request.get("tools")]

            yield turn, harness.home


@pytest.mark.parametrize("name", ["hermes", "dsh"])
def test_a_later_session_is_briefed_stopped_once_and_told_what_worked(name, request, store, tmp_path):
    turn, home = request.getfixturevalue(name)
    assert "<lorelog-causes>" not in turn("s1", FAILS, WORKS)[-1]
    [cause] = store.causes.list()
    assert (cause.missing, cause.worked) == ("quokka", WORKS)

    start, stopped, failed = turn("s2", "quokka b.txt", "quokka b.txt")
    assert f"- {cause.signature} → worked instead: {WORKS}" in start
    assert "The call needs quokka" in stopped and "has been met here before" not in stopped
    assert failed.count("The call needs quokka") == 1 and failed.count("has been met here before") == 1
    assert not recorded_failures(store.home)

    steps = [(step.arguments["command"], step.failed) for step in store.transcripts.read("s1") if step.role == "tool"]
    assert steps == [(FAILS, True), (WORKS, False)]
    with lorelog.open(tmp_path / "new") as new:
        import_module(f"lorelog.adapters.{name}.history").import_history(writer_of(new), home)
        [learned] = new.causes.learn().causes
    assert (learned.signature, learned.sessions, learned.failures, learned.worked) == (cause.signature, 2, 2, WORKS)
