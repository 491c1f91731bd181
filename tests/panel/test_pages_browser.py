"""The switcher, notes, causes, the inbox's selection, conversations, the report and the rule form, in real Chromium."""

from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

import two_projects
from panels import button, card, told
from turns import texts

pytestmark = pytest.mark.peer


@pytest.fixture
def week(store, tmp_path):
    two_projects.fill(store.home, tmp_path)
    return store


def switch(page, name):
    with page.expect_navigation():
        page.get_by_role("combobox", name="Project").first.select_option(label=name)


def test_the_chosen_project_holds_from_page_to_page(page):
    page.goto("./notes")
    expect(page.locator("#switcher option")).to_have_text(["All projects", "journal", "storefront"])
    switch(page, "journal")
    expect(page.locator("#notes article")).to_have_count(3)
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator("#elsewhere")).to_contain_text("1 proposal waits in another project")
    switch(page, "All projects")
    expect(page.locator(".proposal")).to_have_count(3)


def test_a_page_that_is_redrawn_names_the_project_that_another_tab_chose(page, week):
    page.goto("./notes")
    other = page.context.new_page()
    other.goto("./notes")
    switch(other, "journal")
    other.close()
    week.notes.add("Tea is at four.")
    expect(page.locator("#notes article")).to_have_count(4)
    expect(page.locator("#switcher option:checked")).to_have_text("journal")


def test_a_note_is_added_found_pinned_edited_and_removed(page, week, tmp_path):
    last_day = date.today() + timedelta(days=40)
    page.goto("./notes?q=Postgres")
    expect(page.locator("#notes article")).to_have_count(1)
    page.get_by_text("What it rests on").click()
    expect(page.locator("blockquote")).to_contain_text("For next time: Integration tests need Postgres")
    button(page, "Add a note").click()
    page.keyboard.type("The lighthouse lamp is on loan.")
    page.locator("#add").get_by_label("Project").select_option(label="journal")
    page.locator("#add").get_by_label("Last day").fill(last_day.isoformat())
    page.keyboard.press("Control+Enter")
    note = card(page, "lighthouse lamp")
    expect(note).to_contain_text(f"Until {last_day.day} {last_day:%b %Y}, 23:59")
    expect(note).to_contain_text("Only in journal")
    button(note, "Pin").click()
    expect(note.locator(".tags")).to_contain_text("Pinned")
    assert "lighthouse lamp" in week.session("a", tmp_path / "blog").system_prompt()
    assert "lighthouse lamp" not in week.session("b", tmp_path / "shop").system_prompt()
    page.get_by_role("link", name="With an expiry").click()
    expect(card(page, "code freeze")).to_contain_text("Expired")
    expect(page.locator("#notes article")).to_have_count(3)
    page.get_by_role("link", name="Pinned").click()
    button(note, "Edit").click()
    note.get_by_role("textbox", name="Text of the note").fill("The lighthouse lamp is ours.")
    note.get_by_label("Last day").fill("")
    button(note, "Save").click()
    told(page, "Saved")
    saved = week.notes.get("lighthouse")
    assert (saved.text, saved.expires, saved.pinned) == ("The lighthouse lamp is ours.", None, True)
    button(note, "Remove").click()
    told(page, "Removed")
    assert not week.notes.search("lighthouse")


def test_a_note_that_changed_under_its_editor_is_not_overwritten(page, week):
    page.goto("./notes?only=pinned")
    button(page, "Edit").click()
    page.keyboard.type("Mine. ")
    week.notes.replace("Friday", "Never deploy on a holiday.")
    button(page, "Save").click()
    expect(page.locator("#notes").get_by_role("alert")).to_contain_text("holiday")
    assert week.notes.get("Never deploy").text == "Never deploy on a holiday."


def test_a_cause_shows_what_worked_until_it_is_dismissed(page, week):
    page.goto("./lessons")
    page.get_by_role("link", name="Causes").click()
    expect(card(page, "jq: command not found")).to_contain_text("Met in 2 conversations")
    expect(card(page, "No module named").locator(".worked")).to_have_text("pip install pyyaml")
    button(card(page, "No module named"), "Dismiss").click()
    told(page, "Dismissed")
    expect(page.locator("article")).to_have_count(1)
    page.locator("#toast").get_by_role("link").click()
    page.locator("form.closing button").click()
    told(page, "Undone")
    assert len(week.causes.list()) == 2


def test_a_proposal_shows_its_quote_in_its_message_and_outside_content_is_marked(page):
    page.goto("./")
    own, outside = card(page, "Change an entry"), card(page, "PAYMENTS_VERIFY")
    expect(own.locator("blockquote")).to_have_text(f"No, {two_projects.MOVED}. Check that the last one went out.")
    expect(own.locator("blockquote mark")).to_have_text(two_projects.MOVED)
    expect(page.get_by_text("Outside content", exact=True)).to_have_count(1)
    expect(outside.get_by_text("Outside content", exact=True)).to_be_visible()
    expect(outside.locator(".quote code")).to_have_text("https://forum.example.com/t/81")
    outside.get_by_role("link", name="Open the conversation").click()
    expect(page.locator(".said[aria-current]")).to_contain_text("Works for me.")


def test_several_proposals_are_settled_by_keyboard_as_one_change(page, week):
    page.goto("./")
    for key in ("a", "j", "x", "Enter", "j", "j", "Space"):  # with nothing ticked, `a` does nothing
        page.keyboard.press(key)
    expect(page.locator("[form=bulk]:checked")).to_have_count(2)
    assert len(week.proposals.pending()) == 3
    page.keyboard.press("a")
    told(page, "Approved")
    assert [step.kind for step in next(week.log()).steps].count("proposal.approved") == 2
    assert [each.group for each in week.proposals.pending()] == ["outside"]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.locator("form.closing button").click()
    told(page, "Undone")
    page.goto("./")
    expect(card(page, "Change an entry").locator("blockquote mark")).to_have_text(two_projects.MOVED)
    page.get_by_label("Select all").check()
    button(page, "Reject selected").click()
    told(page, "Rejected")
    assert [step.kind for step in next(week.log()).steps] == ["proposal.rejected"] * 3


@pytest.mark.parametrize("is_redrawn", [False, True])
def test_a_tick_holds_only_for_the_version_that_was_shown(page, week, is_redrawn):
    if not is_redrawn:
        page.route("**/pulse", lambda route: route.abort())
    page.goto("./")
    page.get_by_label("Select all").check()
    week.acting("review", "later").memory.replace("Staging deploys", "Staging deploys from anywhere.")
    if is_redrawn:
        expect(card(page, "from anywhere").get_by_role("checkbox")).not_to_be_checked()
        expect(page.locator("[form=bulk]:checked")).to_have_count(2)
    button(page, "Approve selected").click()
    told(page, "Approved" if is_redrawn else "from anywhere")
    assert len(week.proposals.pending()) == (1 if is_redrawn else 3)
    assert texts(week) == ["Staging deploys from the develop branch on every merge."]


def test_marking_as_read_passes_over_nothing_that_was_not_shown(page, week):
    page.goto("./")
    button(page, "Mark all as read").click()
    told(page, "Marked")
    for number in range(70):
        week.acting("agent", "busy").notes.add(f"Buoy {number} is rusty.")
    page.reload()
    expect(page.locator("#new .words")).to_have_text([f"Buoy {number} is rusty." for number in range(29, -1, -1)])
    button(page, "Mark these as read").click()
    expect(page.locator("#new .words").last).to_have_text("Buoy 30 is rusty.")
    button(page, "Skip everything unread").click()
    expect(page.locator("#new")).to_contain_text("You are up to date")


def test_the_report_comes_first_once_nothing_waits(page, week):
    page.goto("./")
    expect(page.locator("#report")).to_have_count(0)
    week.proposals.reject(*week.proposals.pending())
    report = week.report()
    expect(page.locator("#tile-learned strong")).to_have_text(str(sum(report.learned.values())))
    expect(page.locator("#tile-stopped strong")).to_have_text("3")
    assert page.locator("#report").bounding_box()["y"] < page.locator("#new").bounding_box()["y"]
    expect(page.locator("#plot-errors .legend span")).to_have_text(["1 repeat", "2 for the first time"])
    expect(page.locator("#plot-errors .bar.repeats")).to_have_count(1)
    page.get_by_role("link", name="Report").click()
    expect(page.locator("#causes-coming")).to_contain_text(two_projects.NO_JQ)
    page.get_by_role("link", name="7 days").click()
    expect(page.locator("#tile-learned strong")).to_have_text("1")


def test_a_conversation_shows_what_was_given_and_stopped(page):
    page.goto("./session?id=tests")
    rows = page.locator(".said, .given")
    expect(rows).to_contain_text(
        ["in the prompt", "Why do", "recalled", "stopped a call of bash", "npm test", "pnpm test"]
    )
    expect(page.locator(".given.stop").get_by_role("link", name="Package manager")).to_be_visible()
    page.get_by_text("lorelog recalled").click()
    rows.nth(2).get_by_text("The text as it was sent").click()
    expect(rows.nth(2).locator("pre")).to_contain_text("docker compose up -d db")
    rows.nth(2).get_by_role("link", name="Integration tests need Postgres").click()
    expect(page.locator("h1")).to_have_text("History")


def test_the_rule_form_shows_what_a_command_would_have_stopped(page, week, tmp_path):
    page.goto("./rules")
    page.get_by_role("link", name="Add a rule").click()
    page.get_by_label("Command").fill("git push --force")
    page.keyboard.press("Enter")
    expect(page.locator("#trial h2")).to_have_text("It would have stopped 2 calls")
    expect(page.locator("#trial .hit")).to_contain_text(["git push --force origin orders"] * 2)
    page.locator("#filter").get_by_label("Project").select_option(label="journal")
    expect(button(page, "Add the rule")).to_have_count(0)
    button(page, "Try it on past calls").click()
    expect(page.locator("#trial h2")).to_contain_text("none of the recorded calls")
    assert not week.rules.list()
    button(page, "Add the rule").click()
    expect(card(page, "git push --force")).to_contain_text("Only in journal")
    call = "bash", {"command": "cd src && git push -q --force"}
    assert week.session("a", tmp_path / "blog").before_tool(*call)
    assert not week.session("b", tmp_path / "shop").before_tool(*call)
    page.goto("./rule?by=tool")
    page.get_by_label("Tool", exact=True).fill("web_fetch")
    page.get_by_label("Arguments").fill("{url")
    page.keyboard.press("Enter")
    expect(page.locator("#filter").get_by_role("alert")).to_contain_text("not a JSON object")
    page.get_by_label("Arguments").fill("")
    page.keyboard.press("Enter")
    expect(page.locator("#trial .hit")).to_contain_text(["forum.example.com"])
