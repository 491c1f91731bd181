"""Conflicts, redrawing and Back, in Chromium and in Firefox."""

import pytest
from playwright.sync_api import expect

from lorelog import Message
from panels import button, card, told
from turns import texts

pytestmark = [pytest.mark.peer, pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)]

SKILL = "---\nname: ship\ndescription: Use when shipping.\n---\n{}\n"


def editor(tab):
    return tab.locator("form.editor:visible")


def edit(tab, field, text):
    button(tab, "Edit").click()
    editor(tab).locator(f"[name={field}]").fill(text)


def redrawn(tab, store):
    """Writes something unrelated, and waits until the page has followed."""
    drawn = tab.locator("#page").get_attribute("data-pulse")
    store.rules.add(f"tool{len(store.rules.list())}")
    expect(tab.locator("#page")).not_to_have_attribute("data-pulse", drawn)


@pytest.mark.parametrize("kind", ["entry", "skill", "lesson"])
def test_after_a_conflict_and_cancel_the_editor_holds_the_other_tabs_text(tab, store, kind):
    store.memory.add("Builds use make.")
    store.skills.write("ship", {"SKILL.md": SKILL.format("Builds use make.")})
    store.lessons.add("Build", prevention="Builds use make.")
    path, field, shaped, stored = {
        "entry": ("memory", "text", str, lambda: texts(store)[0]),
        "skill": ("skill?name=ship", "text", SKILL.format, lambda: store.skills.get("ship").text),
        "lesson": ("lessons", "remedy", str, lambda: store.lessons.list()[0].prevention),
    }[kind]
    tab.goto(f"./{path}")
    edit(tab, field, shaped("Builds use bazel."))
    with tab.context.new_page() as other:
        other.goto(f"./{path}")
        edit(other, field, shaped("Builds use ninja."))
        button(other, "Save").click()
        told(other, "Saved")
    button(tab, "Save").click()
    expect(editor(tab).locator(".refusal del")).to_have_text("Builds use make.")
    expect(editor(tab).locator(".refusal ins")).to_have_text("Builds use ninja.")
    expect(editor(tab).locator(f"[name={field}]")).to_have_value(shaped("Builds use bazel."))
    redrawn(tab, store)
    button(tab, "Cancel").click()
    button(tab, "Edit").click()
    expect(editor(tab).locator(f"[name={field}]")).to_have_value(shaped("Builds use ninja."))
    editor(tab).locator(f"[name={field}]").fill(shaped("Builds use ninja. Always."))
    button(tab, "Save").click()
    told(tab, "Saved")
    assert stored() == shaped("Builds use ninja. Always.")


def test_a_second_ctrl_enter_does_not_pass_a_conflict(tab, store):
    store.memory.add("Builds use make.")
    tab.goto("./memory")
    edit(tab, "text", "Builds use bazel.")
    store.memory.replace("make", "Builds use ninja.")
    tab.keyboard.press("Control+Enter")
    tab.keyboard.press("Control+Enter")
    expect(editor(tab).locator(".refusal")).to_be_focused()
    tab.keyboard.press("Control+Enter")
    redrawn(tab, store)
    assert texts(store) == ["Builds use ninja."]
    button(tab, "Save").click()
    told(tab, "Saved")
    assert texts(store) == ["Builds use bazel."]


def test_saving_a_lesson_again_keeps_the_fields_that_were_not_touched(tab, store):
    store.lessons.add("Push", "Pushed to main.", "Look first.", keywords="git")
    tab.goto("./lessons")
    edit(tab, "remedy", "Open a pull request.")
    store.lessons.edit("Push", mistake="Pushed to main twice.", keywords="")
    button(tab, "Save").click()
    expect(editor(tab).locator(".refusal .label")).to_have_text(["Mistake", "Keywords"])
    expect(editor(tab).locator("[name=trouble]")).to_have_value("Pushed to main twice.")
    button(tab, "Save").click()
    told(tab, "Saved")
    (lesson,) = store.lessons.list()
    assert (lesson.mistake, lesson.prevention, lesson.keywords) == ("Pushed to main twice.", "Open a pull request.", "")


def test_discarding_after_a_conflict_does_not_bring_back_the_old_config(tab, store, configure):
    configure("# first\n")
    tab.goto("./settings")
    text = tab.get_by_role("textbox", name="config.toml")
    text.fill("# mine\n")
    configure("# theirs\n")
    tab.locator("#config button").click()
    expect(tab.locator("#config .refusal :is(del, ins)")).to_have_text(["# first", "# theirs"])
    tab.on("dialog", lambda dialog: dialog.accept())
    text.press("Escape")
    expect(text).to_have_value("# theirs\n")


@pytest.mark.parametrize("is_redrawn", [False, True])
def test_a_proposal_that_was_replaced_before_the_click_is_refused_and_shown(tab, store, is_redrawn):
    store.memory.add("Builds use make.")
    store.acting("review", "s1").memory.replace("make", "Builds use ninja.")
    if not is_redrawn:
        tab.add_init_script("Object.defineProperty(document, 'hidden', {value: true})")  # a hidden page does not follow
    tab.goto("./")
    store.acting("review", "s2").memory.replace("make", "Builds use bazel.")
    if is_redrawn:
        expect(tab.locator(".proposal")).to_contain_text("bazel")
    button(tab, "Approve").click()
    told(tab, "Nothing was done")
    expect(tab.locator(".proposal")).to_contain_text("bazel")
    assert texts(store) == ["Builds use make."] and (is_redrawn or "bazel" in tab.locator("#toast").inner_text())
    button(tab, "Approve").click()
    told(tab, "Approved")
    assert texts(store) == ["Builds use bazel."]


@pytest.mark.parametrize("path", ["timeline", "search"])
def test_back_brings_the_filter_that_belongs_to_the_list(tab, store, path):
    for word in ("apples", "pears"):
        store.memory.add(f"Likes {word}.")
        store.transcripts.record(word, [Message("user", f"Likes {word}.")])
    tab.goto(f"./{path}?q=apples")
    tab.get_by_role("searchbox").fill("pears")
    tab.locator("#filter select").first.select_option("user")
    tab.locator("#filter button").click()
    expect(tab.locator(".card.rows")).to_contain_text("pears")
    tab.wait_for_load_state()
    tab.evaluate("history.back()")
    expect(tab.locator(".card.rows")).to_contain_text("apples")
    expect(tab.get_by_role("searchbox")).to_have_value("apples")
    expect(tab.locator("#filter select").first).to_have_value("")


def test_back_puts_no_old_draft_into_a_newer_form(tab, store):
    store.memory.add("Builds use make.")
    tab.goto("./memory")
    edit(tab, "text", "Builds use bazel.")
    store.memory.replace("make", "Builds use ninja.")
    tab.on("dialog", lambda dialog: dialog.accept())
    tab.get_by_role("link", name="Timeline").click()
    expect(tab.locator("#chart")).to_be_visible()
    tab.wait_for_load_state()
    tab.evaluate("history.back()")
    expect(tab.locator("article .text").first).to_have_text("Builds use ninja.")
    tab.wait_for_load_state()
    button(tab, "Edit").click()
    expect(editor(tab).locator("textarea")).to_have_value("Builds use ninja.")


def test_the_page_goes_on_when_an_item_is_removed_under_its_editor(tab, store):
    store.memory.add("Builds use make.")
    tab.goto("./memory")
    edit(tab, "text", "Builds use bazel.")
    store.memory.remove("make")
    expect(tab.locator("#rescued textarea")).to_have_value("Builds use bazel.")
    store.memory.add("Tests use pytest.")
    expect(card(tab, "Tests use pytest.")).to_be_visible()
    expect(tab.locator("#rescued textarea")).to_be_focused()
    button(tab, "Save").click()
    expect(tab.locator("#rescued .refusal")).to_contain_text("removed")
    button(tab, "Cancel").click()
    expect(tab.locator("#rescued")).to_be_hidden()
    assert texts(store) == ["Tests use pytest."]


def test_typing_goes_on_through_a_redraw(tab, store):
    store.lessons.add("Push", prevention="Look first.")
    tab.goto("./lessons")
    edit(tab, "remedy", "Look .")
    tab.keyboard.press("ArrowLeft")
    store.lessons.add("Newer", prevention="It is listed above.")
    expect(card(tab, "Newer")).to_be_visible()
    tab.keyboard.type("twice")
    expect(editor(tab).locator("[name=remedy]")).to_have_value("Look twice.")


def test_a_redraw_keeps_a_scrolled_message_where_it_is(tab, store):
    store.transcripts.record("s", [Message("tool", "\n".join(map(str, range(200))), tool="bash")])
    tab.goto("./session?id=s")
    tab.locator(".said .text").evaluate("text => text.scrollTop = 500")
    store.transcripts.record("s", [Message("assistant", "That was long.")])
    expect(tab.locator("main")).to_contain_text("That was long.")
    assert tab.locator(".said .text").first.evaluate("text => text.scrollTop") == 500


def test_a_lesson_added_under_a_filter_appears(tab, store):
    store.lessons.add("Push", prevention="Look first.")
    tab.goto("./lessons?q=push")
    button(tab, "Add a lesson").click()
    editor(tab).locator("[name=title]").fill("Migrate")
    editor(tab).locator("[name=remedy]").fill("Back up first.")
    button(tab, "Save").click()
    told(tab, "Added")
    expect(card(tab, "Migrate")).to_be_visible()
