"""A project's skills in each of its checkouts, and one name in several projects."""

import html
import re
from functools import partial

import httpx
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import lorelog
from checkouts import SKILL, add_line, commit, learn, noticed, roots, start_session
from hooked_clients import ClaudeCode
from lorelog.adapters.hook.events import answer
from lorelog.panel.items import revision
from panels import serving
from refusals import refused
from repositories import git, repository
from turns import reply, review, skill


@pytest.fixture
def shop(configure, tmp_path):
    configure(roots(tmp_path))
    return repository(tmp_path / "shop")


@pytest.fixture
def blog(store, shop, tmp_path):
    """A second project. Each has a skill called ship."""
    blog = repository(tmp_path / "blog")
    learn(store, shop, "Ship the shop.")
    learn(store, blog, "Ship the blog.")
    return blog


def worktree(shop, name):
    git(shop, "worktree", "add", "-qb", name, shop.with_name(name))
    return shop.with_name(name)


@pytest.mark.parametrize("kind", ["worktree", "clone", "renamed"])
def test_a_skill_reaches_each_checkout_that_is_used_and_is_kept_up_to_date(store, shop, tmp_path, kind):
    learn(store, shop)
    other = tmp_path / "other"
    if kind == "worktree":
        worktree(shop, "other")
    elif kind == "clone":
        git(tmp_path, "clone", "-q", shop, other)
    else:
        shop.rename(other)
    store.session("there", cwd=other).system_prompt()
    assert "Tag it." in (other / SKILL).read_text()
    learn(store, other, "Then announce it.", "append")
    assert all("announce" in (folder / SKILL).read_text() for folder in (shop, other) if folder.exists())
    assert noticed(store) == [] and store.verify().ok


def test_claude_code_is_asked_to_list_its_skills_again_in_a_new_worktree(store, shop):
    learn(store, shop)
    tree = worktree(shop, "tree")
    claude = ClaudeCode(store.home, tree, deliver=partial(answer, "claude-code", store.home))
    replies = [claude.send("SessionStart", source="startup")["hookSpecificOutput"] for _ in range(2)]
    assert [each.get("reloadSkills") for each in replies] == [True, None] and (tree / SKILL).exists()


def test_the_agent_is_told_when_its_checkout_keeps_another_version(store, shop):
    learn(store, shop)
    add_line(shop / SKILL, "A colleague's.")
    commit(shop)
    session = store.session("s", cwd=shop, source="claude-code")
    result = session.call("skill_learn", {"name": "ship", "body": "More.", "mode": "append"})
    assert result["path"] == str(store.home / "skills/ship/SKILL.md") and str(shop / SKILL) in result["message"]


def test_a_skill_learned_in_a_worktree_outlives_it(store, shop):
    tree = worktree(shop, "tree")
    learn(store, tree)
    git(shop, "worktree", "remove", "--force", tree)
    start_session(store, shop)
    assert "Tag it." in (shop / SKILL).read_text() and noticed(store) == []
    git(shop, "worktree", "add", "-q", tree, "tree")
    start_session(store, tree)
    assert "Tag it." in (tree / SKILL).read_text()


@pytest.mark.parametrize("words", ["merge -q main", "merge -q --no-ff -m Merge main", "rebase -q main"])
def test_copies_in_other_worktrees_never_get_in_gits_way(store, shop, words):
    start_session(store, shop)
    tree, spare = worktree(shop, "tree"), worktree(shop, "spare")
    for folder in (tree, spare):
        start_session(store, folder)
    learn(store, shop)
    assert (tree / SKILL).exists() and git(tree, "status", "--porcelain") == ""
    git(shop, "worktree", "remove", spare)
    commit(shop)
    commit(tree)
    git(tree, *words.split())
    learn(store, shop, "Then announce it.", "append")
    start_session(store, tree)
    assert git(tree, "status", "--porcelain") == "" and "announce" in (shop / SKILL).read_text()
    commit(shop)
    git(tree, *words.split())
    start_session(store, tree)
    learn(store, tree, "And rest.", "append")
    assert git(tree, "status", "--porcelain") == f" M {SKILL}\n" and git(shop, "status", "--porcelain") == ""
    assert noticed(store) == []


def test_a_skill_created_for_a_folder_can_be_committed_there(store, shop):
    start_session(store, shop)
    tree = worktree(shop, "tree")
    store.skills.learn("ship", "Ship it", "Tag it.", project=tree)
    assert (git(tree, "status", "--porcelain"), git(shop, "status", "--porcelain")) == ("?? .claude/\n", "")
    store.skills.remove("ship")
    assert not list(shop.parent.glob("*/.claude/skills/*"))


def test_two_projects_each_keep_their_own_skill_of_one_name(store, shop, blog):
    learn(store, shop, "Only the shop.", "append")
    add_line(blog / SKILL, "Only the blog.")
    for folder, other in ((shop, "blog"), (blog, "shop")):
        text = store.skills.get("ship", project=folder).text
        assert text == (folder / SKILL).read_text() and f"Only the {folder.name}." in text and other not in text
    assert len({path.read_text() for path in store.home.glob("skills/**/ship/SKILL.md")}) == 2
    with refused("ambiguous"):
        store.skills.remove("ship")
    removal = store.skills.remove("ship", project=shop)
    assert not (shop / SKILL).exists() and "blog" in (store.home / "skills/ship/SKILL.md").read_text()
    store.undo(removal)
    assert "shop" in (shop / SKILL).read_text() and store.verify().ok and store.proposals.pending() == []


def test_an_agent_cannot_reach_another_projects_skill(store, shop, tmp_path):
    learn(store, shop)
    session = store.session("other", cwd=repository(tmp_path / "blog"))
    assert not session.call("skill_learn", {"name": "ship", "body": "More.", "mode": "append"})["ok"]


def test_a_global_skill_shares_its_name_with_none(store, shop, blog):
    in_shop = store.acting("user", project=store.skills.get("ship", project=shop).project)
    with refused("exists"):
        store.skills.learn("ship", "Ship it", "Everywhere.")
    with refused("exists"):
        in_shop.skills.learn("ship", "", "Moved.", "replace", project="")
    store.skills.learn("test", "Test it", "Everywhere.")
    with refused("exists"):
        store.skills.learn("test", "Test it", "Here.", project=shop)


def test_the_command_takes_the_project_from_an_option_or_the_current_folder(shop, blog, cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert "--project" in cli("skill", "show", "ship", code=1)
    assert re.search(r"ship +blog.*\n *ship +shop", cli("skill", "list"))
    cli("skill", "append", "ship", "By option.", "--project", "blog")
    monkeypatch.chdir(shop)
    cli("skill", "append", "ship", "By folder.")
    assert (blog / SKILL).read_text().endswith("blog.\n\nBy option.\n")
    assert cli("skill", "show", "ship").endswith("shop.\n\nBy folder.\n")


def test_a_review_learns_a_name_that_another_project_has_or_had(store, shop, blog):
    store.skills.remove("ship", project=blog)
    store.skills.remove("ship", project=shop)
    third = repository(shop.with_name("docs"))
    learn(store, shop, "Ship the shop anew.")
    review(store, reply(skill=skill("ship", "Run make docs and upload the site.")), cwd=third)
    assert "make docs" in (third / SKILL).read_text() and "anew" in (shop / SKILL).read_text()


def test_both_skills_reach_another_store(store, shop, blog, tmp_path):
    store.export_events(tmp_path / "events.jsonl")
    with lorelog.open(tmp_path / "laptop") as laptop:
        laptop.memory.add("Has a history of its own.")
        laptop.import_events(tmp_path / "events.jsonl")
        assert [each.id for each in laptop.skills.list()] == [each.id for each in store.skills.list()]
        assert laptop.proposals.pending() == [] and laptop.verify().ok


def test_merging_the_two_projects_loses_neither_skill(store, shop, blog, cli):
    cli("project", "merge", blog, shop)
    assert store.refresh() == {} and store.verify().ok and len(store.skills.list()) == 2
    assert "shop" in (shop / SKILL).read_text() and "blog" in (blog / SKILL).read_text()


def test_the_panel_shows_and_removes_each_projects_own(store, shop, blog):
    with serving(store) as panel, httpx.Client(base_url=panel.link, trust_env=False) as client:
        links = re.findall(r'href="\./(skill\?[^"]+)"', client.get("skills").text)
        pages = [client.get(html.unescape(link)).text for link in links]
        assert [re.search(r"Ship the (\w+)", page)[1] for page in pages] == ["blog", "shop"]
        theirs = store.skills.get("ship", project=blog)
        form = {"id": theirs.id, "seen": revision(theirs), "verb": "remove"}
        assert client.post("act", json=form, headers={"Origin": f"http://127.0.0.1:{panel.port}"}).json()["ok"]
    assert ((shop / SKILL).exists(), (blog / SKILL).exists()) == (True, False)


MOVES = ["checkout -qB other", "checkout -q -", "checkout -q HEAD~", "stash -uq", "stash pop", "clean -fdxq"]
MOVES += ["reset -q --hard HEAD~", "rm -rfq .claude", "merge -q main", "rebase -q main", "merge -q tree"]


@settings(max_examples=6, phases=[Phase.generate])
@given(st.lists(st.tuples(st.booleans(), st.sampled_from([*MOVES, *["learn", "commit"] * 3])), min_size=6, max_size=12))
def test_starting_a_session_never_changes_what_git_sees(tmp_path_factory, steps):
    scratch = tmp_path_factory.mktemp("git")
    shop = repository(scratch / "shop")
    folders = shop, worktree(shop, "tree")
    with lorelog.open(scratch / "store") as store:
        learn(store, shop)
        (store.home / "config.toml").write_text(roots(scratch))
        learn(store, shop, name="test")
        for number, (side, step) in enumerate(steps):
            if step == "learn":
                learn(store, folders[side], f"Step {number}.", "append", "test")
            elif step == "commit":
                commit(folders[side])
            else:
                git(folders[side], *step.split(), code=None)
            before = [(git(folder, "status", "--porcelain"), git(folder, "diff")) for folder in folders]
            for folder in folders:
                start_session(store, folder)
            assert [(git(folder, "status", "--porcelain"), git(folder, "diff")) for folder in folders] == before
        assert noticed(store) == []
