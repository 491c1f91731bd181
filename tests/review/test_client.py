"""Recording the program that reviews on the user's login. The real ones run in adapters/test_real_clients.py."""

import io
import os
import sys

import pytest

from lorelog import Message


@pytest.fixture
def program(tmp_path, monkeypatch):
    """A `codex` on the PATH, which only notes that it was run."""
    (path := tmp_path / "codex").write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\necho nonsense\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("lorelog.adapters.shared.hooked.Hook.handshake", lambda self: None)
    return path


def typing(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", terminal := io.StringIO(text))
    terminal.isatty = lambda: True


def programs(store):
    return [client.program for client in store.settings.review.clients]


@pytest.mark.parametrize(("typed", "options"), [("y\n\n", []), ("y\nn\n", []), ("y\ny\n", ["--yes"])])
def test_a_client_is_not_used_unless_the_user_agrees(cli, store, program, monkeypatch, typed, options):
    typing(monkeypatch, typed)
    assert "--review-with" in cli("install", "codex", *options)
    assert programs(store) == [] and not program.with_name("ran").exists()


def test_install_asks_records_the_program_and_uninstall_forgets_it(cli, store, program, monkeypatch):
    typing(monkeypatch, "y\ny\n")
    said = cli("install", "codex")
    assert "spends your quota" in said and "still needed" not in said and programs(store) == [str(program)]
    assert "quota" not in cli("install", "codex") and "codex's own login" in cli("status")
    cli("uninstall", "codex", "--yes")
    assert programs(store) == []


def test_a_program_that_cannot_review_is_refused_before_anything_changes(cli, store, program, scratch_home):
    assert "no program 'kodex'" in cli("install", "codex", "--review-with", "kodex", code=1)
    assert "takes no --review-with" in cli("install", "dsh", "--review-with", program, code=1)
    assert not list(scratch_home.iterdir())


def test_a_program_that_fails_or_is_gone_leaves_the_turn_queued_and_says_why(cli, store, program):
    cli("install", "codex", "--review-with", program)
    store.session("s", source="codex").end_turn([Message("user", "No, use tabs.")])
    store.reviews.run()
    program.unlink()
    store.reviews.run()
    status = store.reviews.status()
    gone, nonsense = (failure.message for failure in status.failures)
    assert status.queued == 1 and "No such file" in gone and "not in the form" in nonsense
