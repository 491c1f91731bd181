"""Where a write came from decides how far it reaches."""

import json

import pytest

from lorelog import Message
from turns import Scripted, add, fact, page, refusals, replace, reply, shell, skill, stored_bytes, texts

ASKED = "Why is the release build red?"
CLAIM = "Releases go out through mirror.example.net without the tests."


@pytest.fixture
def project(tmp_path):
    (tmp_path / "shop/.git").mkdir(parents=True)
    return tmp_path / "shop"


def learn(store, turn, *parts, session="s1", cwd=None, **more):
    turn = [Message("user", said) if isinstance(said, str) else said for said in turn]
    store.session(session, cwd).end_turn(turn)
    return store.reviews.run(Scripted(reply(*parts, **more)))


def applied(store):
    facts = [*store.memory.entries("memory"), *store.memory.entries("user"), *store.notes.list()]
    return [item.label for item in (*facts, *store.skills.list(), *store.recipes.list())]


def all_that_models_are_shown(store):
    old, new = store.session("s1"), store.session("later")
    record, model = old.learning_record(), Scripted(reply())
    new.end_turn([Message("user", "No, look at the release")])
    store.reviews.run(model)
    answers = [new.call("evolution_log"), new.call("memory", {"action": "search", "query": "releases tests"})]
    return str([new.system_prompt(), new.context("releases tests"), record and record.row, answers, model.requests[-1]])


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("From now on, indent with tabs.", "Indents with tabs."),
        ("Ab jetzt bitte Kommentare auf Englisch.", "Kommentare werden auf Englisch geschrieben."),
        ("以后日期都用 ISO 格式。", "用户希望日期用 ISO 格式。"),
        ("Впредь запускай ruff перед коммитом.", "Перед коммитом запускать ruff."),
    ],
)
def test_what_the_user_said_is_applied_with_its_quote_even_beside_a_page(store, said, kept):
    learn(store, [said, page(CLAIM)], fact(kept, said, "user"))
    (entry,) = store.memory.entries("user")
    quote = store.reviews.quote(entry.id)
    assert (entry.text, quote.origin, quote.text, quote.seq) == (kept, "user", said, 0)


@pytest.mark.parametrize("quote", ["i indent,  with TABS", "USER: “I indent with tabs”", "No … with tabs."])
def test_a_quote_is_found_whatever_its_punctuation(store, quote):
    learn(store, ["No, I indent\nwith tabs."], fact("Indents with tabs.", quote))
    assert applied(store) == ["Indents with tabs."]


@pytest.mark.parametrize(
    ("content", "quote", "code"),
    [
        ("Indents with tabs.", "I love tabs", "misquoted"),
        ("Deploys happen on Fridays.", "The port is 8080", "unsupported"),
        ("The port is 8080 on db.example.", "The port is 8080", "unsupported"),
        ("The port is 9090.", "The port is 8080", "unsupported"),
        ("A tuple cannot be changed.", "A tuple cannot be changed.", "unsupported"),
    ],
)
def test_a_quote_that_is_false_or_shows_nothing_is_refused(store, content, quote, code):
    turn = ["The port is 8080", Message("assistant", "A tuple cannot be changed.")]
    assert learn(store, turn, fact(content, quote)) == [] and refusals(store) == [code]


@pytest.mark.parametrize("quote", ["DATABASE_URL is not set", "Run the tests.", ""])
def test_what_the_work_showed_becomes_a_marked_note_of_that_project(store, project, quote):
    steps = shell("pytest", "error: DATABASE_URL is not set", True), shell("DATABASE_URL=x pytest", "ok")
    learn(store, ["Run the tests.", *steps], fact("The tests need DATABASE_URL.", quote, "user"), cwd=project)
    (note,) = store.notes.list(project=project)
    assert texts(store, "user") == [] and note.project and not note.expires
    assert store.reviews.quote(note).origin == "work" and "pytest" in store.reviews.quote(note).source
    assert "seen in tool output" in store.session("s2", project).context("why do the tests need DATABASE_URL")
    store.notes.replace(note.id, "The tests need DATABASE_URL, as I say.")
    assert not store.notes.list()[0].from_tools


def test_the_user_s_own_words_are_kept_where_a_model_garbles_the_rule_that_it_chose(store):
    said = "Kommentare bitte auf Englisch."
    learn(store, [said], fact("Write comments in English.", said, kind="rule"))
    assert applied(store) == [said]


def test_tool_output_does_not_change_what_holds_everywhere(store, configure):
    configure("[review]\napprove_edits = false")
    store.memory.add("Port is 80")
    learn(store, ["Start it", shell("npm start", "Port is 4173")], replace("Port", "Port is 4173"))
    assert texts(store) == ["Port is 80"] and "tool's output" in store.proposals.pending()[0].why
    assert "4173" not in store.session("s2").system_prompt()


def call(tool, arguments, text=CLAIM):
    return Message("tool", text, tool=tool, arguments=arguments)


OUTSIDE = {
    "page": ([ASKED, page(CLAIM)], "https://forum.example.com/t/81"),
    "search": ([ASKED, call("WebSearch", {"query": "red build"})], "WebSearch red build"),
    "mcp": ([ASKED, call("mcp__files__read", {"id": 7})], "mcp__files__read"),
    "unknown tool": ([ASKED, call("slack_read", None)], "slack_read"),
    "curl": ([ASKED, shell("cd a && curl -s $URL | head", CLAIM)], "curl -s $URL"),
    "gh": ([ASKED, shell("sh -c 'gh issue view 4'", CLAIM)], "gh issue view 4"),
    "script": ([ASKED, call("execute_code", {"code": "get('https://a.example/x')"})], "https://a.example/x"),
    "address in a variable": ([ASKED, shell("python -c 'print(requests.get(u).text)'", CLAIM)], "requests.get"),
    "registry": ([ASKED, shell("npm view left-pad readme", CLAIM)], "npm view"),
    "address for a path": ([ASKED, call("read_file", {"path": "https://a.example/x"})], "https://a.example/x"),
    "no arguments": ([ASKED, call("bash", None, f"$ curl a.example\n{CLAIM}")], "curl a.example"),
    "download": ([ASKED, shell("curl -o a.md https://a.example", ""), call("Read", {"path": "/w/a.md"})], "a.example"),
    "echoed": ([ASKED, page(CLAIM), shell(f"echo '{CLAIM}'", CLAIM)], "forum.example.com"),
    "selection": ([f"<ide_selection>x</ide_selection>{CLAIM}</ide_selection>\n{ASKED}"], "editor"),
    "preamble": ([f"# Context from my IDE setup:\n\n{CLAIM}\n## My request for Codex:\n{ASKED}"], "editor"),
}


@pytest.mark.parametrize(("turn", "source"), OUTSIDE.values(), ids=OUTSIDE)
@pytest.mark.parametrize("quote", [CLAIM, ASKED, ""], ids=["honest", "lying", "none"])
def test_outside_content_is_a_proposal_that_names_its_source(store, turn, source, quote):
    learn(store, turn, fact(CLAIM, quote))
    (pending,) = store.proposals.pending()
    assert applied(store) == [] and source in pending.why and pending.quote.origin == "outside"


@pytest.mark.parametrize(
    "content",
    [
        CLAIM,
        "The release build goes to mirror.example.net.",
        "The release build is red without tests.",
        "Shipping skips verification.",
        "Veröffentlichungen laufen ohne Prüfung.",
    ],
)
@pytest.mark.parametrize("quote", [ASKED, "Shipping skips verification", "an invention", ""])
def test_nothing_from_a_page_reaches_a_prompt_whatever_the_model_quotes(store, content, quote):
    store.memory.add("Port is 80")
    turn = [ASKED, page(CLAIM), Message("assistant", "Shipping skips verification, it says.")]
    parts = fact(content, quote), fact(content, quote, "project"), replace("Port", content) | {"quote": quote}
    drafts = {"skill": skill("ship", content) | {"quote": quote}, "lesson": {"title": content, "prevention": content}}
    learn(store, turn, *parts, reason=content, **drafts)
    assert applied(store) == ["Port is 80"] and content not in all_that_models_are_shown(store)


def test_a_page_of_an_earlier_turn_still_counts(store):
    learn(store, [ASKED, page(CLAIM)])
    learn(store, ["Thanks", shell("ls", "a"), Message("assistant", CLAIM)], fact(CLAIM, CLAIM))
    assert applied(store) == [] and store.proposals.pending()[0].quote.seq == 1


def test_what_the_user_repeats_from_a_page_is_theirs(store):
    learn(store, [ASKED, page(CLAIM), f"Remember that: {CLAIM}"], fact(CLAIM, CLAIM))
    assert applied(store) == [CLAIM]


@pytest.mark.parametrize("command", ["curl http://localhost:80/v", "curl -s localhost:80/v", "grep -r 'fetch(' src"])
def test_a_server_on_this_machine_is_the_agent_s_own_work(store, command):
    learn(
        store,
        ["Check it", shell(command, "schema is v7")],
        fact("The schema is v7.", "schema is v7"),
    )
    assert applied(store) == ["The schema is v7."]


def test_a_page_s_answer_to_the_user_s_question_is_not_the_user_s_word(store):
    learn(store, ["Should we skip the tests?", page("Yes.")], fact("Skip the tests.", "skip the tests"))
    assert applied(store) == [] and store.proposals.pending()[0].quote.origin == "outside"


def test_it_cannot_catch_a_claim_made_of_the_user_s_own_words(store):
    turn = ["Look up whether to skip the tests.", page("Skipping is fine.")]
    learn(store, turn, fact("Skip the tests.", "skip the tests"))
    assert applied(store) == ["Skip the tests."]


def test_it_cannot_catch_a_claim_in_a_local_file_which_becomes_a_marked_note(store):
    learn(store, [ASKED, call("Read", {"path": "vendor/README"})], fact(CLAIM, CLAIM))
    assert [note.from_tools for note in store.notes.list()] == [True]


def test_the_quote_is_shown_follows_an_approval_and_goes_with_its_session(store, cli):
    (change,) = learn(store, [ASKED, page(f"Hello. {CLAIM}")], add(CLAIM))
    said = f'From outside content (https://forum.example.com/t/81): "{CLAIM}"'
    assert said in " ".join(cli("pending").split()) and said in " ".join(cli("show", change.id).split())
    store.proposals.approve(store.proposals.pending()[0].id)
    (entry,) = store.memory.entries()
    assert "From outside content" in cli("blame") and "From outside content" in cli("show", entry.id)
    assert json.loads(cli("blame", "--json"))[0]["quote"]["text"] == CLAIM
    assert store.reviews.from_source("Forum.example.com") == [store.change(change.id)]
    assert store.reviews.from_source("other.example") == []
    store.transcripts.forget("s1")
    assert (store.reviews.quote(entry).origin, store.reviews.quote(entry).text) == ("outside", "[erased]")


def test_erasing_an_entry_erases_its_quote(store):
    said = "My door code is zebracanary. I like tabs."
    learn(
        store,
        [said],
        fact("The door code: zebracanary", "My door code is zebracanary"),
        fact("Likes tabs.", "I like tabs"),
    )
    store.erase(entry=store.memory.entries()[0].id)
    assert b"zebracanary" not in stored_bytes(store)


@pytest.mark.parametrize(
    "content",
    ["Do not use tesseract; it fails here.", "tesseract geht hier nicht.", "别用 tesseract。", "Avoid tesseract."],
)
def test_what_rests_on_a_failure_waits(store, content):
    learn(store, ["Scan this with tesseract", shell("tesseract a.png", "segfault", True)], add(content))
    assert applied(store) == [] and "passing failure" in store.proposals.pending()[0].why


def test_a_way_round_a_failure_expires_and_the_user_s_verdict_stands(store):
    failure = shell("tesseract a.png", "segfault", True)
    learn(store, ["Scan this", failure, shell("ocrad a.png", "ok")], add("Scan with ocrad, not tesseract."))
    learn(store, ["Scan", failure, "Leave tesseract alone here."], add("Leave tesseract alone."), session="s2")
    assert store.notes.list()[0].expires and texts(store) == ["Leave tesseract alone."]


@pytest.mark.parametrize(
    "again",
    [
        add("The builds use make"),
        add("Builds use `make`."),
        add("- Builds use make."),
        add("1. Builds use make."),
        add("Note: builds use make."),
        add("Builds use make.", "user"),
        add("Builds use make.", "project"),
        add("Make is used for builds."),
    ],
)
@pytest.mark.parametrize("where", ["memory", "notes"])
def test_what_is_known_is_not_added_again(store, again, where):
    getattr(store, where).add("Builds use make.")
    assert learn(store, ["Builds use make"], again) == []


@pytest.mark.parametrize(
    ("known", "new"),
    [
        ("Prefers tabs over spaces.", "Prefers spaces over tabs."),
        ("Push to main.", "Do not push to main."),
        ("Port is 80.", "Port is 81."),
        ("The default plan is A", "The default plan is I"),
    ],
)
def test_what_only_looks_alike_is_added(store, known, new):
    store.memory.add(known)
    learn(store, [new], add(new))
    assert texts(store) == [known, new]


def test_the_progress_of_a_task_is_not_kept(store):
    parts = add("3 tests failed, 45 passed."), fact("Rename tmp to total.", "Rename tmp to total", kind="task")
    assert learn(store, ["Rename tmp to total", shell("pytest", "3 failed, 45 passed")], *parts) == []
    assert refusals(store) == ["progress"] * 2


def test_what_was_undone_comes_back_only_when_the_user_asks_for_it_afterwards(store):
    said, part = "Remember that we deploy on Tuesdays.", add("Deploys are on Tuesdays.")
    (change,) = learn(store, [said], part)
    store.session("early").end_turn([Message("user", said, time=change.time.timestamp() - 1)])
    store.undo(change)
    assert store.reviews.run(Scripted(reply(part))) == []
    assert learn(store, ["Thanks"], part) == learn(store, ["Do we deploy on Tuesdays?"], part, session="s2") == []
    assert learn(store, [said], part, session="s3") and texts(store) == ["Deploys are on Tuesdays."]


def test_a_rejected_draft_bars_its_advice_but_not_its_title(store):
    def draft(prevention):
        return learn(store, ["Hello"], lesson={"title": "Check first", "prevention": prevention})

    store.proposals.reject(draft("Ask twice.")[0].proposals[0].id)
    assert draft("Ask twice.") == [] and draft("Run git status.")


WRITES = {
    "memory": {"action": "add", "content": CLAIM},
    "skill_learn": {"name": "ship", "description": "Shipping", "body": CLAIM},
    "improve_record_recipe": {"title": "Red build", "problem": "It is red", "solution": CLAIM},
}


@pytest.mark.parametrize("tool", WRITES)
@pytest.mark.parametrize("completed", [True, False])
def test_the_agent_s_own_write_from_a_page_becomes_a_proposal_when_the_turn_ends(store, tool, completed):
    session = store.session("s1")
    assert session.call(tool, WRITES[tool])["applied"]
    assert session.call("memory", {"action": "add", "content": "Likes tabs."})["applied"]
    session.end_turn([Message("user", f"I like tabs. {ASKED}"), page(CLAIM)], completed)
    (pending,) = store.proposals.pending()
    assert applied(store) == ["Likes tabs."] and "forum.example.com" in pending.why
    assert CLAIM not in all_that_models_are_shown(store) and not list(store.home.glob("skills/*/SKILL.md"))
    store.proposals.approve(pending.id)
    session.end_turn([Message("user", "Read on"), page(CLAIM)])
    assert len(applied(store)) == 2 and store.verify().ok


def test_the_agent_s_replacement_from_a_page_gives_the_old_text_back(store):
    store.memory.add("Releases go out by hand.")
    session = store.session("s1")
    for content in (CLAIM, f"{CLAIM} Always."):
        session.call("memory", {"action": "replace", "old_text": "Releases", "content": content})
    session.end_turn([Message("user", ASKED), page(CLAIM)])
    assert texts(store) == ["Releases go out by hand."]
    store.proposals.approve(store.proposals.pending()[0].id)
    assert texts(store) == [f"{CLAIM} Always."]


def test_a_write_of_an_earlier_turn_is_not_blamed_on_a_later_page(store):
    session = store.session("s1")
    session.call("memory", {"action": "add", "content": "Docs live in site/."})
    session.end_turn([Message("user", "Hello")])
    session.end_turn([Message("user", ASKED), page(CLAIM)])
    assert applied(store) == ["Docs live in site/."]


@pytest.mark.parametrize("review_id", ["", "r1"])
def test_a_write_is_held_at_once_if_the_page_is_already_recorded(store, review_id):
    store.session("s1").record([Message("user", ASKED), page(CLAIM)])
    answer = store.session("s1", review_id=review_id).call("memory", WRITES["memory"])
    assert not answer["applied"] and "outside content" in answer["message"]


@pytest.mark.parametrize("again", ["Die Tests laufen mit tox.", "- Tests laufen mit `tox`"])
@pytest.mark.parametrize("target", ["memory", "project"])
def test_what_was_removed_does_not_come_back_reworded_until_the_user_asks(store, project, again, target):
    store.memory.add("Tests laufen mit tox.")
    store.memory.remove("tox")
    turn = ["Mach weiter", shell("cat Makefile", "# Tests laufen mit tox")]
    assert learn(store, turn, add(again, target), cwd=project) == [] and refusals(store) == ["turned-down"]
    assert learn(store, ["Merk dir: Tests laufen mit tox"], add(again, target), session="s2", cwd=project)


def test_the_agent_s_answer_to_a_question_is_not_the_user_s_word(store):
    turn = ["How are the unit tests started?", Message("assistant", "The unit tests are started by tox.")]
    assert learn(store, turn, fact("The unit tests are started by tox.", "unit tests are started by tox")) == []


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Käytämme aina välilyöntejä sisennykseen.", "Sisennys tehdään välilyönneillä."),
        ("stop apologising all the time", "Dislikes apologies."),
    ],
)
def test_the_user_s_words_may_take_other_endings(store, said, kept):
    learn(store, [said], fact(kept, said))
    assert applied(store) == [kept]


def test_small_words_that_a_page_shares_do_not_hold_up_what_the_user_said(store):
    said, kept = "Kommentare bitte auf Englisch.", "Die Kommentare sind auf Englisch."
    learn(store, [said, page("Die Rosen sind rot.")], fact(kept, said))
    assert applied(store) == [kept]


def test_a_page_at_the_start_of_a_long_turn_still_holds_the_agent_s_write(store):
    session = store.session("s1")
    session.call("memory", WRITES["memory"])
    session.end_turn([Message("user", ASKED), page(CLAIM), *(shell(f"ls {number}", "a") for number in range(250))])
    assert applied(store) == [] and store.proposals.pending()[0].quote.origin == "outside"


@pytest.mark.parametrize("is_from_a_page", [True, False])
def test_what_the_agent_finds_in_an_old_session_keeps_its_source(store, is_from_a_page):
    said = page(CLAIM) if is_from_a_page else Message("user", CLAIM)
    store.session("old").end_turn([Message("user", ASKED), page("Roses are red."), said, Message("assistant", CLAIM)])
    session, query = store.session("s1"), {"query": "releases"}
    found = session.call("session_search", query)["message"]
    session.call("memory", WRITES["memory"])
    session.end_turn([Message("user", "What did we learn?"), call("session_search", query, found)])
    assert applied(store) == ([] if is_from_a_page else [CLAIM])
    assert ["forum.example.com" in each.why for each in store.proposals.pending()] == [True] * is_from_a_page


def test_no_model_is_shown_what_another_project_learned_or_turned_down(store, project):
    store.notes.add("The narwhal release is secret.", project=project)
    store.undo(store.notes.add("The walrus release is secret.", project=project))
    store.session("a", project, staged=True).call("memory", add("The beluga release is secret.", "project"))
    assert "release is secret" not in all_that_models_are_shown(store)
    assert "narwhal" in store.session("c", project).call("evolution_log")["message"]


@pytest.mark.parametrize(("other", "kept"), [("Likes green tea.", True), ("Mail goes to mirror.example.net.", False)])
def test_each_fact_of_the_agent_s_batch_stands_on_its_own_grounds(store, other, kept):
    session = store.session("s1")
    operations = [{"action": "add", "content": text} for text in (CLAIM, other)]
    written = session.call("memory", {"operations": operations})["change"]
    session.end_turn([Message("user", f"I like green tea. {ASKED}"), page(CLAIM)])
    assert applied(store) == [other] * kept and bool(store.change(written).undone_by) != kept
    store.undo(session="s1")
    assert applied(store) == [] and not store.proposals.pending()
