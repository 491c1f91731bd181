import subprocess
import sys
import threading

import pytest

import lorelog
from lorelog import Message
from lorelog.review.correction import is_correction
from lorelog.review.queue import DAY
from lorelog.store import writer_of
from refusals import refused
from turns import Scripted, add, reply, texts, work

CORRECTIONS = [
    "Always answer in French", "Actually, use tabs", "No, use tabs", "That’s wrong.", "Please don't touch main",
    "Use pnpm instead of npm", "I told you to run the tests", "Thanks. From now on keep it short", "Never push to main",
    "Use pnpm, not npm", "I prefer tabs", "不对，用 pnpm", "以后都用中文回答", "记住端口是 8080", "不是 npm，是 pnpm",
    "It's port 8080, not 80", "That isn't what I wanted", "You keep forgetting the tests",
    "别加注释", "用 pnpm 而不是 npm",
]  # fmt: skip
ORDINARY = [
    "No problem, thanks", "No, thanks", "Never mind", "List the files", "Don't worry about it", "What is wrong?",
    "Is it always this slow?", "Explain:\n```\n# never call twice\nalways = 1\n```", "构建又报错了", "这样对不对？",
    "Do not hesitate to ask", "Hmm, not sure yet", "它们的区别在哪", "别的文件呢",
]  # fmt: skip


@pytest.mark.parametrize("text", CORRECTIONS + ORDINARY)
def test_corrections_are_told_from_other_messages(text):
    assert is_correction(text) == (text in CORRECTIONS)


def test_two_steps_or_a_correction_make_a_review_due_and_a_quiet_turn_only_waits(store):
    session = store.session("s1")
    assert not session.end_turn(work("ls", "README.md"))
    assert not session.end_turn(work("Read it", "Always answer in French"))
    assert not session.review_due()
    assert session.end_turn(work())
    assert session.end_turn([Message("user", "Always answer in French"), Message("assistant", "D'accord.")])
    assert session.review_due() and store.reviews.status().queued == 4


@pytest.mark.parametrize(
    ("options", "ending"),
    [({}, {"completed": False}), ({}, {"review": False}), ({"kind": "subagent"}, {}), ({"kind": "scheduled"}, {})],
)
def test_other_turns_are_recorded_but_not_queued(store, options, ending):
    assert not store.session("s1", **options).end_turn(work("No, fix the build"), **ending)
    assert len(store.transcripts.read("s1")) == 4 and not store.reviews.due()


def test_a_turn_reported_twice_is_queued_once(store):
    turn = [Message(message.role, message.text, id=str(n)) for n, message in enumerate(work())]
    assert [store.session("s1").end_turn(turn) for _ in range(2)] == [True, False]


def test_a_turn_recorded_as_it_went_is_queued_whole(store):
    session = store.session("s1")
    session.record([Message("user", "An earlier turn"), *work()])
    assert [session.end_turn(work(), recorded=True) for _ in range(2)] == [True, False]
    (change,) = store.reviews.run(Scripted(reply(add("Builds use make."))))
    assert store.reviews.evidence(change).seqs == (1, 2, 3, 4)


def test_switched_off_it_queues_nothing_and_says_so(store, configure):
    configure("[review]\nenabled = false")
    assert not store.session("s1").end_turn(work())
    assert "switched off" in store.reviews.status().notice


def test_without_a_model_status_says_that_nothing_is_reviewed(store):
    assert store.reviews.run(Scripted(reply())) == []
    assert store.reviews.status().notice.startswith("Nothing is being reviewed") and not store.home.exists()
    with refused("no-model"):
        store.reviews.run()


def test_the_queue_is_capped_and_old_jobs_expire_leaving_a_trace(store, configure):
    configure("[review]\nmax_queued = 2")
    for name in ("first", "second", "third"):
        store.session(name).end_turn(work())
    status = store.reviews.status()
    assert (status.queued, [problem.code for problem in status.failures]) == (2, ["queue-full"])
    with lorelog.open(store.home, clock=lambda: writer_of(store).clock() + 8 * DAY) as later:
        assert not later.reviews.due()
        later.session("fourth").end_turn(work())
        assert [problem.code for problem in later.reviews.status().failures] == ["too-old", "too-old"]
        later.reviews.run(model := Scripted(reply()))
    assert [request.session for request in model.requests] == ["fourth"]


def test_one_review_runs_at_a_time_without_the_write_lock_and_none_is_dropped(store):
    rival = Scripted(reply(add("From a second reviewer.")))

    def meanwhile():
        with lorelog.open(store.home, timeout=0.5) as other:
            other.memory.add("Written meanwhile.")
            other.session("s2").end_turn(work())
            other.reviews.run(rival)

    def slow(_):
        thread = threading.Thread(target=meanwhile)
        thread.start()
        thread.join()
        return reply(add("From the first turn."))

    store.session("s1").end_turn(work())
    changes = store.reviews.run(Scripted(slow, reply(add("From the second turn."))))
    assert [change.session for change in changes] == ["s1", "s2"] and not rival.requests
    assert texts(store) == ["Written meanwhile.", "From the first turn.", "From the second turn."]


def test_a_review_excludes_other_processes_and_resumes_after_its_own_is_killed(store):
    store.session("s1").end_turn(work())
    script = "import sys, lorelog; lorelog.open(sys.argv[1]).reviews.run(lambda _: print(flush=True) or input())"
    model = Scripted(reply(add("Builds use make.")))
    with subprocess.Popen([sys.executable, "-c", script, store.home], stdin=-1, stdout=-1) as child:
        assert child.stdout.readline()
        assert store.reviews.run(model) == []
        child.kill()
    store.rebuild()
    assert len(store.reviews.run(model)) == 1 and store.reviews.run(model) == []
    assert len(model.requests) == 1


def test_a_failure_shows_in_status_and_the_turn_is_tried_again(store):
    store.session("s1").end_turn(work())
    assert store.reviews.run(Scripted(LookupError("no model called gpt-x"))) == []
    (failure,) = store.reviews.status().failures
    assert (failure.where, failure.code) == ("s1", "model-failed") and "gpt-x" in failure.message
    assert store.reviews.run(Scripted(reply(add("Builds use make."))))


def test_a_turn_is_given_up_after_three_useless_replies(store):
    store.session("s1").end_turn(work())
    model = Scripted("I cannot help with that.")
    for _ in range(5):
        store.reviews.run(model)
    assert len(model.requests) == 3 and store.reviews.status().failures[0].code == "kept-failing"


def test_a_model_that_is_down_is_not_asked_for_every_turn_and_no_turn_starves(store):
    for number in range(5):
        store.session(f"s{number}").end_turn(work())
    model = Scripted(ConnectionError())
    store.reviews.run(model)
    store.reviews.run(model)
    assert [request.session for request in model.requests] == ["s0", "s1", "s2", "s3", "s4", "s0"]


def test_nothing_is_learned_from_a_session_forgotten_while_the_model_answers(store):
    def forgetting(_):
        store.transcripts.forget("s1")
        return reply(add("Builds use make."))

    store.session("s1").end_turn(work())
    model = Scripted(forgetting)
    assert store.reviews.run(model) == store.reviews.run(model) == []
    assert len(model.requests) == 1 and not store.reviews.due()
