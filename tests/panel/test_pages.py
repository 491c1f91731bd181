"""Notes, causes, the report and conversations, without a browser."""

import html
import re
import threading
from urllib.parse import quote

import pytest

import two_projects
from lorelog import Message
from lorelog.panel import background
from lorelog.panel.items import revision
from lorelog.panel.switcher import token
from lorelog.panel.visit import Visit
from lorelog.panel.wording import LANGUAGES, Wording
from panels import LISTS, details, settled
from turns import fact, page, reply, review, shell

MARKUP = "<b x='1' y=\"2\">bold</b>"


def words(page):
    """What a person reads, with the titles that appear under the pointer."""
    return html.unescape(" ".join([re.sub(r"<[^>]*>", " ", page), *re.findall(r'title="([^"]*)"', page)]))


def order(page):
    return re.findall(r'class="(said \w+|given(?: stop)?) ?"', page)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_view_names_a_merged_project_and_never_its_key(store, client, tmp_path, language):
    shop, blog = two_projects.fill(store.home, tmp_path)
    store.rules.add("bash", {"command": "make clean"}, project=blog)
    store.projects.merge(blog, shop)
    merge = next(store.log())
    client.headers["Accept-Language"] = language
    views = [path for path in dict.fromkeys([*LISTS, *details(store), "rule?command=git"]) if "past" not in path]
    label = Wording(language)("item.merge", source="journal", into="storefront")
    about_the_merge = (merge.id, merge.steps[0].item.id)
    for path in (path for path in views if not path.endswith(about_the_merge) and merge.id not in path):
        text = words(settled(client, path)).replace(label, "")
        assert "storefront" in text and "acme" not in text and "journal" not in text, path


def test_the_switcher_narrows_each_list(store, client, tmp_path):
    shop, blog = two_projects.fill(store.home, tmp_path)
    store.rules.add("bash", {"command": "make clean"}, project=shop)
    store.skills.learn("ship-it", "Use when shipping.", "Tag it.", project=shop)
    store.notes.add("Tea is at four.")
    for name in "abc":
        store.session(name).after_tool("bash", {"command": "cat elsewhere"}, "cat: elsewhere: No such file")
    of_the_shop = {
        "": "Outside content",
        "notes": "Friday",
        "notes?q=deploy": "Friday",
        "causes": "jq: command",
        "report": "jq: command",
        "lessons": "Use pnpm",
        "rules": "make clean",
        "skills": "ship-it",
        "search": "Sum up",
        "search?q=orders": "Sum up",
    }
    for project, is_shown in ((shop, True), (blog, False)):
        client.cookies["lorelog-project"] = token(store.projects.get(project).keys[0])
        assert {path: text in settled(client, path) for path, text in of_the_shop.items()} == dict.fromkeys(
            of_the_shop, is_shown
        )
        assert "Tea is at four." in client.get("notes").text and "elsewhere" not in client.get("rules").text
        assert "1 proposal waits in another project" in client.get("").text
    client.cookies["lorelog-project"] = "from-another-store"
    assert "Guard" in client.get("rules").text
    assert all(text in client.get("notes").text for text in ("Friday", "Hugo"))


def test_markup_in_notes_quotes_causes_and_calls_is_text(store, client):
    store.notes.add(f"Note {MARKUP}", project=MARKUP, pinned=True)
    for name in ("one", "two"):
        session = store.session(name)
        session.after_tool("bash", {"command": f"echo {MARKUP}"}, f"KeyError: {MARKUP}")
        session.end_turn([Message("user", "Go"), shell(f"echo {MARKUP}", MARKUP)], review=False)
    found = f"The proxy listens at {MARKUP} today."
    review(store, reply(fact(found, found)), turn=[Message("user", "Look"), page(found, MARKUP), shell("ls", "")])
    store.session("two").system_prompt()
    for path in ("", "notes", "causes", "rule?command=echo", "session?id=two"):
        text = settled(client, path)
        assert "<b x" not in text and "&lt;b x" in text, path
    assert "<b x" not in settled(client, "report")


@pytest.mark.parametrize("value", [" ", "-1", "9" * 7, "\0", "'", "$(", "{", "../..", MARKUP])
def test_odd_input_gets_a_page_or_a_refusal(store, client, value):
    store.notes.add("Tea is at four.")
    store.transcripts.record("s", [shell("ls", "")])
    addresses = [
        *("notes?only", "notes?offset", "report?days", "session?id=s&start", "session?id=s&seq"),
        *("rule?command", "rule?tool", "rule?tool=bash&arguments", "rule?command=ls&project"),
    ]
    for address in addresses:
        text = settled(client, f"{address}={quote(value)}")
        assert "<main" in text and "<b x" not in text, address
    forms = [("save-note", {"text": "Odd.", name: value}) for name in ("expires", "project")]
    for action, form in (*forms, ("dismiss", {"id": value}), ("decide", {"verdict": "approve", "ids": [value]})):
        answer = client.post(action, json=form).json()
        assert answer["message"] and (not answer["ok"] or value == " "), form


def test_editing_a_notes_text_leaves_its_expiry_alone(store, client):
    store.notes.add("The freeze ends soon.", expires="3h")
    store.notes.add("The sale has ended.", expires="2020-01-31")
    for note in store.notes.list():
        (day,) = re.findall(rf'(?s)id="edit-{note.id}".*?name="expires"[^>]*value="([^"]*)"', client.get("notes").text)
        form = {"id": note.id, "seen": revision(note), "text": f"{note.text} Really.", "expires": day}
        assert client.post("save-note", json=form).json()["ok"]
        assert (store.notes.get(note.id).text, store.notes.get(note.id).expires) == (form["text"], note.expires)
    assert day == "2020-01-31" and "The sale has ended." in client.get("notes?q=sale").text


def test_the_pages_of_notes_hold_each_once(store, client):
    for number in range(65):
        store.notes.add(f"Buoy {number} is rusty.")
    for first in ("notes", "notes?q=rusty"):
        seen, path = [], first
        while path:
            text = client.get(path).text
            seen += map(int, re.findall(r'<p class="text ">Buoy (\d+)', text))
            path = next((f"notes{html.unescape(to)}" for to in re.findall(r'rel="next" href="([^"]+)"', text)), "")
        assert sorted(seen) == list(range(65)), first


def test_the_past_does_not_say_that_nothing_has_changed_when_a_note_has(store, client):
    first = store.memory.add("Likes tea.")
    assert "This is how things are now" in client.get(f"past?at={first.id}").text
    store.notes.add("The foghorn runs on diesel.")
    text = client.get(f"past?at={first.id}").text
    (onward,) = re.findall(r'href="([^"]+)">Notes have changed since', text)
    assert "This is how things are now" not in text and "foghorn" in client.get(html.unescape(onward)).text


def test_what_was_given_lies_between_the_messages_of_its_turn(store, client):
    """Each turn is recorded whole when it ends, as most harnesses do."""
    store.memory.add("Likes tea.")
    store.notes.add("The foghorn runs on diesel.")
    store.rules.add("bash", {"command": "git push --force"}, mode="deny")
    session = store.session("s")
    session.system_prompt()
    for request in ("Hello there", "Does the foghorn run on diesel?"):
        session.context(request)
        stops = [shell("git push --force", session.before_tool("bash", {"command": "git push --force"})) for _ in "12"]
        session.end_turn([Message("user", request), shell("ls", ""), *stops, Message("assistant", "No.")], review=False)
    work = ["said tool", *["given stop", "said tool"] * 2, "said assistant"]
    assert order(client.get("session?id=s").text) == ["given", "said user", *work, "said user", "given", *work]


def test_a_slow_answer_holds_up_no_page_and_says_when_it_is_old(store, monkeypatch):
    monkeypatch.setattr(background, "PATIENCE", 0.01)
    may_answer = threading.Semaphore(0)

    def count(own):
        found = len(own.notes.list())
        with own.transcripts.log.reading():
            assert may_answer.acquire(timeout=60)
        return found

    def ask():
        visit = Visit(store, "", Wording("en"))
        return background.answer(visit, count), visit.pulse

    def wait():
        may_answer.release()
        while not (found := ask())[1]:
            pass
        return found[0]

    store.notes.add("One.")
    assert ask() == (background.Answer(None), "")
    assert wait() == background.Answer(1)
    store.notes.add("Two.")
    old, pulse = ask()
    assert (old.value, pulse) == (1, "") and old.as_of
    assert wait() == background.Answer(2)
