"""Project skills in working trees that real git changes."""

import shutil

import pytest

from checkouts import SKILL, add_line, commit, learn, noticed, roots, start_session
from repositories import git, repository


@pytest.fixture
def shop(configure, tmp_path):
    configure(roots(tmp_path))
    return repository(tmp_path / "shop")


def test_a_skill_committed_on_a_branch_does_not_stop_the_checkout_back(store, shop):
    git(shop, "checkout", "-qb", "feature")
    learn(store, shop)
    commit(shop)
    git(shop, "checkout", "-q", "main")
    start_session(store, shop)
    learn(store, shop, "Then announce it.", "append")
    assert store.rebuild().problems == [] and store.verify().ok
    assert not (shop / ".claude").exists()
    git(shop, "checkout", "-q", "feature")
    start_session(store, shop)
    assert (git(shop, "status", "--porcelain"), noticed(store)) == ("", [])
    assert "announce" in store.skills.get("ship").text


@pytest.mark.parametrize(
    ("committed", "words"),
    [(True, "rm -rq .claude"), (True, "reset -q --hard HEAD~"), (False, "clean -fdq"), (False, "stash -uq")],
)
def test_what_git_took_away_stays_away(store, shop, committed, words):
    learn(store, shop)
    if committed:
        commit(shop)
    git(shop, *words.split())
    start_session(store, shop)
    assert not (shop / SKILL).exists() and noticed(store) == []
    assert "Tag it." in store.skills.get("ship").text


def test_a_rebuild_brings_back_what_git_never_had(store, shop):
    learn(store, shop)
    git(shop, "clean", "-fdq")
    store.rebuild()
    assert "Tag it." in (shop / SKILL).read_text()


@pytest.mark.parametrize("committed", [True, False])
def test_a_stash_can_be_popped_and_the_skill_goes_on_being_updated(store, shop, committed):
    learn(store, shop)
    if committed:
        commit(shop)
    learn(store, shop, "Second.", "append")
    git(shop, "stash", "-uq")
    start_session(store, shop)
    git(shop, "stash", "pop")
    learn(store, shop, "Third.", "append")
    assert (shop / SKILL).read_text().endswith("Second.\n\nThird.\n") and noticed(store) == []


def test_a_skill_that_differs_by_branch_is_no_edit_even_in_a_conflict(store, shop):
    learn(store, shop)
    commit(shop)
    git(shop, "checkout", "-qb", "feature")
    add_line(shop / SKILL, "Only on the branch.")
    (shop / SKILL).with_name("notes.md").write_text("Notes.")
    commit(shop)
    git(shop, "checkout", "-q", "main")
    learn(store, shop, "Only on main.", "append")
    commit(shop)
    for branch in ("feature", "main", "feature"):
        git(shop, "checkout", "-q", branch)
        start_session(store, shop)
        assert git(shop, "status", "--porcelain") == ""
    git(shop, "rebase", "main", code=1)
    start_session(store, shop)
    assert "<<<<<<<" in (shop / SKILL).read_text()
    git(shop, "rebase", "--abort")
    add_line(shop / SKILL, "Not yet committed.")
    start_session(store, shop)
    assert (shop / SKILL).read_text().endswith("Only on the branch.\nNot yet committed.\n")
    assert store.skills.get("ship").text.endswith("Only on main.\n") and noticed(store) == []


@pytest.mark.parametrize("committed", [True, False])
def test_a_hand_edit_in_a_checkout_is_recorded_and_can_be_undone(store, shop, committed):
    learn(store, shop)
    if committed:
        commit(shop)
    add_line(shop / SKILL, "By hand.")
    assert store.skills.get("ship").text.endswith("By hand.\n")
    store.undo(next(store.log(actor="external")))
    assert (shop / SKILL).read_text().endswith("Tag it.\n")


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize("afterwards", ["", "And more."])
def test_a_hand_edit_that_was_staged_at_once_is_recorded(store, shop, committed, afterwards):
    learn(store, shop)
    if committed:
        commit(shop)
    add_line(shop / SKILL, "By hand.")
    (shop / SKILL).with_name("my notes.md").write_text("Notes.")
    git(shop, "add", "-A")
    if afterwards:
        add_line(shop / SKILL, afterwards)
    skill = store.skills.get("ship")
    assert skill.text == (shop / SKILL).read_text() and "By hand." in skill.text and "my notes.md" in skill.files


@pytest.mark.parametrize("words", ["checkout -q feature -- .", "merge -q --no-commit feature"])
def test_what_git_staged_from_another_branch_is_no_edit(store, shop, words):
    learn(store, shop, "One.\n\nTwo.\n\nThree.\n\nFour.")
    commit(shop)
    git(shop, "checkout", "-qb", "feature")
    (shop / SKILL).write_text((shop / SKILL).read_text().replace("One.", "A colleague's."))
    commit(shop)
    git(shop, "checkout", "-q", "main")
    learn(store, shop, "Five.", "append")
    commit(shop)
    git(shop, *words.split())
    start_session(store, shop)
    assert "colleague" in (shop / SKILL).read_text() and noticed(store) == []


def test_removing_a_skill_spares_a_version_that_git_put_there(store, shop):
    learn(store, shop)
    add_line(shop / SKILL, "A colleague's.")
    commit(shop)
    store.skills.remove("ship")
    assert git(shop, "status", "--porcelain") == ""


def test_removing_a_committed_skill_deletes_its_file_and_undo_brings_it_back(store, shop):
    learn(store, shop)
    commit(shop)
    removal = store.skills.remove("ship")
    assert not (shop / SKILL).exists()
    store.undo(removal)
    assert git(shop, "status", "--porcelain") == ""


def test_a_repository_made_anew_in_the_same_folder_is_not_taken_for_a_cleaned_one(store, shop, tmp_path):
    git(shop, "remote", "add", "origin", "https://example.com/acme/shop.git")
    learn(store, shop)
    shutil.rmtree(shop)
    git(repository(shop), "remote", "add", "origin", "https://example.com/acme/shop.git")
    start_session(store, shop)
    assert (shop / SKILL).exists()


def test_a_global_root_under_git_is_not_refilled_on_another_branch(store, configure, tmp_path):
    dotfiles = repository(tmp_path / "dotfiles")
    configure(f"[[skills.roots]]\npath = '{dotfiles}/skills'\n")
    git(dotfiles, "checkout", "-qb", "laptop")
    store.skills.learn("ship", "Ship it", "Tag it.")
    commit(dotfiles)
    git(dotfiles, "checkout", "-q", "main")
    store.refresh()
    git(dotfiles, "checkout", "-q", "laptop")
    assert noticed(store) == []
