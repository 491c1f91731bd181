import os
from functools import partial

import pytest
from hypothesis import HealthCheck, settings

import lorelog
import sandbox
from lorelog.cli import main

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=1000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_configure(config):
    config.addinivalue_line("markers", "sandboxed: a peer test that runs whole inside tests/support/sandbox.py")
    sandbox.forget_users_programs()  # here, so that it holds for fixtures of every scope


def pytest_itemcollected(item):
    if item.get_closest_marker("sandboxed"):
        item.add_marker("peer")
        if not sandbox.inside():
            item.setup, item.runtest = lambda: None, partial(sandbox.run_test, item)


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test can reach the real store, or the real home of any harness."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    return home


@pytest.fixture
def store(tmp_path):
    with lorelog.open(tmp_path / "store") as store:
        yield store


@pytest.fixture
def configure(store):
    """Write the store's config.toml."""

    def configure(text):
        store.home.mkdir(exist_ok=True)
        (store.home / "config.toml").write_text(text, encoding="utf-8")

    return configure


@pytest.fixture
def cli(store, capsys):
    """Run the command on `store`, check its exit code, and return what it printed."""

    def cli(*words, code=0):
        result = main(["--store", str(store.home), *map(str, words)])
        out, err = capsys.readouterr()
        assert result == code, out + err
        return out + err

    return cli
