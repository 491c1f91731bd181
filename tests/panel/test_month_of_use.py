"""The panel on a store whose projects were merged or ignored, and that others write to meanwhile."""

import re

import pytest
from playwright.sync_api import expect

import two_projects
from lorelog.panel.switcher import token
from lorelog.panel.views import timeline
from panels import button, card, told
from turns import fact, page, reply, review, work

SHOP, BLOG = "example.com/acme/storefront", "example.com/acme/journal"


@pytest.fixture
def checkouts(store, tmp_path):
    return two_projects.fill(store.home, tmp_path)


def read(client, path, project=None, language="en"):
    cookies = f"lorelog-language={language}; lorelog-project={token(project) if project else ''}"
    return " ".join(re.sub(r"<[^>]*>", " ", client.get(path, headers={"Cookie": cookies}).text).split())


def test_the_inbox_counts_only_the_proposals_that_it_lists(checkouts, client):
    text = read(client, "", BLOG)
    assert "Waiting for you 2" in text and "1 proposal waits in" in text and "Inbox 3" in text


def test_a_forgotten_conversation_leaves_no_project_or_quote_called_erased(checkouts, store, client):
    before = [project.name for project in store.projects.list()]
    for session in ("export", "webhook"):
        store.transcripts.forget(session)
    assert [project.name for project in store.projects.list()] == before
    assert "From outside content The conversation is no longer kept." in read(client, "")


def test_changes_to_projects_and_erasures_are_told_in_words(checkouts, store, client):
    shop, blog = checkouts
    store.projects.ignore(blog)
    store.projects.watch(blog)
    store.erase("Thursdays")
    text = read(client, "timeline")
    assert "learned in journal." in text and "Work in journal is" in text and "erased for good" in text
    assert not re.search(r"\b(text|project)\.\w", text)
    merge = store.projects.merge(blog, shop)
    for path in ("timeline", f"change?id={merge.id}", f"undo?change={merge.id}"):
        assert "journal is part of storefront" in read(client, path)
        assert "journal 并入 storefront" in (text := read(client, path, language="zh")) and BLOG not in text


def test_the_timeline_is_narrowed_to_the_project_but_a_conversation_is_whole(checkouts, client):
    text = read(client, "timeline", BLOG)
    assert "builds with Zola" in text and "Prefers short answers" in text
    assert "Friday" not in text and "PAYMENTS_VERIFY" not in text
    assert "PAYMENTS_VERIFY" in read(client, "timeline?session=webhook", BLOG)


def test_a_search_that_stopped_short_does_not_promise_older_matches(store, client, monkeypatch):
    monkeypatch.setattr(timeline, "REACH", 2)
    for text in ("One.", "Two.", "Zebra."):
        store.memory.add(text)
    text = read(client, "timeline?q=zebra")
    assert "Look further back" in text and "Older" not in text


def test_proposals_approved_together_each_show_what_their_review_read(checkouts, store, client):
    change = store.proposals.approve(*(proposal.id for proposal in store.proposals.pending()))
    text = read(client, f"change?id={change.id}")
    assert "Check that the last one went out" in text and "Works for me" in text and "Check it with care" in text


@pytest.mark.peer
def test_a_proposal_that_was_settled_elsewhere_says_so(tab, store):
    words = "The pier closes at dusk."
    review(store, reply(fact(words, words)), turn=[*work()[:-1], page(words), work()[-1]])
    tab.route("**/pulse", lambda route: route.abort())
    tab.goto("./")
    store.proposals.reject(store.proposals.pending()[0].id)
    button(tab, "Approve").click()
    told(tab, "settled elsewhere")


@pytest.mark.peer
def test_a_draft_whose_note_left_the_page_can_be_saved_and_keeps_the_other_edit(tab, store):
    store.notes.add("The foghorn runs on diesel.")
    tab.goto("./notes?q=foghorn")
    button(card(tab, "foghorn"), "Edit").click()
    editor = tab.locator("form.editor:visible")
    editor.locator("textarea").fill("The foghorn runs on gas.")
    theirs = store.notes.replace("foghorn", "The siren runs on diesel.", expires="9d").steps[0].after
    button(editor, "Save").click()
    expect(editor.locator(".refusal")).to_contain_text("siren")
    button(editor, "Save").click()
    told(tab, "Saved.")
    assert [(note.text, note.expires) for note in store.notes.list()] == [("The foghorn runs on gas.", theirs.expires)]


@pytest.mark.peer
def test_a_note_added_for_another_project_is_shown(checkouts, tab):
    tab.context.add_cookies([{"name": "lorelog-project", "value": token(BLOG), "domain": "127.0.0.1", "path": "/"}])
    tab.goto("./notes")
    button(tab, "Add a note").click()
    tab.locator("#add textarea").fill("The till closes at six.")
    tab.locator("#add select").select_option(SHOP)
    button(tab.locator("#add"), "Save").click()
    expect(card(tab, "The till closes")).to_be_visible()


@pytest.mark.peer
def test_a_refusal_is_not_shown_beside_an_earlier_success(tab):
    tab.goto("./memory")
    editor = tab.locator("form.editor:visible")
    for text in ("Likes tea.", "x" * 3000):
        button(tab, "Add an entry").first.click()
        editor.locator("textarea").fill(text)
        button(editor, "Save").click()
        told(tab, "Added.")
    expect(editor.locator(".refusal")).to_be_visible()
    expect(tab.locator("#toast")).to_be_hidden()
