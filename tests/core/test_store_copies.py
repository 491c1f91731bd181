"""A store that is copied, moved or restored, and skills that are kept in several roots."""

import shutil

import pytest

import lorelog
from acts import files_under, texts
from lorelog.cli import main

SHIPPED = "---\nname: serving-llms\ndescription: Serve a model\n---\nStart the server.\n"


@pytest.fixture
def host(store, configure, tmp_path):
    host = tmp_path / "host"
    configure(f"""
        [memory]
        folders = ['{host}/memories']
        [[skills.roots]]
        path = '{host}/hermes'
        host = "hermes"
        adopt = true
        [[skills.roots]]
        path = '{host}/claude'
    """)
    store.memory.add("Builds use make.")
    store.skills.learn("ship", "Ship it", "Tag it.", files={"notes": "One"})
    return host


def change_everything(home):
    with lorelog.open(home) as store:
        store.skills.remove("ship")
        store.skills.learn("other", "Another", "Steps.")
        store.memory.replace("make", "Builds use ninja.")
        store.erase("Builds use make.")
        assert store.rebuild().problems == [] and store.verify().ok


def add_line(folder, line, name="SKILL.md"):
    path = folder / "ship" / name
    path.write_text(f"{path.read_text()}{line}\n")


@pytest.mark.parametrize("original", ["stays", "is moved"])
def test_a_copy_of_a_store_is_attached_to_nothing(store, host, tmp_path, original):
    store.close()
    before = files_under(host)
    copy = shutil.copytree(store.home, tmp_path / "copy")
    if original == "is moved":
        store.home.rename(tmp_path / "moved")
    change_everything(copy)
    assert files_under(host) == before


def test_a_backup_restored_to_another_folder_is_attached_to_nothing(store, host, tmp_path):
    before = files_under(host)
    store.backup(tmp_path / "monday")
    with lorelog.open(tmp_path / "trial") as trial:
        trial.restore(tmp_path / "monday")
    change_everything(tmp_path / "trial")
    assert files_under(host) == before


@pytest.mark.parametrize("how", ["renamed", "linked", "copied back"])
def test_a_store_that_was_only_moved_stays_attached(store, host, tmp_path, how):
    store.close()
    home = tmp_path / "elsewhere"
    if how == "linked":
        home.symlink_to(store.home)
    else:
        store.home.rename(home)
    if how == "copied back":
        home = shutil.copytree(home, store.home)
    change_everything(home)
    assert [path.name for path in (host / "claude").iterdir()] == ["other"]
    assert (host / "memories/MEMORY.md").read_text() == "Builds use ninja."


def test_status_says_that_a_copy_is_detached_and_a_rebuild_attaches_it(store, host, tmp_path, capsys):
    store.close()
    home = shutil.move(shutil.copytree(store.home, tmp_path / "copy"), tmp_path / "other disk")
    shutil.rmtree(store.home)
    with lorelog.open(home) as copy:
        copy.skills.append("ship", "Learned while detached.")
    main(["--store", str(home), "status"])
    assert "--attach" in capsys.readouterr().out and "detached" not in (host / "claude/ship/SKILL.md").read_text()
    assert main(["--store", str(home), "rebuild", "--attach"]) == 0
    assert "detached" in (host / "claude/ship/SKILL.md").read_text()


def test_a_copy_reads_nothing_from_the_harness_but_can_be_given_a_root_of_its_own(store, host, tmp_path):
    store.close()
    home = shutil.copytree(store.home, tmp_path / "copy")
    (host / "memories/MEMORY.md").write_text("Said later.")
    with open(home / "config.toml", "a") as config:
        config.write(f"[[skills.roots]]\npath = '{tmp_path}/own'\n")
    with lorelog.open(home) as copy:
        assert copy.refresh() == {} and texts(copy) == ["Builds use make."]
    assert (tmp_path / "own/ship/SKILL.md").exists()


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_the_second_of_two_edits_to_one_skill_becomes_a_proposal(store, host, verb):
    add_line(host / "hermes", "From Hermes.")
    add_line(host / "claude", "From Claude Code.")
    (proposal,) = store.proposals.pending()
    assert store.skills.get("ship").text.endswith("From Hermes.\n")
    getattr(store.proposals, verb)(proposal.id)
    (text,) = {path.read_text() for path in host.glob("*/ship/SKILL.md")}
    assert text.endswith("Tag it.\nFrom Claude Code.\n" if verb == "approve" else "Tag it.\nFrom Hermes.\n")


def test_edits_that_agree_or_touch_different_files_need_no_proposal(store, host):
    for root in ("hermes", "claude"):
        add_line(host / root, "Both say so.")
    add_line(host / "claude", " and two", "notes")
    assert store.proposals.pending() == []
    assert (host / "hermes/ship/notes").read_text() == "One and two\n"
    assert store.skills.get("ship").text.endswith("Tag it.\nBoth say so.\n")


def test_a_root_that_is_a_link_to_another_causes_no_problem(store, configure, tmp_path):
    store.skills.learn("ship", "Ship it", "Tag it.")
    (tmp_path / "claude").mkdir()
    (tmp_path / "agents").symlink_to(tmp_path / "claude")
    configure("".join(f"[[skills.roots]]\npath = '{tmp_path / name}'\n" for name in ("claude", "agents")))
    assert store.refresh() == {}
    add_line(tmp_path / "agents", "By hand.")
    store.skills.append("ship", "More.")
    assert (tmp_path / "claude/ship/SKILL.md").read_text().endswith("By hand.\n\nMore.\n")
    store.skills.remove("ship")
    assert store.proposals.pending() == [] and not list((tmp_path / "claude").iterdir())


def test_a_file_becomes_a_folder_in_one_write_and_undo_turns_it_back(store, host):
    change = store.skills.write("ship", {"notes": None, "notes/a/b.md": "Two"})
    assert [path.read_text() for path in host.glob("*/ship/notes/a/b.md")] == ["Two", "Two"]
    store.undo(change)
    assert [path.read_text() for path in host.glob("*/ship/notes")] == ["One", "One"]
    assert list(store.log(actor="external")) == [] and store.verify().ok


def test_a_skill_that_hermes_ships_under_another_name_is_left_to_it(store, host):
    (folder := host / "hermes/mlops/vllm").mkdir(parents=True)
    (folder / "SKILL.md").write_text(SHIPPED)
    (host / "hermes/.bundled_manifest").write_text("serving-llms:0123\n")
    assert [skill.name for skill in store.skills.list()] == ["ship"] and not (host / "claude/vllm").exists()


def test_removing_a_shipped_skill_that_the_log_took_in_leaves_it_in_hermes(store, host):
    (folder := host / "hermes/mlops/vllm").mkdir(parents=True)
    (folder / "SKILL.md").write_text(SHIPPED)
    store.refresh()
    (host / "hermes/.bundled_manifest").write_text("serving-llms:0123\n")
    store.skills.remove("vllm")
    assert [skill.name for skill in store.skills.list()] == ["ship"] and not (host / "claude/vllm").exists()
    assert (folder / "SKILL.md").read_text() == SHIPPED
