"""The real Hermes on one side of a store, and the panel in real Chromium on the other."""

import pytest
from playwright.sync_api import expect

from dsh_model import Model
from harnesses import Hermes
from panels import button, card, told
from turns import texts

pytestmark = pytest.mark.peer

REQUEST, LEARNED = "Always give me the tides in metres.", "Wants the tides in metres."
REASON = "The winch is out of service."


@pytest.fixture
def week(store):
    return store


def test_its_review_is_traced_and_undone_and_a_new_rule_stops_its_call(page, store, tmp_path):
    with Model() as model:
        hermes = Hermes(model, store, tmp_path)
        hermes.reviewed_session(REQUEST, LEARNED)
        assert [entry.actor for entry in store.memory.entries("user")] == ["review"]
        assert LEARNED in hermes.session("Raise the boat.", hermes.shell("touch winch-ran"))[0]
        (hermes.cwd / "winch-ran").unlink()

        page.goto("./")
        card(page, LEARNED).locator("a.conversation").click()
        expect(page.locator(".said.user").first).to_contain_text(REQUEST)
        page.locator("#learned").get_by_role("link", name=LEARNED).click()
        page.get_by_role("link", name="Show the conversations that saw it").click()
        expect(page.locator("#spread")).to_contain_text("Raise the boat.")
        page.get_by_role("link", name="Undo…").first.click()
        page.locator("form.closing button").click()
        told(page, "Undone")
        assert texts(store, "user") == []

        page.goto("./rule")
        page.get_by_label("Command").fill("touch winch-ran")
        page.keyboard.press("Enter")
        expect(page.locator("#trial h2")).to_have_text("It would have stopped 1 call")
        page.get_by_label("Mode").select_option(label="Deny")
        page.get_by_label("Reason").fill(REASON)
        button(page, "Add the rule").click()
        told(page, "Added")

        first, *_, last = hermes.session("Raise it again.", hermes.shell("date && touch -m winch-ran"))
        assert LEARNED not in first and REASON in last and not (hermes.cwd / "winch-ran").exists()
        expect(card(page, "touch winch-ran")).to_contain_text("Stopped 1 call")
        page.goto("./search")
        page.get_by_role("link", name="Raise it again.").click()
        expect(page.locator(".said, .given.stop")).to_contain_text(["Raise it again.", "lorelog denied", "touch -m"])
