"""What an erasure takes, and what it leaves."""

import html
import io
import json
import quopri
import shlex
import shutil
import sys
import textwrap
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest

import lorelog
import turns
from acts import projected, review, texts
from lorelog import Message
from lorelog.decide import erased
from lorelog.text.matcher import TextMatcher, patterns
from refusals import refused
from traces import assert_sound, traces

PHRASE = 'Quillhaven\'s gate & <café> code/is 7731 "zebra"\n- ask Ottoline for more'


def prefixed(text, form):
    return "".join(form.format(n=n, line=line) + "\n" for n, line in enumerate(f"above\n{text}\nbelow".split("\n"), 98))


SPELLINGS = {
    "form": quote_plus,
    "url twice": lambda text: quote(quote(text)),
    "html": html.escape,
    "html numbers": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    "shell quotes": shlex.quote,
    "shell backslashes": lambda text: "".join(c if c.isalnum() or c == "\n" else f"\\{c}" for c in text),
    "go json": lambda text: json.dumps(text).replace("&", "\\u0026").replace("<", "\\u003c"),
    "php json": lambda text: json.dumps(text).replace("/", "\\/"),
    "json in json": lambda text: json.dumps({"a": json.dumps({"b": json.dumps(text)})}),
    "python bytes": lambda text: repr(text.encode()),
    "rust": lambda text: text.replace("é", "\\u{e9}"),
    "mail": lambda text: quopri.encodestring(text.encode()).decode().replace("Otto", "Otto=\n"),
    "curly quotes": lambda text: text.replace("'", "\u2019").replace('"zebra"', "\u201czebra\u201d"),
    "bold": lambda text: text.replace("gate", "**gate**"),
    "html tags": lambda text: html.escape(text).replace("gate", '<span class="hit"><b>gate</b></span>'),
    "wrapped": lambda text: textwrap.fill(text, 14, subsequent_indent="  > "),
    "cut at a column": lambda text: "\n".join(text[at : at + 9] for at in range(0, len(text), 9)),
    "cat -n": lambda text: prefixed(text, "{n:6}\t{line}"),
    "arrows": lambda text: prefixed(text, "{n:6}→{line}"),
    "grep -n": lambda text: prefixed(text, "src/a.md:{n}:{line}"),
    "diff": lambda text: prefixed(text, "-{line}"),
    "numbered diff in json": lambda text: json.dumps(prefixed(text, "{n} +  {line}")),
}


def imported(store, cli, path, *said):
    """Record (role, text, time) as the hook and the importers do."""
    records = [
        {"type": role, "uuid": f"u{n}", "sessionId": path.stem, "timestamp": time.isoformat()}
        | {"message": {"role": role, "content": [{"type": "text", "text": text}]}}
        for n, (role, text, time) in enumerate(said)
    ]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    cli("import", "claude-code", path)
    return [message.text for message in store.transcripts.read(path.stem)]


def test_it_goes_however_it_is_escaped_and_is_not_recorded_again(store, cli, tmp_path):
    said = [f"Start {spell(PHRASE)} finish" for spell in SPELLINGS.values()]
    store.transcripts.record("s1", [Message("tool", text) for text in said])
    assert store.erase(PHRASE).messages == len(said)
    again = imported(store, cli, tmp_path / "s2.jsonl", *[("assistant", text, datetime.now(UTC)) for text in said])
    for kept in ([message.text for message in store.transcripts.read("s1")], again):
        for name, text in zip(SPELLINGS, kept, strict=True):
            assert text.startswith("Start ") and text.endswith(" finish") and text.count("[erased]") == 1, name
    assert traces("quillhav", store.home) == traces("ottolin", store.home) == []
    assert_sound(store)


def test_a_live_session_does_not_store_it_again_from_a_tool(store, tmp_path):
    store.notes.add("The gate opens with plumtree-heron.")
    store.erase("plumtree-heron")
    call = {"command": "gate --word plumtree-heron"}
    for n in range(4):
        session = store.session(f"s{n}", cwd=tmp_path)
        session.after_tool("bash", call, error="Error: plumtree-heron was refused")
        session.after_tool("bash", {"command": "sudo gate --word plumtree-heron"})
        step = Message("tool", "WORD=plumtree-heron", tool="bash", arguments=call)
        session.end_turn([Message("user", "Open it"), step, Message("assistant", "I used plumtree-heron.")])
    assert store.rules.errors() and store.transcripts.read("s3")[2].text == "I used [erased]."
    assert traces("plumtree", store.home) == []
    session.record([Message("user", "plumtree-heron is public now")])
    assert store.transcripts.read("s3")[3].text == "plumtree-heron is public now"
    assert_sound(store)


def test_what_the_user_says_afterwards_is_recorded_as_it_is(store, cli, tmp_path):
    store.memory.add("Project Falcon is secret.")
    store.erase("Project Falcon")
    early, late = (datetime.now(UTC) + timedelta(minutes=minutes) for minutes in (-1, 1))
    said = [("user", "Project Falcon!", early), ("user", "Project Falcon!", late)]
    assert imported(store, cli, tmp_path / "s.jsonl", *said) == ["[erased]!", "Project Falcon!"]


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("Ann", "Planning with Ann, Anna and ann_b; an n.", "Planning with [erased], Anna and [erased]_b; an n."),
        ("well", "We'll do well", "We'll do [erased]"),
        ("cafe", "café cafe", "café [erased]"),
        ("C++", "C, C# and C++.", "C, C# and [erased]."),
        ("10.0.0.1", "10.0.0.12 100.0.1 10.0.0.1:80", "10.0.0.12 100.0.1 [erased]:80"),
        ("Project Falcon", "the project. Falcon, project\nfalcon", "the project. Falcon, [erased]"),
        ("hunter2hunter2", "mysql -phunter2hunter2x", "mysql -p[erased]x"),
        ("老虎", "密码是老虎吗", "密码是[erased]吗"),
    ],
)
def test_a_word_is_matched_as_a_word_and_a_key_anywhere(text, before, after):
    assert TextMatcher([text]).erase(before) == after
    assert erased.without([erased.fingerprint(patterns(text)[0], "salt", 0)], before) == after


def test_matching_inside_words_can_be_asked_for(store):
    store.memory.add("Planning with Ann")
    store.erase("Ann", inside_words=True)
    assert texts(store) == ["Pl[erased]ing with [erased]"]


def test_the_dry_run_shows_each_match_in_its_line(store, cli, monkeypatch):
    store.skills.learn("ship", "Ships", "Planning first.\nCall Ann at noon.\nThen thank Ann.")
    store.transcripts.record("s1", [Message("user", "Hello\nIs Ann in?")])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Ann")))
    printed = cli("erase")
    for line in ("Call [erased] at noon.", "Then thank [erased].", "message 0 of session s1", "Is [erased] in?"):
        assert line in printed
    assert "Planning" not in printed and "Call Ann" in store.skills.get("ship").text


@pytest.mark.parametrize("by", ["entry", "change"])
def test_a_skill_loses_its_short_fields_and_nothing_else_does(store, by):
    store.memory.add("Use version 1 of GitHub's runner, then quux.")
    store.skills.learn("other", "Stays", "npm install\nquux", files={"VERSION": "1"})
    store.transcripts.record("s1", [Message("user", "1 quux, npm install")])
    before = projected(store.home)
    files = {"VERSION": "1", "wombat.txt": "numbat"}
    change = store.skills.learn("okapi", "Dingo", "npm install\nquux\nkoala", files=files, reason="quokka")
    (store.home / "skills/okapi/.SKILL.md.bak-1").write_text("koala\n")
    store.erase(**{by: change.id if by == "change" else "okapi"})
    assert {path: data for path, data in projected(store.home).items() if ".bak" not in path} == before
    assert store.transcripts.read("s1")[0].text == "1 quux, npm install"
    assert not any(traces(word, store.home) for word in ("okapi", "dingo", "koala", "wombat", "numbat", "quokka"))
    assert "1" not in [file.text for file in store.change(change.id).steps[0].after.files.values()]
    assert_sound(store)


def test_a_lesson_loses_its_title_scope_and_keywords_and_nothing_else_does(store):
    store.memory.add("We use GitHub and Git.")
    lesson = store.lessons.add("Git", "Oops", "Rebase.", scope="okapi", keywords="koala").steps[0].after
    store.lessons.disable(lesson.id)
    store.erase(entry=lesson.id)
    assert texts(store) == ["We use GitHub and Git."] and not store.lessons.list()
    assert not any(traces(word, store.home) for word in ("okapi", "koala", "rebase"))
    assert_sound(store)


def test_a_short_entry_goes_from_its_review_and_its_proposals(store):
    turns.review(store, turns.reply(turns.add("Okapi."), turns.add("Builds use make.")))
    store.acting("review").memory.replace("Okapi", "Something else.")
    store.erase(entry="Okapi")
    assert traces("okapi", store.home) == [] and texts(store) == ["Builds use make."]
    assert_sound(store)


def test_an_erasure_by_entry_survives_a_restore(store, tmp_path):
    store.memory.add("Okapi")
    store.memory.add("An okapi is an animal.", "user")
    store.backup(tmp_path / "monday")
    store.erase(entry=store.memory.entries()[0].id)
    store.restore(tmp_path / "monday", replace=True)
    assert texts(store) == [] and texts(store, "user") == ["An okapi is an animal."]
    assert_sound(store)


def test_it_reaches_what_a_restore_set_aside(store, tmp_path):
    store.memory.add("The key is zebracanary7731.")
    store.backup(tmp_path / "monday")
    store.restore(tmp_path / "monday", replace=True)
    store.erase("zebracanary7731")
    assert traces("zebracanary7731", store.home) == []


def test_a_review_may_edit_an_item_in_which_a_person_wrote_the_text_again(store):
    store.memory.add("Project Falcon is secret.")
    store.erase("Project Falcon")
    store.acting("agent").skills.learn("ship", "Ships", "Announce Project Falcon.")
    assert review(store, append=("ship", "Then tag it."))


def test_the_fingerprint_in_a_format_1_store_still_bars_its_text(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data/format-1/store", tmp_path / "store")
    with lorelog.open(tmp_path / "store") as store:
        for text in ("7731-zebra", "7731%2Dzebra"):
            with refused("erased"):
                review(store, add=[f"The door opens to {text}."])
        assert review(store, add=["The door opens to 7731-zebrb."])
