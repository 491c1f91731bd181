import pytest

from lorelog.fail_open import FAILURES_FILE


@pytest.fixture(autouse=True)
def nothing_failed_open(store):
    """A session swallows failures, which would let a test that expects silence pass."""
    yield
    failures = store.home / FAILURES_FILE
    assert not failures.exists(), failures.read_text()


@pytest.fixture
def session(store):
    return store.session("s1")
