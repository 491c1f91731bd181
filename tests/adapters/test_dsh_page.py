"""lorelog's parts of DSH's web page: the real DSH in real Chromium. Only the model is scripted.

The tests share one DSH, one store and one browser, so each has a conversation and words of its own.
"""

import json
import os
import signal
from types import SimpleNamespace
from urllib.parse import urljoin

import httpx
import pytest
from playwright.sync_api import expect

import lorelog
from dsh_driver import PATIENCE, Dsh, wait_for
from dsh_model import NOTHING, Model, children, remember, shell
from lorelog.cli import main
from model_server import Reply
from panels import chromium
from turns import add, replace, reply, review, texts, work

pytestmark = pytest.mark.peer

MARKUP = "<img src=x onerror=alert(1)> {n} {{x}}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("page")
    with Model() as model, lorelog.open(root / "store") as store:
        dsh = Dsh(root / "dsh", model, user_home=tmp_path_factory.getbasetemp() / "dsh-user")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HOME", str(dsh.user_home))
            patch.setenv("PATH", str(root))
            assert main(["--store", str(store.home), "install", "dsh", "--home", str(dsh.home)]) == 0
        store.memory.add("The card is drawn once the store holds something.")
        with dsh.page() as login, chromium() as browser:
            page = browser.new_context(viewport={"width": 1100, "height": 850}, locale="en-US").new_page()
            page.set_default_timeout(PATIENCE * 1000)
            expect.set_options(timeout=PATIENCE * 1000)
            # With only loopback up, the page would take itself to be offline.
            page.add_init_script("Object.defineProperty(navigator, 'onLine', {get: () => true})")
            faults = []
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: faults.append(dialog.message))
            page.goto(login)
            button(page, "Continue").click()
            button(page, "Add workspace").click()
            button(page, "Edit path").click()
            page.keyboard.press("Control+A")
            page.keyboard.insert_text(str(dsh.cwd))
            page.keyboard.press("Enter")
            button(page, "Open").click()
            expect(composer(page)).to_be_visible()
            yield SimpleNamespace(page=page, model=model, store=store, login=login, faults=faults)


@pytest.fixture
def page(site):
    for proposal in site.store.proposals.pending():
        site.store.proposals.reject(proposal.id)
    site.model.review = Reply(NOTHING)
    site.page.reload()
    new_session(site.page)
    # DSH does not wait for a child that was slow to start, so the test must.
    expect(card(site.page).get_by_title("lorelog · memory")).to_be_visible()
    yield site.page
    site.page.unroute_all()
    assert site.faults == []


@pytest.fixture
def store(site):
    return site.store


@pytest.fixture
def say(site, page):
    """Take a turn at the composer. Gives all that the model was last sent."""

    def say(text, *steps):
        answer = f"Answer {len(site.model.turns)}."
        site.model.script += [*steps, answer]
        composer(page).fill(text)
        button(page, "Send message").click()
        expect(page.get_by_text(answer, exact=True)).to_be_visible()
        return site.model.last

    return say


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def composer(page):
    return page.locator("[contenteditable=true][role=textbox]")


def new_session(page):
    button(page, "New session").last.click()
    expect(page.get_by_text("Into the Unknown")).to_be_visible()
    expect(composer(page)).to_be_visible()


def card(page):
    return page.locator(".lorelog-card")


def toggle(page):
    card(page).locator("[aria-expanded]").click()


def item(within, text):
    return within.locator("article, .lorelog-change", has_text=text).first


def section(page):
    button(page, "Account menu").click()
    page.get_by_role("menuitem", name="Settings").click()
    button(page, "Lessons").click()
    return page.locator(".lorelog-settings")


def undo(within):
    button(within, "Undo…").first.click()
    button(within, "Undo").click()


def propose(store, old, new):
    store.memory.add(old)
    review(store, reply(replace(old, new) | {"quote": new}), turn=work(f"No, that is wrong. {new}"), session=old)


def test_a_proposal_appears_is_approved_and_reaches_the_next_request(site, page, store, say):
    said = "No, back up the zeppelin database: run pg_dump before each migration."
    lesson = {"title": "Back up the zeppelin database", "mistake": "Migrated it blind.", "keywords": "zeppelin"}
    lesson |= {"prevention": "Run pg_dump before each migration.", "quote": said}
    say("Migrate the database.")
    site.model.review = Reply(reply(lesson=lesson))
    say(said, shell("echo one; exit 1"), shell("echo two"))
    expect(card(page)).to_contain_text("1 proposal waits for you")
    site.model.review = Reply(NOTHING)
    assert lesson["prevention"] not in say("Now look at the zeppelin database.")
    toggle(page)
    proposal = item(card(page), "Draft lesson")
    expect(proposal.locator("ins")).to_contain_text([lesson["title"], lesson["mistake"], lesson["prevention"]])
    expect(proposal.locator("blockquote")).to_have_text(f"{said}Your words")
    button(proposal, "Approve").click()
    expect(card(page).get_by_role("status")).to_have_text("Approved.")
    assert "Run pg_dump before each migration." in say("Migrate the zeppelin database again.")


def test_an_approved_entry_reaches_the_next_conversation_until_it_is_undone(page, store, say):
    old, new = "Staging deploys from develop.", "Staging deploys from main."
    propose(store, old, new)
    toggle(page)
    expect(card(page).locator("del, ins")).to_have_text([old, new])
    button(card(page), "Approve").click()
    expect(card(page).get_by_role("status")).to_have_text("Approved.")
    assert new in say("Deploy.")
    undo(item(card(page), new))
    wait_for(lambda: old in texts(store))
    assert new not in texts(store)
    new_session(page)
    assert old in say("Deploy.")


def test_reject_and_take_that_back(page, store):
    propose(store, "Tabs are used.", f"Spaces are used in {MARKUP}.")
    toggle(page)
    expect(card(page).locator("ins")).to_have_text(f"Spaces are used in {MARKUP}.")
    button(card(page), "Reject").click()
    expect(card(page).get_by_role("status")).to_have_text("Rejected.")
    assert not store.proposals.pending() and "Tabs are used." in texts(store)
    undo(card(page).locator(".lorelog-outcome"))
    expect(card(page).get_by_role("status")).to_have_text("Undone.")
    expect(button(card(page), "Approve")).to_be_enabled()


def test_an_approval_of_what_has_changed_since_is_refused(page, store):
    propose(store, "The port is 80.", "The port is 8080.")
    toggle(page)
    expect(button(card(page), "Approve")).to_be_enabled()
    held = []  # or the page would see the change first
    page.route(
        "**/lorelog/ask", lambda route: route.fallback() if "decide" in route.request.post_data else held.append(route)
    )
    store.memory.replace("The port is 80.", "There is no port.")
    with page.expect_response(lambda response: "decide" in (response.request.post_data or "")):
        button(card(page), "Approve").click()
    page.unroute_all()
    expect(card(page).get_by_role("alert")).to_contain_text("Nothing was applied")
    expect(button(card(page), "Approve")).to_be_disabled()
    assert "There is no port." in texts(store) and "The port is 8080." not in texts(store)


def test_the_row_is_drawn_at_once_and_after_a_reload_and_can_undo(page, store, say):
    fact = f"Banners hold {MARKUP}."
    say(f"Remember: {fact}", remember(fact))
    row = page.locator(".lorelog-row")
    expect(row).to_contain_text(fact)
    late = []  # DSH has drawn the conversation before lorelog's part arrives
    page.route("**/lorelog/main.js", lambda route: late.append(route))
    page.reload()
    expect(page.get_by_text(f"Remember: {fact}", exact=True).last).to_be_visible()
    late[0].continue_()
    expect(row).to_contain_text(fact)
    undo(row)
    expect(row).to_contain_text("Undone")
    assert fact not in texts(store)


def test_the_card_is_a_line_while_there_is_news_and_faint_once_that_is_read(page, store):
    review(store, reply(add("Releases ship on Fridays.")), turn=work("Releases ship on Fridays."), session="news")
    expect(card(page)).to_contain_text("Releases ship on Fridays.")
    toggle(page)
    expect(item(card(page), "Releases ship on Fridays.")).to_contain_text("New")
    expect(card(page).locator("summary").first).to_contain_text(f"{store.memory.usage('memory').used} / 2,200")
    toggle(page)
    expect(card(page)).to_have_text("◈")


def test_the_settings_section_adds_edits_and_switches_off_a_lesson(page, store):
    lessons = section(page)
    button(lessons, "Add a lesson").click()
    lessons.get_by_label("Title").fill(f"Check {MARKUP}")
    lessons.get_by_label("Prevention").fill("Look at the branch.\n先看分支。")
    button(lessons, "Save").click()
    shown = item(lessons, f"Check {MARKUP}")
    button(shown, "Edit").click()
    [lesson] = [each for each in store.lessons.list() if MARKUP in each.title]
    assert lesson.prevention == "Look at the branch.\n先看分支。"

    store.lessons.edit(lesson.id, prevention="Changed elsewhere.")
    lessons.get_by_label("Prevention").fill("Typed here.")
    button(lessons, "Save").click()
    expect(lessons.get_by_role("alert")).to_contain_text("Changed elsewhere.")
    expect(lessons.get_by_label("Prevention")).to_have_value("Typed here.")
    assert store.lessons.get(lesson.id).prevention == "Changed elsewhere."
    button(lessons, "Save").click()
    expect(shown).to_contain_text("Typed here.")

    button(shown, "Switch off").click()
    expect(button(shown, "Switch on")).to_be_visible()
    assert not store.lessons.get(lesson.id).enabled


def test_the_settings_section_saves_options(page, store):
    lessons = section(page)
    lessons.get_by_role("tab", name="Options").click()
    lessons.get_by_label("Lessons offered at once").fill("7")
    lessons.get_by_label("Let the agent record recipes").uncheck()
    button(lessons, "Save").click()
    expect(lessons.get_by_role("status")).to_have_text("Saved.")
    assert (store.settings.lessons.max_lessons, store.settings.lessons.recipe_tool) == (7, False)


def test_it_follows_dshs_language_and_theme(page, store):
    propose(store, "The theme is light.", "The theme is dark.")
    colour = "element => getComputedStyle(element).backgroundColor"
    expect(card(page)).to_contain_text("1 proposal waits for you")
    light = card(page).evaluate(colour)
    section(page)
    button(page, "General").click()
    button(page, "Dark").click()
    button(page, "English").click()
    page.get_by_role("menuitem", name="中文").click()
    try:
        expect(card(page)).to_contain_text("1 项提议等待你处理")
        expect(button(page, "经验")).to_be_visible()
        expect(card(page)).not_to_have_css("background-color", light)
    finally:
        button(page, "中文").click()
        page.get_by_role("menuitem", name="English").click()
        button(page, "Light").click()


@pytest.mark.parametrize("script", ["syntax (error", "export function mount() { throw new Error('broken') }"])
def test_a_fault_in_our_script_leaves_dshs_page_working(page, say, script):
    page.route("**/lorelog/main.js", lambda route: route.fulfill(body=script, content_type="text/javascript"))
    with page.expect_console_message(lambda message: message.text.startswith("lorelog:")):
        page.reload()
    assert "Still there?" in say("Still there?")
    expect(card(page)).to_have_count(0)


def test_a_request_without_the_login_or_from_another_site_is_refused(site, page, store):
    propose(store, "The door is shut.", "The door is open.")
    address = urljoin(site.login, "api/lorelog/ask")
    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}

    def post(body, **options):
        with httpx.Client(trust_env=False, timeout=PATIENCE, **options) as client:
            return client.post(address, content=json.dumps(body))

    [proposal] = post({"view": "inbox"}, cookies=cookies).json()["proposals"]
    approval = {"action": "decide", "form": {"id": proposal["id"], "verdict": "approve"}}
    assert [post(body).status_code for body in ({"view": "inbox"}, approval)] == [401, 401]
    assert post(approval, cookies=cookies, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    assert post(approval | {"query": "x" * 200_000}, cookies=cookies).status_code == 413
    assert "The door is shut." in texts(store)
    assert post(approval, cookies=cookies).json()["ok"] and "The door is open." in texts(store)


def kill_child(store):
    for child in children(store):
        os.kill(child, signal.SIGKILL)


def test_a_damaged_store_is_named_and_leaves_dshs_page_working(page, store, say):
    propose(store, "The disk is new.", "The disk is old.")
    store.close()
    files = {path: path.read_bytes() for path in store.home.glob("learning.db*")}
    try:
        for path in files:
            path.unlink()
        (store.home / "learning.db").write_bytes(b"no database" * 1000)
        kill_child(store)
        expect(card(page)).to_contain_text("The store is damaged.")
        assert "Still there?" in say("Still there?")
    finally:
        for path, content in files.items():
            path.write_bytes(content)
        kill_child(store)
    expect(card(page)).to_contain_text("1 proposal waits for you")


def test_a_child_that_keeps_dying_leaves_dshs_page_working(page, store, say):
    propose(store, "The child lives.", "The child is back.")
    expect(card(page)).to_contain_text("1 proposal waits for you")
    wait_for(lambda: kill_child(store) or "lorelog is not answering" in card(page).inner_text())
    assert "Still there?" in say("Still there?")
    expect(card(page)).to_contain_text("1 proposal waits for you", timeout=3 * PATIENCE * 1000)
