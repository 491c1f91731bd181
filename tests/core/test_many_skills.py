"""A look at all the skills reads only those that were touched, and misses nothing that reading them all would find."""

import os
import random
import shutil
import time
from contextlib import suppress

import pytest

import lorelog
from lorelog.files import folder_digests, skill_folders, watch
from lorelog.files.working_copy import EVERYTHING
from lorelog.store import writer_of


@pytest.fixture(params=["watched", "walked"])
def host(request, store, configure, tmp_path, monkeypatch):
    """A host's root, in which twelve skills have copies."""
    if request.param == "walked":
        monkeypatch.setattr(watch, "_MOST_PATHS", 0)
    monkeypatch.setattr(folder_digests, "_SETTLED", 0)
    configure(f"[[skills.roots]]\npath = '{tmp_path}/host'\nhost = 'hermes'\nadopt = true\n")
    for number in range(12):
        store.skills.learn(f"s{number}", "Ship it", "Tag.", files={"notes/a.md": "A note."})
    settle(store)
    return tmp_path / "host"


def settle(store):
    store.refresh()
    store.refresh()
    time.sleep(0.02)  # a tick of the file system's clock


@pytest.fixture
def folders_read(monkeypatch):
    names, read_files = set(), skill_folders.read_files
    monkeypatch.setattr(skill_folders, "read_files", lambda at, *more: names.add(at.name) or read_files(at, *more))
    return names


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_only_an_edited_skill_is_read_also_by_a_new_process(store, host, folders_read):
    append(host / "s3/notes/a.md", " More.")
    settle(store)
    assert folders_read == {"s3"} and (store.home / "skills/s3/notes/a.md").read_text() == "A note. More."
    append(host / "s4/SKILL.md", " More.")
    with lorelog.open(store.home) as other:
        assert next(other.log()).steps[0].item.name == "s4"
    assert folders_read == {"s3", "s4"}


def test_learning_and_proposing_make_no_other_skill_be_read(store, host, folders_read):
    store.skills.learn("new", "Is new", "Body.")
    store.skills.replace("s5", "", "Other steps.")
    assert store.acting("review").skills.replace("s6", "", "Proposed steps.").proposals
    assert store.acting("review").memory.add("A fact.")
    settle(store)
    assert folders_read == {"new", "s5", "s6"}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_does_not_take_the_news_of_an_edit_from_its_parent(tmp_path):
    (news := watch.Watch()).add(str(tmp_path))
    (tmp_path / "file").touch()
    if not (child := os.fork()):
        os._exit(news.touched() is not None)
    assert os.waitpid(child, 0)[1] == 0
    assert news.touched() == ({str(tmp_path / "file")} if news.is_whole else None)


def test_the_stamp_holds_no_skills_name(store, host):
    store.skills.learn("zebra", "Is new", "Body.")
    settle(store)
    assert "zebra" not in (store.home / "skills.stamp").read_text()


def test_after_any_edits_a_look_at_every_skill_finds_nothing_more(store, host, tmp_path):
    chance, writer = random.Random(1), writer_of(store)

    def link(folder, new):
        folder.rename(tmp_path / new)
        folder.symlink_to(tmp_path / new)

    edits = [
        lambda folder, new: append(folder / "SKILL.md", new),
        lambda folder, new: append(folder / "notes/a.md", new),
        lambda folder, new: (folder / "notes/a.md").unlink(),
        lambda folder, new: shutil.copytree(folder / "notes", folder / "notes" / new),
        lambda folder, new: (folder / "notes").rename(folder / new),
        lambda folder, new: shutil.copytree(folder, host / "group" / new),
        lambda folder, new: folder.rename(folder.with_name(new)),
        lambda folder, new: shutil.rmtree(folder),
        link,
        lambda folder, new: store.skills.replace(folder.name, "", new),
        lambda folder, new: store.skills.learn(new, "Is new", "Body."),
        lambda folder, new: store.undo(next(store.log())),
        lambda folder, new: [store.proposals.reject(each.id) for each in store.proposals.pending()],
    ]
    for number, edit in enumerate(chance.sample(edits * 4, len(edits) * 4)):
        folder = chance.choice([host, store.home / "skills"]) / f"s{chance.randrange(12)}"
        with suppress(OSError, lorelog.Error):
            edit(folder, f"n{number}")
        problems = store.refresh()
        with writer.read() as state:
            survey = writer.files.survey(state.db, writer.context(), EVERYTHING)
        assert (survey.outside, survey.writes, survey.problems.keys()) == ([], [], problems.keys()), number
        settle(store)
