"""What each page holds, whatever the store holds."""

import re
from string import Formatter

import pytest

from lorelog import Message
from lorelog.core.settings import Settings
from lorelog.panel.app import VIEWS
from lorelog.panel.views.settings import fields
from lorelog.panel.wording import LANGUAGES, strings
from panels import LISTS, details
from turns import add, replace, reply, review, skill, work

MARKUP = "<b x='1' y=\"2\">bold</b>"


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_view_is_drawn_and_none_writes(week, client, language):
    before = list(week.log(routine=True))
    for path in dict.fromkeys([*LISTS, *details(week)]):
        page = client.get(path, headers={"Accept-Language": language})
        assert page.status_code == 200 and f'<html lang="{language}"' in page.text, path
        assert not re.search(r'(src|href)="(?![.?#])', page.text), "nothing is loaded from elsewhere"
    assert list(week.log(routine=True)) == before


def test_looking_at_an_empty_store_does_not_create_it(store, client):
    assert {client.get(path).status_code for path in LISTS} == {200}
    assert not store.home.exists()


@pytest.mark.parametrize("value", ["", "zzzz", "-1", "9" * 40, "\0", "²", "0001-01-01", "9999-12-31", MARKUP])
def test_no_address_breaks_a_page(week, client, value):
    names = ["id", "at", "name", "change", "session", "before", "until", "from", "page", "offset", "q", "kind", "role"]
    for path in VIEWS:
        for name in names:
            page = client.get(path, params={name: value})
            assert page.status_code in (200, 400, 404, 409) and "<b x" not in page.text, (path, name)


def test_stored_markup_is_text_on_every_page(store, client):
    store.memory.add(f"One {MARKUP}", reason=MARKUP)
    store.lessons.add(MARKUP, MARKUP, MARKUP, keywords=MARKUP, scope=MARKUP)
    store.recipes.add(MARKUP, MARKUP, MARKUP)
    store.rules.add(MARKUP, {MARKUP: MARKUP}, reason=MARKUP)
    store.session(MARKUP).after_tool("bash", {"command": MARKUP}, error=MARKUP)
    store.transcripts.record(MARKUP, [Message("tool", MARKUP, tool=MARKUP)], source=MARKUP, project=MARKUP)
    learned = reply(add(MARKUP), replace("One", MARKUP * 2), skill=skill("a", MARKUP), reason=MARKUP)
    review(store, learned, turn=work(MARKUP), session=MARKUP)
    pages = {path: client.get(path).text for path in (*LISTS, *details(store), "search?q=bold")}
    assert [path for path, page in pages.items() if "<b x" in page] == []
    assert all("&lt;b x" in pages[path] for path in ("", "memory", "timeline", "lessons", "rules", "search"))


def test_a_damaged_store_or_a_bad_config_is_named_on_every_page(store, client, configure):
    configure("[memory")
    assert "config.toml" in client.get("memory").text and 'name="text"' in client.get("settings").text
    configure("")
    (store.home / "learning.db").write_bytes(b"not a database" * 500)
    assert all("damaged" in client.get(path).text for path in ("", "memory", "timeline", "skills", "rules"))


def test_both_languages_have_every_string_and_setting():
    def blanks(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name is not None}

    assert [key for key, (english, chinese) in strings().items() if not blanks(chinese) <= blanks(english)] == []
    names = [field.name for table in fields(Settings()).values() for field in table]
    assert [name for name in names if f"setting.{name}" not in strings()] == []


def test_a_rule_or_lesson_that_could_never_apply_is_refused(store, client, tmp_path):
    (folder := tmp_path / "shop/.git").mkdir(parents=True)
    lesson = {"noun": "lesson", "title": "Push", "remedy": "Look first."}
    for action, form in (("add-rule", {"tool": "bash"}), ("save-advice", lesson)):
        assert not client.post(action, json=form | {"project": f"{tmp_path}/typo"}).json()["ok"]
        assert client.post(action, json=form | {"project": f"{folder}/"}).json()["ok"]
    assert not client.post("add-rule", json={"tool": "bash", "arguments": '"git push"'}).json()["ok"]
    assert [item.project for item in (*store.rules.list(), *store.lessons.list())] == [str(folder.parent)] * 2


def test_a_proposal_that_was_replaced_after_the_page_was_drawn_is_not_approved(store, client):
    store.memory.add("Builds use make.")
    store.acting("review", "s1").memory.replace("make", "Builds use ninja.")
    (seen,) = re.findall(r'action="./decide">\s*<input type="hidden" name="id" value="([^"]+)"', client.get("").text)
    store.acting("review", "s2").memory.replace("make", "Builds use bazel.")
    assert not client.post("decide", json={"id": seen, "verdict": "approve"}).json()["ok"]
    assert [entry.text for entry in store.memory.entries()] == ["Builds use make."]


def test_the_inbox_knows_that_a_login_reviews(store, client):
    assert "No model is set" in client.get(LISTS[0]).text
    store.home.mkdir(parents=True, exist_ok=True)
    (store.home / "config.toml").write_text('[[review.clients]]\nharness = "codex"\nprogram = "codex"\n')
    page = client.get(LISTS[0]).text
    assert "Turns in codex are reviewed on your own login." in page and "No model is set" not in page
