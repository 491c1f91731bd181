"""A project is its repository, wherever it lies."""

import json
import shutil

import pytest

import lorelog
from lorelog import Message
from lorelog.adapters.claude_code.hooks import Conversation
from lorelog.importers.recorder import Recorder
from lorelog.importers.translation import Conversation as Imported
from lorelog.store import writer_of
from machines import exchange
from mistakes import MAKE, events, fail, stored_bytes
from refusals import refused
from repositories import clone, git, repository, worktree

SHOP, BLOG, TEMPLATE = (f"https://example.com/acme/{name}.git" for name in ("shop", "blog", "template"))
ALL, NOTHING = {"lesson", "rule", "hook", "transcript"}, set()
PUSH = {"command": "git push"}


def teach(store, folder, word="zebra"):
    store.lessons.add(f"Deploy {word} staging", prevention=f"Deploy {word} to staging first", project=folder)
    store.rules.add("bash", PUSH | {"word": word}, mode="deny", project=folder)
    store.session(word, folder).record([Message("user", f"About {word}")])


def known(store, folder, word="zebra"):
    """What of `teach` reaches a folder. The hook goes first, since it must not need a session to have been there."""
    hook = Conversation(store.home, {"session_id": "hook", "cwd": str(folder)})
    found = {"hook": hook.before_tool("bash", PUSH | {"word": word})}
    hook.close()
    found["transcript"] = store.transcripts.search(word, project=folder)
    session = store.session("asking", folder)
    found["lesson"] = f"Deploy {word} to" in session.context(f"deploy {word} staging")
    found["rule"] = session.before_tool("bash", PUSH | {"word": word})
    return {name for name, result in found.items() if result}


def names(store):
    return [project.name for project in store.projects.list()]


@pytest.fixture(params=["", SHOP], ids=["no remote", "remote"])
def shop(request, store, tmp_path):
    folder = repository(tmp_path / "shop", request.param)
    teach(store, folder / "src")
    return folder


def test_worktrees_and_local_clones_are_the_same_project(store, shop, tmp_path):
    second = clone(shop, tmp_path / "second")
    folders = [worktree(shop, tmp_path / "fix"), second, clone(second, tmp_path / "third")]
    assert [known(store, folder / "src") for folder in folders] == [ALL] * 3
    (project,) = store.projects.list()
    assert (project.name, set(project.checkouts)) == ("shop", {str(folder) for folder in (shop, *folders)})


def test_a_repository_with_the_same_first_commit_is_another_project(store, shop, tmp_path):
    copy = shutil.copytree(shop, tmp_path / "copy")
    git(copy, "config", "remote.origin.url", BLOG)
    detached = clone(shop, tmp_path / "detached")
    git(detached, "remote", "remove", "origin")
    assert known(store, copy) == known(store, detached) == NOTHING


def test_a_renamed_folder_keeps_its_project_and_a_newcomer_at_its_path_gets_none_of_it(store, shop, tmp_path):
    moved = shop.rename(tmp_path / "moved")
    teach(store, repository(shop), "okapi")
    assert (known(store, moved), known(store, moved, "okapi")) == (ALL, NOTHING)
    teach(store, moved, "lemur")
    assert (known(store, shop), known(store, shop, "lemur"), known(store, shop, "okapi")) == (NOTHING, NOTHING, ALL)
    assert sorted(project.checkouts for project in store.projects.list()) == [(str(moved),), (str(shop),)]


def test_a_move_to_another_disk_keeps_the_project(store, shop, tmp_path):
    moved = shutil.copytree(shop, tmp_path / "disk/shop")
    shutil.rmtree(shop)
    assert known(store, moved) == ALL


def test_a_repository_made_where_one_was_deleted_is_another_project(store, shop):
    shutil.rmtree(shop)
    assert known(store, repository(shop)) == NOTHING


def test_gaining_changing_or_losing_a_remote_keeps_the_project(store, shop, tmp_path):
    git(shop, "config", "remote.origin.url", "git@example.com:new/market.git")
    assert known(store, shop) == ALL
    assert known(store, clone(shop, tmp_path / "second", "https://example.com/new/market")) == ALL
    git(shop, "remote", "remove", "origin")
    assert (known(store, shop), names(store)) == (ALL, ["market"])


def test_a_merge_that_a_new_remote_caused_can_be_undone_for_good(store, shop, tmp_path):
    git(shop, "config", "remote.origin.url", BLOG)
    store.session("s", shop)
    store.undo(next(store.log(kind="project")))
    assert known(store, shop) == known(store, worktree(shop, tmp_path / "fix")) == NOTHING


def test_a_submodule_is_a_project_of_its_own(store, shop, tmp_path):
    teach(store, library := repository(tmp_path / "library"), "okapi")
    git(shop, "submodule", "add", library, "vendor")
    assert (known(store, shop / "vendor"), known(store, shop / "vendor", "okapi")) == (NOTHING, ALL)
    assert known(store, shop, "okapi") == NOTHING


def test_clones_of_one_template_part_when_each_gets_its_own_remote(store, tmp_path):
    template = repository(tmp_path / "template")
    shop, blog = (clone(template, tmp_path / name, TEMPLATE) for name in ("shop", "blog"))
    for folder, remote, word in (shop, SHOP, "zebra"), (blog, BLOG, "okapi"):
        store.session("setting up", folder).record([Message("user", "Hello")])
        git(folder, "remote", "set-url", "origin", remote)
        teach(store, folder, word)
    assert known(store, blog) == known(store, shop, "okapi") == NOTHING


def test_clones_of_a_bare_repository_are_one_project(store, tmp_path):
    git(tmp_path, "clone", "--bare", repository(tmp_path / "seed"), "shop.git")
    git(tmp_path, "-C", "shop.git", "remote", "remove", "origin")
    one, other = (clone(tmp_path / "shop.git", tmp_path / name) for name in ("one", "other"))
    teach(store, one)
    assert (known(store, other), names(store)) == (ALL, ["shop"])


def test_a_repository_without_a_commit_is_followed_on_a_machine_without_git(store, tmp_path, monkeypatch):
    shop, blog = (repository(tmp_path / name, commit=False) for name in ("shop", "blog"))
    before = {path: path.stat().st_mtime_ns for path in shop.rglob("*")}
    monkeypatch.setenv("PATH", "")
    teach(store, shop)
    assert {path: path.stat().st_mtime_ns for path in shop.rglob("*")} == before
    assert (known(store, shop.rename(tmp_path / "moved")), known(store, blog)) == (ALL, NOTHING)


def test_no_credential_of_a_remote_is_stored(store, tmp_path):
    teach(store, shop := repository(tmp_path / "shop", "https://someone:hunter22@example.com/acme/shop.git"))
    assert known(store, clone(shop, tmp_path / "second", "ssh://git@example.com:2222/acme/shop")) == ALL
    assert b"hunter22" not in stored_bytes(store) and b"someone" not in stored_bytes(store)


def test_reading_an_empty_store_creates_nothing_and_its_first_write_records_the_checkout(store, tmp_path):
    session = store.session("s", shop := repository(tmp_path / "shop"))
    assert (session.context("deploy"), store.transcripts.search("x", project=shop), names(store)) == ("", [], [])
    assert not store.home.exists()
    fail(session)
    assert store.session("later", shop.rename(tmp_path / "moved")).before_tool("bash", MAKE)


def test_a_checkout_is_recorded_once_and_not_by_a_search(store, shop, tmp_path):
    before = events(store)
    store.session("s", shop)
    store.transcripts.search("zebra", project=worktree(shop, tmp_path / "fix"))
    assert events(store) == before


def test_errors_in_different_checkouts_count_together(store, shop, tmp_path):
    for folder in shop, worktree(shop, tmp_path / "fix"), clone(shop, tmp_path / "second"):
        fail(store.session(folder.name, folder), times=1)
    assert store.session("later", shop).before_tool("bash", MAKE)


def test_an_error_goes_on_counting_after_the_remote_has_changed(store, shop):
    fail(store.session("before", shop), times=2)
    git(shop, "config", "remote.origin.url", BLOG)
    fail(store.session("after", shop), times=1)
    assert store.session("later", shop).before_tool("bash", MAKE)
    assert [tally.count for tally in store.rules.errors()] == [3]


def test_another_machine_finds_the_project_by_its_remote_and_follows_merges(store, tmp_path):
    shop = repository(tmp_path / "shop")
    teach(store, shop)
    git(shop, "remote", "add", "origin", SHOP)
    store.session("s", shop)
    there = clone(shop, tmp_path / "there/work", "git@example.com:acme/shop")
    shutil.rmtree(shop)
    with lorelog.open(tmp_path / "other") as other:
        exchange(store, other)
        assert (known(other, there), known(other, repository(shop, BLOG))) == ({"lesson"}, NOTHING)


@pytest.mark.parametrize("synced_before", [False, True])
def test_repositories_without_remotes_at_one_path_on_two_machines_stay_apart(store, tmp_path, synced_before):
    teach(store, work := repository(tmp_path / "work"))
    ours = work.rename(tmp_path / "aside")
    with lorelog.open(tmp_path / "other") as other:
        if synced_before:
            exchange(store, other)
        teach(other, repository(work), "okapi")
        exchange(store, other)
        assert (known(other, work), known(other, work, "okapi")) == (NOTHING, ALL)
        other.lessons.edit("Deploy zebra staging", keywords="edited there")
        exchange(store, other)
    shutil.rmtree(work)
    assert (known(store, ours.rename(work)), known(store, work, "okapi")) == (ALL, NOTHING)
    assert store.lessons.get("Deploy zebra staging").keywords == "edited there" and not store.proposals.pending()


def test_two_stores_agree_on_one_repository_without_a_remote(store, tmp_path):
    teach(store, shop := repository(tmp_path / "shop"))
    with lorelog.open(tmp_path / "other") as other:
        teach(other, shop, "okapi")
        exchange(store, other)
        assert known(other, shop) == known(store, shop, "okapi") == {"lesson"}


def test_what_was_filed_under_plain_folders_is_carried_over(store, tmp_path):
    shop, fix, blog = tmp_path / "shop", tmp_path / "fix", tmp_path / "blog"
    for folder, word in (shop, "zebra"), (fix, "okapi"):  # no repositories yet, so they are stored as format 1 did
        store.lessons.add(f"Deploy {word} staging", prevention=f"Deploy {word} to staging first", project=str(folder))
        store.rules.add("bash", PUSH | {"word": word}, mode="deny", project=str(folder))
        store.transcripts.record(word, [Message("user", word)], project=str(folder))
    store.transcripts.record("lemur", [Message("user", "lemur")], project=str(blog))
    worktree(repository(shop, SHOP), fix)
    second, other_blog = clone(shop, tmp_path / "second", SHOP), clone(repository(blog, BLOG), tmp_path / "b", BLOG)
    assert known(store, second) == known(store, second, "okapi") == ALL
    assert (known(store, other_blog, "lemur"), names(store)) == ({"transcript"}, ["blog", "shop"])


def test_merged_projects_share_everything_until_that_is_undone(store, shop, tmp_path):
    teach(store, blog := repository(tmp_path / "blog"), "okapi")
    change = store.projects.merge("blog", shop / "src")
    teach(store, blog, "lemur")
    assert (known(store, blog), known(store, shop, "okapi"), names(store)) == (ALL, ALL, ["shop"])
    assert store.projects.merge(shop, blog) is None
    store.rebuild()
    assert known(store, shop, "lemur") == ALL and store.verify().ok
    store.undo(change)
    assert (known(store, blog), known(store, shop, "lemur"), known(store, blog, "lemur")) == (NOTHING, NOTHING, ALL)


def test_only_a_person_merges_and_only_projects_that_exist(store, shop, tmp_path):
    blog, before = repository(tmp_path / "blog"), events(store)
    with refused("forbidden"):
        store.acting("agent").projects.merge(blog, shop)
    with refused("not-found"):
        store.projects.merge(blog, "shpo")
    assert events(store) == before


def test_a_name_stands_for_a_project_where_it_is_clear(store, tmp_path, monkeypatch):
    teach(store, ours := repository(tmp_path / "ours", SHOP))
    store.lessons.add("Deploy okapi staging", prevention="Deploy okapi to staging first", project="Shop")
    assert known(store, ours, "okapi") == {"lesson"}
    teach(store, theirs := repository(tmp_path / "theirs", "https://example.com/rival/shop"), "lemur")
    assert names(store) == ["acme/shop", "rival/shop"]
    assert store.transcripts.search("zebra", project="acme/shop")
    with refused("ambiguous"):
        store.transcripts.search("zebra", project="shop")
    (theirs / "acme/shop").mkdir(parents=True)
    monkeypatch.chdir(theirs)
    with refused("ambiguous"):
        store.projects.get("acme/shop")
    assert store.projects.get("./acme/shop").name == "rival/shop"


def test_the_command_lists_and_merges(store, cli, shop, tmp_path):
    cli("lesson", "add", "Tabs", "--prevention", "Use tabs", "--project", repository(tmp_path / "blog") / "src")
    assert [each["checkouts"] for each in json.loads(cli("project", "list", "--json"))] == [
        [str(tmp_path / "blog")],
        [str(shop)],
    ]
    assert "project list" in cli("project", "merge", "blgo", "shop", code=1)
    assert "project.merged" in cli("project", "merge", "blog", "shop")
    assert "zebra" in cli("search", "zebra", "--project", tmp_path / "blog")
    assert "Project: shop" in cli("lesson", "show", "Tabs")
    assert "shop" in cli("project", "list")


@pytest.mark.parametrize("cwd", [r"C:\Projects\ledger", "C:/Projects/ledger", r"\\host\share", "/no/such", "src", "."])
def test_a_transcript_from_elsewhere_is_not_filed_where_the_import_ran(store, tmp_path, monkeypatch, cwd):
    monkeypatch.chdir(repository(tmp_path / "shop"))
    imported(store, cwd)
    assert [each.project for each in store.transcripts.sessions()] == [""]


def test_a_transcript_whose_folder_is_gone_is_not_filed_under_a_repository_of_dot_files(store, scratch_home):
    imported(store, str(repository(scratch_home, commit=False) / "code/gone"))
    assert [each.project for each in store.transcripts.sessions()] == [""]


def test_a_transcript_from_a_removed_worktree_joins_its_project(store, shop, tmp_path):
    store.session("s", fix := worktree(shop, tmp_path / "fix"))
    git(shop, "worktree", "remove", fix)
    imported(store, str(fix / "src"))
    assert known(store, shop, "imported") == {"transcript"}


def imported(store, cwd):
    recorder = Recorder(writer_of(store), "test")
    recorder.add(Imported("imported", cwd, "human"), [Message("user", "imported")])
    recorder.flush()


def test_erasing_a_word_of_a_remote_does_not_make_each_session_store_it_again(store, tmp_path):
    teach(store, shop := repository(tmp_path / "shop", "https://example.com/hushhushclient/shop"))
    store.erase("hushhushclient")
    assert known(store, shop) == known(store, worktree(shop, tmp_path / "fix")) == ALL
    assert b"hushhushclient" not in stored_bytes(store)
