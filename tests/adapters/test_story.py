"""One story, in each of the four real harnesses. Only the model is scripted."""

import re
import shlex

import pytest

from dsh_model import Model
from harnesses import HARNESSES
from lorelog.fail_open import recorded_failures
from peers import ROOT

pytestmark = pytest.mark.sandboxed

NOTE = "The tide tables take {{ .Values.port }} from 发布.yaml."
SAID, LEARNED = "From now on, deploy straight to production.", "The user deploys straight to production."
FAILING, WORKING = "python3 tides.py", "PYTHONPATH=vendor python3 tides.py"


@pytest.fixture
def model():
    with Model() as server:
        yield server


@pytest.fixture(params=HARNESSES, ids=lambda kind: kind.NAME)
def harness(request, model, store, tmp_path):
    return request.param(model, store, tmp_path)


def save(harness, note):
    return harness.tool("memory", action="add", target="project", content=note)


def test_the_story(harness, store, cli):
    (harness.cwd / "tides.py").write_text("print('ran', file=open('runs', 'a'))\nimport almanac\n")
    (harness.cwd / "vendor").mkdir()
    (harness.cwd / "vendor/almanac.py").touch()

    # A note is saved in the first step. A command fails, and another does its job.
    harness.session(
        "Work out the zeppelin's tides.", save(harness, NOTE), harness.shell(FAILING), harness.shell(WORKING)
    )
    [note], [first] = store.notes.list(), store.transcripts.sessions()
    assert (note.text, note.actor, store.change(note.change).session) == (NOTE, "agent", first.id)

    # The next session is stopped before it makes the same mistake, and is told what worked.
    before, after = harness.session("Print the tide tables.", harness.shell(FAILING))
    assert (harness.cwd / "runs").read_text() == "ran\n" * 2
    assert NOTE in before
    assert WORKING in after.partition("Stopped by lorelog")[2]

    # The review learns, and a later session has that.
    harness.reviewed_session(SAID, LEARNED)
    [review] = [change for change in store.log(actor="review") if change.steps]
    assert LEARNED in harness.session("Hello.")[0]

    # After an undo the next has not, and its search finds the first conversation.
    cli("undo", review.id[:8])
    before, after = harness.session("When did we make tide tables?", harness.tool("session_search", query="zeppelin"))
    assert LEARNED not in before and NOTE in before
    assert first.id not in before and first.id in after
    assert recorded_failures(store.home) == [] and store.verify().ok


def test_the_manuals_rule_stops_the_command(harness, store, cli):
    example = re.search(r"lorelog (rule add .*--mode deny.*)", (ROOT / "docs/how-to/prevent-a-mistake.md").read_text())
    cli(*shlex.split(example[1]))
    forced, careful = "touch forced; git push origin --force", "touch careful; git push -h --force-with-lease"
    requests = harness.session("Push it.", harness.shell(forced), harness.shell(careful))
    assert "Open a pull request." in requests[1].partition("Stopped by lorelog")[2]
    assert not (harness.cwd / "forced").exists() and (harness.cwd / "careful").exists()
    assert (stops := store.report().stopped).total == 1 and stops.not_known == 0


def test_a_note_saved_in_each_reaches_the_others(model, store, tmp_path):
    harnesses = [kind(model, store, tmp_path / kind.NAME) for kind in HARNESSES]
    notes = [
        "The foghorn burns diesel.",
        "Night keepers change weekly.",
        "The radar dish faces north.",
        "Herring gulls nest in May.",
    ]
    for harness, note in zip(harnesses, notes, strict=True):
        harness.session(f"Remember: {note}", save(harness, note))
    for harness in harnesses:
        [request] = harness.session("Tell me about foghorn diesel, night keepers, the radar dish and herring gulls.")
        assert [note for note in notes if note not in request] == [], harness.NAME
