from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import lorelog
from lorelog import Message
from refusals import refused
from talk import places, say

TEXTS = [
    "We moved to blue-green deploys.",
    "FIXME: retry the upload",
    "The bug is in lib/io.py, near the top.",
    "It won't start.",
    "See #88 for that.",
    "The disk is 75% full.",
    "It is written in C++ now.",
    "The port is half open.",
    "Cats AND dogs",
    "The columns are a,b",
    "Pass --no-verify to skip it.",
    "Call get_user_name first.",
    "Then parseHTTPHeader fails.",
    "Plan C is in C# instead.",
    "周五把redis缓存迁到新机房",
    "我家的猫叫年糕",
    "東京のサーバーを再起動しました",
    "서버를 다시 시작했습니다",
    "Привет, сервер упал",
    "Meet at the Café Zürich",
    "It shipped 🎉",
    "Use x => y there",
    "型号是ＡＢＣ１２３",
]
ODD = st.one_of(
    st.text(st.characters()),
    st.lists(st.sampled_from([*"\"'*^:(){}+-,.\\%\0“”「」 ＂\ud83d的猫ͅ", "AND", "NEAR", "NOT", "redis", "C++"])).map(
        "".join
    ),
)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    with lorelog.open(tmp_path_factory.mktemp("mixed")) as store:
        for number, text in enumerate(TEXTS):
            say(store, str(number), text)
        store.memory.add("Redis runs on 猫.")
        yield store


@pytest.mark.parametrize(
    "query",
    [
        "blue-green",
        "FIXME: retry",
        "lib/io.py",
        "io.py",
        "won't",
        "#88",
        "75%",
        "C++",
        "C#",
        "half open",
        "AND",
        "a,b",
        "--no-verify",
        "get_user_name",
        "parseHTTPHeader",
        "缓存",
        "redis",
        "redis缓存",
        "新机房",
        "猫",
        "サーバー",
        "서버",
        "сервер",
        "Café",
        "🎉",
        "=>",
        "ＡＢＣ１２３",
    ],
)
def test_text_is_found_as_it_was_written_and_marked(mixed, query):
    assert f"«{query}»" in mixed.transcripts.search(query)[0].snippet


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ('"half open', "«half open»"),
        ("缓存 OR 机房", "«缓存»迁到新«机房»"),
        ("deploying", "«deploys»"),
        ("C++17", "«C++»"),
        ("upload retry", "«retry» the «upload»"),
        ("cafe zurich", "«Café Zürich»"),
        ("ПРИВЕТ", "«Привет»"),
        ("abc123", "«ＡＢＣ１２３»"),
        ("won’t", "«won»'«t»"),
        ("parseHTTP*", "«parseHTTP»"),
        ("How full was the disk?", "«disk»"),
        ("我的猫叫什么名字？", "«猫叫»"),
    ],
)
def test_text_is_found_in_other_forms(mixed, query, marked):
    assert marked in mixed.transcripts.search(query)[0].snippet


@given(ODD)
@example("a " * 5000)
@example(" ".join(f'"w{n} x"' for n in range(400)))
@example("".join(map(chr, range(0x4E00, 0x5E00))))
def test_any_text_is_a_valid_query(mixed, query):
    for hit in mixed.transcripts.search(query):
        assert "«" in hit.snippet or not query.isascii() or "*" in query
    mixed.transcripts.search_learned(query)
    assert not (mixed.home / "index.lock").exists()  # a syntax error would have been taken for damage


@given(ODD.filter(lambda text: text.strip() and len(text) < 500))
def test_any_message_is_found_by_its_own_text(tmp_path_factory, text):
    with lorelog.open(tmp_path_factory.mktemp("own")) as store:
        say(store, "s", text)
        assert places(store, text) == [("s", 0)]


def test_quotes_ask_for_a_phrase(store):
    say(store, "s", "the cache is cold", "a cold cache at boot", "cold boot")
    assert places(store, '"cold cache"') == places(store, "“cold cache” boot") == [("s", 1)]
    assert len(places(store, "cold cache")) == 3


def test_a_question_finds_an_irregular_verb(store):
    say(store, "old", "We bought the spare disks on Monday.")
    say(store, "new", "We tested the spare disks on Monday.")
    assert "«bought»" in store.transcripts.search("When did we buy spare disks?")[0].snippet


def test_the_answer_to_a_question_is_lifted_by_its_neighbour(store):
    say(store, "a", "Which port does the staging database use?", "The port is 5433 at present.")
    say(store, "b", "Something else.", "The port is 8080 at present.")
    found = places(store, "staging database port")
    assert found.index(("a", 1)) < found.index(("b", 1))


@pytest.mark.parametrize("where", [{}, {"role": "tool"}, {"kind": "scheduled"}])
@pytest.mark.parametrize(
    ("query", "common"),
    [
        ("E4711", "another error"),
        ("--force", "they force it"),
        ("universal", "the university"),
        ("src/app.py", "app in src, py"),
        ("cold cache", "the cache is cold"),
        ("error E4711", "another error"),
        ("新机房", "新机器和机房"),
    ],
)
def test_an_exact_rare_match_comes_first_however_old(store, query, common, where):
    say(store, "old", f"Long ago we saw {query} there.", **where)
    say(store, "new", *[common] * 700)
    assert places(store, query)[0] == ("old", 0)


def test_scheduled_sessions_do_not_drown_a_human_one(store):
    say(store, "human", "How long should we keep each backup? I think that retention of a month is enough.")
    for night in range(300):
        say(store, f"cron-{night}", "backup ok", role="assistant", kind="scheduled")
    assert places(store, "backup")[0] == ("human", 0)


def test_chinese_questions_find_their_answers(store):
    """A made-up chat. Some questions share no word with their answer, so not all can be met."""
    questions = []
    text = (Path(__file__).parents[1] / "data/chinese-chat.txt").read_text("utf-8")
    for session, lines in enumerate(text.split("\n", 1)[1].split("\n\n")):
        for line in lines.splitlines():
            if not line.startswith("?"):
                (seq,) = say(store, str(session), line)
            else:
                questions.append((line[2:], (str(session), seq)))
    assert sum(answer in places(store, question, limit=3) for question, answer in questions) >= 0.8 * len(questions)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"session": "a"}, "a"),
        ({"session": "none"}, ""),
        ({"exclude": "a"}, "bc"),
        ({"project": "/p"}, "ab"),
        ({"source": "dsh"}, "b"),
        ({"kind": "subagent"}, "c"),
        ({"role": "tool"}, "c"),
        ({"role": ["user", "assistant"]}, "ab"),
        ({"since": "2021-01-01"}, "bc"),
        ({"until": "2023-01-01", "project": "/p", "role": "assistant"}, "b"),
    ],
)
@pytest.mark.parametrize("query", ["deploy", "=>"])
def test_filters(store, query, filters, expected):
    record = store.transcripts.record
    record("a", [Message("user", "deploy =>", 1.6e9)], project="/p", source="hermes")
    record("b", [Message("assistant", "deploy =>", 1.65e9)], project="/p", source="dsh")
    record("c", [Message("tool", "deploy =>", 1.7e9)], kind="subagent")
    assert "".join(sorted(session for session, _ in places(store, query, **filters))) == expected


@pytest.mark.parametrize("query", ["deploy", "deploy docs", "when do we deploy the docs site"])
@pytest.mark.parametrize("one_per_session", [False, True])
def test_pages_fit_together_and_reach_every_match(store, query, one_per_session):
    for session in range(50):
        say(store, str(session), *(f"deploy {'docs ' * (n % 2)}{'site ' * (session % 3)}" for n in range(6)))
    whole = places(store, query, limit=1000, one_per_session=one_per_session)
    pages = [places(store, query, limit=37, offset=at, one_per_session=one_per_session) for at in range(0, 333, 37)]
    assert [hit for page in pages for hit in page] == whole
    assert len(set(whole)) == len(whole) == (50 if one_per_session else 300)


def test_a_snippet_is_one_short_line_around_the_match(store):
    say(store, "s", "start " + "filler\n" * 500 + "the art of restarting " + "filler " * 500)
    (hit,) = store.transcripts.search("art")
    assert hit.snippet[0] == hit.snippet[-1] == "…" and "the «art» of restarting" in hit.snippet
    assert len(hit.snippet) < 220 and "\n" not in hit.snippet


def test_what_was_learned_is_searched_on_request(store):
    store.memory.add("Deploys go through staging.")
    store.skills.learn("ship", "Deploy the site", "Run make.")
    store.lessons.add(title="Late deploy", mistake="It was Friday", prevention="Wait", keywords="friday")
    assert sorted(hit.type for hit in store.transcripts.search_learned("deploying")) == ["lesson", "memory", "skill"]
    assert places(store, "deploying") == []


@pytest.mark.parametrize("options", [{"query": None}, {"limit": -1}, {"offset": "1"}, {"role": "x"}, {"kind": "x"}])
def test_bad_arguments_are_refused(store, options):
    with refused("bad-argument"):
        store.transcripts.search(**{"query": "x"} | options)


@pytest.mark.parametrize("word", ["deployment", "configuration", "running", "authentication", "happily", "libraries"])
def test_every_start_of_a_word_finds_it(store, word):
    say(store, "s", f"about {word} today", "something else")
    assert [length for length in range(3, len(word) + 1) if places(store, f"{word[:length]}*") != [("s", 0)]] == []


def test_a_keyword_finds_a_form_that_the_stemmer_misses(store):
    say(store, "s", "The deployment failed.")
    assert store.transcripts.search("deploy")[0].snippet == "The «deployment» failed."
