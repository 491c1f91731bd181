"""A project's skills in each of its checkouts, and one name in several projects."""

import re

import pytest

import lorelog
from checkouts import SKILL, add_line, git, learn, repository, roots, start_session
from refusals import refused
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
    in_shop = store.acting("user", project=str(shop))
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
