import json

import pytest

from lorelog.text.sameness import wording
from repositories import repository


def held(store):
    return [entry.text for entry in store.memory.entries("memory")], sorted(note.text for note in store.notes.list())


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("The staging database listens on port 5433.", "staging database listens on port 5433", True),
        ("Tests are run with pytest.", "Run the tests using `pytest`!", True),
        ("Don't push to main.", "Do not push to main", True),
        ("部署前先运行测试。", "部署前，先运行测试", True),
        ("The API listens on port 8080.", "The API listens on port 8081.", False),
        ("Keep two backups.", "Keep three backups.", False),
        ("Install with npm.", "Install with pnpm.", False),
        ("Ask Robert about billing.", "Ask Roberts about billing.", False),
        ("Push to main.", "Don't push to main.", False),
        ("Always squash commits.", "Never squash commits.", False),
        ("Use pnpm, not npm.", "Use npm, not pnpm.", False),
        ("The gateway calls billing.", "Billing calls the gateway.", False),
        ("Staging is 80, production is 81.", "Staging is 81, production is 80.", False),
        ("Run ls -a", "Run ls -A", False),
        ("Logging is on.", "Logging is off.", False),
        ("It is written in C.", "It is written in C++.", False),
        ("The database is on port 5433.", "The staging database is on port 5433.", False),
        ("要推送到主分支", "不要推送到主分支", False),
    ],
)
def test_only_what_says_the_same_is_a_duplicate(one, other, same):
    assert wording(one).says_the_same_as(wording(other)) == wording(other).says_the_same_as(wording(one)) == same


def test_one_proposal_does_it_all_and_one_undo_takes_it_back(store, tmp_path, clock):
    shop = repository(tmp_path / "shop")
    store.notes.add("Deploys are frozen.", expires="2w", project=shop)
    store.notes.add("Tests are run with pytest.")
    store.notes.add("Run the tests with pytest", project=shop)
    for text in ("The shop repo builds with make.", "The printer is upstairs.", "Always answer in French."):
        store.memory.add(text)
    before = held(store)
    clock.wait(100)
    tidied = store.tidy()
    assert [each.why for each in tidied.findings] == ["expired", "duplicate", "one project", "stale"]
    assert store.tidy().proposal.id == tidied.proposal.id
    assert len(store.proposals.pending()) == 1 and held(store) == before
    change = store.proposals.approve(tidied.proposal.id)
    assert held(store)[0] == ["Always answer in French."]
    assert len(held(store)[1]) == 3 and len(store.notes.list(project="")) == 2
    assert store.tidy().proposal is None
    store.undo(change)
    assert held(store) == before and store.verify().ok


def test_a_later_run_replaces_the_proposal(store, cli):
    assert "Nothing to tidy" in cli("tidy") and not store.home.exists()
    store.memory.add("Tests are run with pytest.")
    store.memory.add("Run the tests with pytest.")
    assert "lorelog approve" in cli("tidy")
    store.notes.add("Tests run with pytest")
    assert len(json.loads(cli("tidy", "--json"))["findings"]) == 2
    [proposal] = store.proposals.pending()
    assert len(proposal.edits) == 2


def test_a_copy_stays_if_the_other_reaches_less_far_or_ends_sooner(store, tmp_path):
    for name in ("shop", "blog"):
        store.notes.add("Build it with make.", project=repository(tmp_path / name))
    store.notes.add("Build it with make", expires="1w")
    assert store.tidy().proposal is None


def test_an_entry_moves_only_if_it_is_about_one_project(store, tmp_path):
    session = store.session("s", repository(tmp_path / "docs"))
    session.system_prompt()
    store.notes.add("Anything.", project=repository(tmp_path / "blog"))
    store.memory.add("Read the docs before asking.")
    for text in ("Never force push in this repo.", "The docs and blog repos share a theme.", "The laptop runs Debian."):
        session.call("memory", {"action": "add", "content": text})
    [moved] = store.tidy().findings
    assert moved.instead.text == "Never force push in this repo." and moved.instead.pinned
    assert moved.instead.project.endswith("docs")


def test_a_model_finds_contradictions_and_the_newer_fact_stays(store):
    store.memory.add("We deploy on Mondays.")
    store.notes.add("Deploys happen on Thursdays only.")
    [finding] = store.tidy(lambda request: 'Here: {"contradictions": [[2, 1], [1, 9], [0, 1], [2, 2]]}').findings
    assert (finding.why, finding.item.text) == ("contradicted", "We deploy on Mondays.")


@pytest.mark.parametrize("model", [lambda _: "No idea.", lambda _: '{"contradictions": [["a"]]}', lambda _: 1 / 0])
def test_the_rest_is_proposed_when_the_model_fails(store, model):
    store.notes.add("Tests are run with pytest.")
    store.notes.add("Run the tests with pytest.")
    tidied = store.tidy(model)
    assert len(tidied.problems) == len(tidied.findings) == 1


def test_its_calls_are_counted_and_held_to_the_daily_budget(store, configure):
    configure("[review]\ndaily_calls = 1")
    store.memory.add("We deploy on Mondays.")
    store.notes.add("Deploys happen on Thursdays only.")
    runs = [store.tidy(lambda _: '{"contradictions": []}') for _ in range(2)]
    assert [[problem.code for problem in run.problems] for run in runs] == [[], ["budget"]]
    assert store.reviews.status().usage.calls == 1


def test_it_is_offered_when_memory_is_nearly_full(store, cli, configure):
    configure("[memory]\nmemory_char_limit = 100")
    assert "lorelog tidy" not in cli("status")
    store.memory.add("word " * 19)
    assert "lorelog tidy" in cli("status")
    assert "lorelog tidy" in cli("memory", "add", "One more fact.", code=1)
    assert "lorelog tidy" in store.session("s").call("memory", {"action": "add", "content": "One more."})["message"]
