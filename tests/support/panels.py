"""A running panel, a browser to look at it, and the address of each of its views."""

import shutil
import tempfile
import threading
from contextlib import contextmanager
from urllib.parse import quote

from lorelog.panel.server import Panel

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def serving(store):
    with Panel(store) as panel:
        thread = threading.Thread(target=panel.serve)
        thread.start()
        try:
            yield panel
        finally:
            panel.stop()
            thread.join()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium")
    assert path, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-gpu"])


@contextmanager
def firefox():
    """The system's own, over WebDriver BiDi."""
    from playwright.sync_api import sync_playwright

    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "These tests need firefox-esr on PATH."
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        options = {"env": {"HOME": home}, "firefox_user_prefs": {"network.dns.disabled": True}}
        with playwright.firefox.launch(channel="moz-firefox", executable_path=path, **options) as browser:
            yield browser


LISTS = ["", "memory", "timeline", "past", "skills", "lessons", "lessons?noun=recipe", "rules", "search", "settings"]
LISTS += ["notes", "causes", "rule", "report"]


def settled(client, path):
    """The page, once nothing is being counted for it."""
    while "aria-busy" in (text := client.get(path).text):
        pass
    return text


def details(store):
    """The views of each thing that the store holds."""
    for change in store.log():
        yield from (f"change?id={change.id}&spread=1", f"undo?change={change.id}", f"past?at={change.id}")
        yield from (f"history?id={step.item.id}" for step in change.steps)
    yield from (f"skill?name={skill.name}" for skill in store.skills.list())
    for session in (quote(each.id) for each in store.transcripts.sessions()):
        yield from (f"session?id={session}", f"timeline?session={session}", f"undo?session={session}")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def card(page, text):
    return page.locator("article, .summary", has_text=text).first


def told(page, text):
    from playwright.sync_api import expect

    expect(page.locator("#toast")).to_contain_text(text)
