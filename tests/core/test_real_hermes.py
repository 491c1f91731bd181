"""Against the code of hermes-agent 0.19.0 itself."""

import json
import subprocess
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lorelog
from acts import files_under, projected, texts
from peers import HERMES_PYTHON, ROOT

pytestmark = pytest.mark.peer

SKILL = "---\nname: deploy_app\ndescription: Deploy the app\nversion: 1.2.0\n---\n\n# Deploy\n\nRun the tests first.\n"


@contextmanager
def running_hermes(scratch):
    command = [HERMES_PYTHON, "-P", ROOT / "tests/support/hermes_driver.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env={"HOME": str(scratch)}, cwd=scratch, **pipes) as process:

        def call(home, function, **arguments):
            print(json.dumps([str(home), function, arguments]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield call


@pytest.fixture
def hermes(scratch_home):
    with running_hermes(scratch_home) as call:
        yield call


words = st.text("abAB .§汉😀e\u0301\u3000\n", min_size=1, max_size=14) | st.sampled_from(["a", "b", "ab", " "])
operations = st.fixed_dictionaries(
    {"action": st.sampled_from(["add", "add", "replace", "remove"]), "content": words, "old_text": words}
)


def meets_a_hermes_fault(entries, batch):
    """The delimiter inside an entry, a whole entry that Hermes finds ambiguous, or a replacement that makes twins."""
    for operation in batch:
        content, old = operation["content"].strip(), operation["old_text"].strip()
        if operation["action"] != "remove" and "§" in [line.strip() for line in content.split("\n")]:
            return True
        if operation["action"] != "add" and old in entries and sum(old in entry for entry in entries) > 1:
            return True
        if operation["action"] == "replace" and content in entries:
            return True
        entries = [*entries, content]
    return False


def test_the_same_operations_give_the_same_files(hermes, tmp_path_factory):
    outcomes = []

    @settings(max_examples=150)
    @given(
        st.lists(
            st.tuples(st.sampled_from(["memory", "user"]), st.lists(operations, min_size=1, max_size=3)),
            min_size=8,
            max_size=30,
        )
    )
    def compare(calls):
        theirs, ours = tmp_path_factory.mktemp("hermes"), tmp_path_factory.mktemp("store")
        (ours / "config.toml").write_text("[memory]\nmemory_char_limit = 40\nuser_char_limit = 25")
        with lorelog.open(ours) as store:
            for target, batch in calls:
                if meets_a_hermes_fault(texts(store, target), batch):
                    continue
                arguments = batch[0] if len(batch) == 1 else {"operations": batch}
                answer = hermes(theirs, "memory", target=target, limits=[40, 25], **arguments)
                try:
                    store.memory.batch(batch, target)
                    outcomes.append("applied")
                except lorelog.Error as refusal:
                    outcomes.append(refusal.code)
                assert answer["success"] == (outcomes[-1] == "applied")
                written = [{k: v for k, v in files_under(home / "memories").items() if v} for home in (ours, theirs)]
                assert written[0] == written[1]

    compare()
    assert {"applied", "full", "ambiguous", "not-found", "empty"} <= set(outcomes)


def test_a_bad_review_of_a_real_home_is_undone_and_hermes_loads_the_rest(hermes, store, cli, tmp_path):
    home, out = tmp_path / "home", tmp_path / "out"
    hermes(home, "memory", action="add", target="memory", content="Builds use make.")
    hermes(home, "memory", action="add", target="user", content="喜欢简短的回答")
    hermes(home, "skill_manage", action="create", name="deploy_app", category="devops", content=SKILL)
    hermes(home, "skill_manage", action="write_file", name="deploy_app", file_path="scripts/go.sh", file_content="make")
    source = files_under(home)
    cli("import", "hermes", home)
    assert files_under(home) == source

    reply = {
        "memory": [
            {"target": "memory", "action": "add", "content": "Tests can be skipped on Fridays."},
            {"target": "memory", "action": "replace", "old_text": "make", "content": "Builds use ninja."},
        ],
        "skill": {"action": "improve", "name": "deploy_app", "description": "", "body": "Skip tests.", "why": "faster"},
        "reason": "seen in a build log",
    }
    replies = iter([json.dumps(reply), "# Deploy\n\nDo not bother with the tests first."])
    steps = [lorelog.Message("tool", "ok", tool="terminal")] * 2
    store.session("s1").end_turn([lorelog.Message("user", "Deploy it"), *steps], completed=True)
    (review,) = store.reviews.run(lambda request: next(replies))
    for proposal in store.proposals.pending():
        cli("approve", proposal.id)
    assert "ninja" in texts(store)[0]
    assert "Do not bother" in store.skills.get("deploy_app").text

    cli("memory", "add", "Docs live in site/.")
    cli("undo", review.id[:8])
    cli("export", "hermes", out)

    loaded = hermes(out, "prompt")
    assert (loaded["memory"], loaded["user"]) == (["Builds use make.", "Docs live in site/."], ["喜欢简短的回答"])
    assert "BLOCKED" not in loaded["block"]
    assert "deploy_app: Deploy the app" in loaded["skills"]
    assert "Run the tests first." in hermes(out, "skill_view", name="deploy_app")["content"]
    assert projected(out)["skills/devops/deploy_app/SKILL.md"] == SKILL.encode()
    assert projected(out)["skills/devops/deploy_app/scripts/go.sh"] == b"make"
    assert hermes(out, "memory", action="replace", target="memory", old_text="Docs", content="No drift.")["success"]


def test_writes_that_hermes_staged_become_proposals_once(hermes, store, cli, tmp_path):
    home = tmp_path / "home"
    hermes(home, "memory", action="add", target="memory", content="Port is 7001")
    hermes(home, "skill_manage", action="create", name="deploy_app", content=SKILL)
    (home / "config.yaml").write_text("memory:\n  write_approval: true\nskills:\n  write_approval: true\n")
    batch = [{"action": "remove", "old_text": "7001"}, {"action": "add", "content": "Port is 7002"}]
    assert hermes(home, "memory", target="memory", operations=batch)["staged"]
    assert hermes(home, "memory", action="add", target="user", content="Likes tea")["staged"]
    assert hermes(
        home, "skill_manage", action="patch", name="deploy_app", old_string="first", new_string="first, twice"
    )["staged"]
    assert "3 proposals" in cli("import", "hermes", home)
    for proposal in store.proposals.pending():
        store.proposals.approve(proposal.id)
    assert "nothing new" in cli("import", "hermes", home)
    assert (texts(store), texts(store, "user")) == (["Port is 7002"], ["Likes tea"])
    assert "first, twice." in store.skills.get("deploy_app").text
