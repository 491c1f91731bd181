import pytest

from acts import texts
from refusals import refused

LONG_BODY = "\n".join(f"Step {number}: do the thing properly." for number in range(40))


@pytest.fixture
def reviewer(store):
    return store.acting("review", "s1")


def test_a_review_adds_on_its_own_but_proposes_to_replace(store, reviewer):
    reviewer.memory.add("Port is 7001")
    reviewer.memory.replace("7001", "Port is 7002", reason="it moved")
    (proposal,) = store.proposals.pending()
    (edit,) = proposal.edits
    assert (edit.before.text, edit.after.text, proposal.change.reason) == ("Port is 7001", "Port is 7002", "it moved")
    assert texts(store) == ["Port is 7001"]
    approval = store.proposals.approve(proposal.id[:6])
    assert (texts(store), store.proposals.pending(), approval.cause) == (["Port is 7002"], [], proposal.change.id)


def test_settings_loosen_and_tighten_the_review(store, reviewer, configure):
    store.memory.add("Port is 80")
    configure("[review]\napprove_edits = false")
    reviewer.memory.replace("80", "Port is 8080")
    configure("[review]\napprove_all = true")
    reviewer.memory.add("Something new")
    assert (texts(store), len(store.proposals.pending())) == (["Port is 8080"], 1)


def test_a_stale_proposal_applies_nothing_and_stays_until_it_is_rejected(store, reviewer):
    store.memory.add("Port is 7001")
    reviewer.memory.batch([{"action": "remove", "old_text": "7001"}, {"action": "add", "content": "No port"}])
    store.memory.replace("7001", "Port is 7002")
    (proposal,) = store.proposals.pending()
    with refused("stale"):
        store.proposals.approve(proposal.id)
    assert (texts(store), [p.stale for p in store.proposals.pending()]) == (["Port is 7002"], [True])


def test_a_skill_edited_on_disk_makes_its_proposal_stale(store, reviewer):
    store.skills.learn("cut-release", "Cut a release", "Tag it.")
    path = store.home / "skills/cut-release/SKILL.md"
    written = path.read_text()
    (proposal,) = reviewer.skills.replace("cut-release", "", "Tag it twice.").proposals
    assert path.read_text() == written
    path.write_text(written + "By hand.\n")
    with refused("stale"):
        store.proposals.approve(proposal.id)


def test_rewordings_of_one_entry_leave_one_proposal_and_the_log_shows_the_others(store, reviewer):
    store.memory.add("Port is 7001")
    for wording in ("The port is 7001", "The port is 7001", "We use port 7001", "7001 is the port"):
        reviewer.memory.replace("7001", wording)
    assert [p.edits[0].after.text for p in store.proposals.pending()] == ["7001 is the port"]
    assert len(list(store.log(kind="proposal.withdrawn"))) == 2


@pytest.mark.parametrize("actor", ["agent", "review"])
def test_only_a_person_decides(store, reviewer, actor):
    change = store.memory.add("Port is 7001")
    (proposal,) = reviewer.memory.remove("7001").proposals
    model = store.acting(actor)
    for forbidden, argument in (
        (model.proposals.approve, proposal),
        (model.proposals.reject, proposal),
        (model.undo, change),
    ):
        with refused("forbidden"):
            forbidden(argument.id)


def test_what_was_rejected_is_not_proposed_again(store, reviewer):
    store.memory.add("Port is 7001")
    store.proposals.reject(reviewer.memory.remove("7001").proposals[0].id)
    with refused("turned-down"):
        reviewer.memory.remove("7001")
    assert reviewer.memory.replace("7001", "Port is 7002").proposals


def test_a_fact_that_does_not_fit_waits_and_survives_a_failed_approval(store, reviewer, configure):
    configure("[notes]\nkeep_overflow = false")
    store.memory.add("a" * 2190)
    (proposal,) = reviewer.memory.add("A new fact worth keeping").proposals
    with refused("full"):
        store.proposals.approve(proposal.id)
    store.memory.replace("aaa", "short")
    store.proposals.approve(proposal.id)
    assert texts(store) == ["short", "A new fact worth keeping"]


def test_a_review_improves_a_models_skill_unless_much_of_it_would_go(store, reviewer):
    store.acting("agent").skills.learn("ship", "Ship it", LONG_BODY)
    assert not reviewer.skills.append("ship", "One more step.").proposals
    (proposal,) = reviewer.skills.replace("ship", "", "Step 0.\n(other steps as before)").proposals
    assert "2%" in proposal.why
    assert "One more step." in store.skills.get("ship").text
    assert reviewer.skills.remove("ship").proposals


def test_no_proposal_is_dropped_however_many_wait(store, reviewer, configure):
    configure("[review]\napprove_all = true")
    for number in range(30):
        reviewer.memory.add(f"Fact {number}")
    assert len(store.proposals.pending()) == 30
