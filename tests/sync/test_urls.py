import socket
import sys
import traceback

import pytest

from refusals import refused


@pytest.fixture
def closed_port():
    """Held but not listening, so nothing else can answer on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(
    ("code", "url"),
    [
        ("hub", "postgresql://me:sesame@{}/db"),
        ("hub", "postgres://me@{}/db?password=sesame"),
        ("bad-argument", "postgresql://me:open@sesame@{}/db"),
        ("bad-argument", "postgresql://me:open/sesame@{}/db"),
        ("bad-argument", "postgresql://me:sesame%zz@{}/db"),
        ("bad-argument", "postgresql://me:sesame@{}/db?nonsense=1"),
        ("bad-argument", "mysql://me:sesame@{}/db"),
    ],
)
def test_a_failure_names_its_cause_but_never_the_password(store, closed_port, code, url):
    with refused(code) as caught:
        store.sync(url.format(f"127.0.0.1:{closed_port}"))
    assert "sesame" not in "".join(traceback.format_exception(caught.value)) + caught.value.hint
    assert ("refused" in caught.value.message) == (code == "hub")
    assert not store.home.exists()


def test_a_bad_name_is_refused(store, closed_port):
    with refused("bad-argument"):
        store.sync(f"postgresql://127.0.0.1:{closed_port}/db", "my memory")


def test_a_missing_extra_names_the_install_command(cli, closed_port, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert ".[postgres]" in cli("sync", f"postgresql://127.0.0.1:{closed_port}/db", code=1)
