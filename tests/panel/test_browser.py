"""The panel in real Chromium."""

import pytest
from playwright.sync_api import expect

from panels import LISTS, button, card, details, told
from turns import texts

pytestmark = pytest.mark.peer


def test_approve_and_reject(page, week):
    page.goto("./")
    proposal = card(page, "Change an entry")
    expect(proposal).to_contain_text("Staging deploys from the develop branch on every merge.")
    proposal.get_by_text("What the review read").click()
    expect(proposal.get_by_text("deploy.yml: on push")).to_be_visible()
    button(proposal, "Approve").click()
    told(page, "Approved")
    assert "Staging deploys from the main branch on every tagged release." in texts(week)
    button(card(page, "Draft lesson"), "Reject").click()
    told(page, "Rejected")
    assert not week.proposals.pending() and len(week.lessons.list()) == 1


def test_a_stale_approval_applies_nothing(page, week):
    page.route("**/pulse", lambda route: route.abort())  # or the page would see the change first
    page.goto("./")
    week.memory.replace("Staging deploys", "Staging is gone.")
    before = texts(week)
    button(card(page, "Change an entry"), "Approve").click()
    told(page, "Nothing was applied")
    expect(card(page, "Change an entry")).to_contain_text("Staging is gone.")
    expect(button(card(page, "Change an entry"), "Approve")).to_be_disabled()
    assert texts(week) == before


@pytest.mark.parametrize("cascade", [False, True])
def test_undo_shows_its_conflict_first(page, week, cascade):
    page.goto("./timeline?actor=review")
    card(page, "Releases are versioned").get_by_role("link", name="Undo…").click()
    expect(page.locator("#conflicts")).to_contain_text("cut-a-release")
    assert any("changesets" in text for text in texts(week))
    if cascade:
        page.get_by_role("link", name="Include the later changes").click()
        expect(page.locator("#conflicts")).to_have_count(0)
    page.locator("form.closing button").click()
    told(page, "Undone")
    assert not any("changesets" in text for text in texts(week))
    assert ("cut-a-release" in [skill.name for skill in week.skills.list()]) is not cascade


def test_an_undo_whose_plan_has_changed_is_refused(page, week):
    change = week.memory.batch([{"action": "add", "content": "First."}, {"action": "add", "content": "Second."}])
    page.goto(f"./undo?change={change.id}")
    week.memory.replace("Second.", "Second, edited.")
    page.locator("form.closing button").click()
    told(page, "the plan has changed")
    assert texts(week)[-2:] == ["First.", "Second, edited."]


def test_time_travel(page):
    page.goto("./timeline")
    page.locator("#chart svg a").nth(20).click()
    expect(page.locator("#files")).to_contain_text("Prices are stored in cents")
    expect(page.locator("#files")).not_to_contain_text("Preview builds")
    expect(page.locator("#since")).to_contain_text("Preview builds")
    page.get_by_role("link", name="Later").click()
    expect(page.locator("#files")).to_contain_text("Skip flaky tests")


def test_editing_a_lesson_that_someone_else_changes(page, week):
    (lesson,) = week.lessons.list()
    page.goto("./lessons")
    button(page, "Edit").click()
    card(page, "Check the branch").get_by_role("textbox", name="Prevention").fill("Open a pull request.")
    week.lessons.edit(lesson.id, mistake="Pushed to main twice.")
    button(page, "Save").click()
    expect(card(page, "Check the branch").get_by_role("alert")).to_contain_text("Pushed to main twice.")
    assert week.lessons.list()[0].prevention == lesson.prevention
    button(page, "Save").click()
    told(page, "Saved")
    assert week.lessons.list()[0].prevention == "Open a pull request."


def test_search_opens_into_the_conversation(page):
    page.goto("./search")
    page.get_by_role("searchbox").fill("价格")
    page.keyboard.press("Enter")
    page.locator("mark", has_text="价格").click()
    expect(page.locator("main")).to_contain_text("expected 1999, got 1998")


def test_an_entry_holding_a_script_is_added_edited_and_removed_as_text(page, week):
    text = "</textarea><script>document.title = 'run'</script><img src=x onerror=\"document.title = 'run'\">"
    page.goto("./memory")
    button(page, "Add an entry").first.focus()
    page.keyboard.press("Enter")
    page.keyboard.insert_text(text)
    page.keyboard.press("Control+Enter")
    expect(page.locator("p.text", has_text="<script>")).to_have_text(text)
    page.reload()
    button(card(page, "<script>"), "Edit").click()
    expect(card(page, "<script>").get_by_role("textbox")).to_have_value(text)
    assert page.locator("main script, main img").count() == 0 and page.title() != "run" and text in texts(week)
    page.keyboard.press("Escape")
    button(card(page, "<script>"), "Remove").click()
    told(page, "Removed")
    assert text not in texts(week)


def test_the_page_follows_the_agent_and_marks_what_is_new_until_it_is_read(page, week):
    page.goto("./")
    button(page, "Mark all as read").click()
    expect(page.locator("#new .summary")).to_have_count(0)
    week.session("now").call("memory", {"action": "add", "target": "memory", "content": "The cache is Redis."})
    expect(page.locator("#new .summary")).to_contain_text("The cache is Redis.")
    page.reload()
    expect(page.locator("#new .summary")).to_have_count(1)


def test_settings_keep_comments_and_show_a_conflict(page, week, configure):
    configure("# mine\n[memory]\nmemory_char_limit = 2500  # roomy\n")
    page.goto("./settings")
    page.locator('[name="memory.memory_char_limit"]').fill("3000")
    configure("# mine\n[memory]\nmemory_char_limit = 2500  # roomy\nuser_char_limit = 900\n")
    button(page, "Save").click()
    expect(page.locator("#settings").get_by_role("alert")).to_contain_text("user_char_limit = 900")
    button(page, "Save").click()
    told(page, "Saved")
    saved = "# mine\n[memory]\nmemory_char_limit = 3000  # roomy\nuser_char_limit = 900\n"
    page.get_by_role("textbox", name="config.toml").fill("[memory]\nmemory_char_limit = 0")
    page.locator("#config button").click()
    expect(page.locator("#config").get_by_role("alert")).to_contain_text("memory_char_limit")
    assert (week.home / "config.toml").read_text() == saved


def test_rules_recipes_and_skills_can_be_edited(page, week):
    page.goto("./rules")
    expect(card(page, "npm run build")).to_contain_text("Stopped 1 call")
    button(card(page, "git push"), "Switch off").click()
    told(page, "Switched off")
    assert week.session("s").before_tool("bash", {"command": "git push --force"}) is None
    page.goto("./lessons?noun=recipe")
    button(page, "Make a skill").click()
    told(page, "skill")
    page.goto("./skill?name=rotate-keys")
    expect(page.locator("main")).to_contain_text("Will not load")
    button(page, "Edit").click()
    page.get_by_role("textbox").fill("---\nname: rotate-keys\ndescription: Rotate keys\n---\nNew key first.\n")
    button(page, "Save").click()
    expect(page.locator("main")).to_contain_text("The doctor finds nothing wrong.")
    assert len(week.skills.list()) == 3


def test_chinese_and_dark_are_remembered_and_no_view_overflows_a_phone(page, week):
    week.memory.add("x" * 300)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("./")
    for preference, value in (("language", "zh-Hans"), ("theme", "dark")):
        with page.expect_navigation():
            page.locator(f"[data-preference={preference}]").select_option(value)
    views = {path.partition("?")[0]: path for path in reversed([*details(week)])}
    for path in [*LISTS, *views.values()]:
        page.goto(f"./{path}")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        assert page.locator("html[lang=zh-Hans][data-theme=dark]").count() == 1
