import httpx
import pytest

import busy_week
from panels import serving


@pytest.fixture
def week(store):
    busy_week.fill(store.home)
    return store


@pytest.fixture
def panel(store):
    with serving(store) as panel:
        yield panel


@pytest.fixture
def client(panel):
    """Sends what the panel's own page would."""
    with httpx.Client(base_url=panel.link, headers={"Origin": f"http://127.0.0.1:{panel.port}"}, trust_env=False) as it:
        yield it
