import httpx
import pytest

import busy_week
from panels import chromium, firefox, serving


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


@pytest.fixture(scope="module")
def browser(request):
    with {"chromium": chromium, "firefox": firefox}[getattr(request, "param", "chromium")]() as browser:
        yield browser


@pytest.fixture
def tab(browser, panel):
    """A page of the panel, on a store that is empty so far."""
    from playwright.sync_api import expect

    faults = []
    with browser.new_context(base_url=panel.link) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(panel.link) or faults.append(request.url))
        context.set_default_timeout(15_000)
        expect.set_options(timeout=15_000)
        yield page
    assert faults == []


@pytest.fixture
def page(week, tab):
    return tab
