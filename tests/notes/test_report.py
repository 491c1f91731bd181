"""The report, held against counts that the tests keep themselves."""

import json
from collections import Counter

import pytest

import lorelog
from lorelog import Answer, Message
from lorelog.erasure import expiry
from lorelog.store import writer_of
from turns import add, replace, reply, review, shell, work

PARTS = ["billing", "search", "mailer", "gateway", "importer", "scheduler", "exporter", "ledger", "catalog", "uploader"]
ASPECTS = ["timeout", "quota", "replicas"]
NO_XXD, NO_JQ = "bash: xxd: command not found", "bash: jq: command not found"


class Ledger:
    """Drives sessions through public calls, and counts what it does and what it is given."""

    def __init__(self, store):
        self.store, self.counts, self.texts = store, Counter(), []

    def begin(self, name, folder, request):
        self.session, self.steps = self.store.session(name, folder), [Message("user", request)]
        self.texts += [self.session.system_prompt(), self.session.context(request)]
        self.counts["sessions"] += 1

    def run(self, command, error=None):
        """Returns whether it ran."""
        if reason := self.session.before_tool("bash", {"command": command}):
            self.texts.append(reason)
            self.counts["stopped"] += 1
            self.steps.append(shell(command, f"Hook error: {reason}", failed=True))
        else:
            self.session.after_tool("bash", {"command": command}, error)
            self.steps.append(shell(command, error or "ok", failed=bool(error)))
        return not reason

    def insist(self, command, error=None):
        if not self.run(command, error):
            assert self.run(command, error)
            self.counts["failed" if error else "worked"] += 1

    def end(self):
        self.session.end_turn([*self.steps, Message("assistant", "Done.")], review=False)

    def review(self, write, said, name, folder):
        tokens = 700 + len(name)
        changes, model = review(
            self.store, Answer(reply(write), tokens=tokens), turn=work(said), session=name, cwd=folder
        )
        self.counts.update(calls=len(model.requests), tokens=tokens * len(model.requests))
        return changes

    def seen(self, texts):
        return sum(any(text in given for given in self.texts) for text in texts)


def test_the_report_of_a_month_equals_an_independent_count(store, clock, shop, blog, cli):
    old_notes = ["The vault key rotates in spring.", "Penguins guard the archive.", "Invoices print on Fridays."]
    for text in old_notes:
        store.notes.add(text, project=shop)
    store.notes.add("The freeze lasts a week.", project=shop, expires="7d")
    store.lessons.add("Forced pushes", prevention="Open a pull request.", trigger="git push --force")
    store.lessons.add("Package manager", prevention="Use pnpm.", trigger="npm")
    store.lessons.add("Flamingo migrations", prevention="Back up first.", keywords="flamingo")
    clock.wait(1)
    start = store.report("now").since
    ledgers, facts, habits, asked = {shop: Ledger(store), blog: Ledger(store)}, [], [], Counter()

    for day in range(28):
        clock.wait(1)
        folder = blog if day % 4 == 3 else shop
        ledger, subject = ledgers[folder], f"{PARTS[day % 10]} {ASPECTS[day // 10]}"
        facts.append(f"The {subject} is {7000 + day}.")
        ledger.review(add(facts[-1], "project"), facts[-1], f"teach-{day}", folder)
        ledger.counts["note"] += 1
        if day % 7 == 0:  # a correction of what a model wrote needs nobody
            facts.append(f"The {subject} is {8000 + day}.")
            ledger.review(replace(facts[-2], facts[-1]), f"No, that changed. {facts[-1]}", f"fix-{day}", folder)
        if day % 7 == 1:  # one of what the owner wrote does
            facts += [f"The pager number {day} is 55{day}.", f"The pager number {day} is 66{day}."]
            store.notes.add(facts[-2], project=folder)
            ledger.review(replace(*facts[-2:]), f"No, that changed. {facts[-1]}", f"fix-{day}", folder)
            ledger.counts["note"] += 1
        if day % 7 == 2:
            habits.append(f"The user likes habit number {day}.")
            assert store.session(f"habit-{day}").call("memory", add(habits[-1]))["applied"]
        if day % 9 == 4:
            store.undo(store.notes.add(f"Mistaken claim {day}.", project=folder))
            ledger.counts.update(note=1, undone=1)

        request = {5: "When does the vault key rotate?", 6: "Run the flamingo migrations"}.get(
            day, f"What is the {subject}?"
        )
        ledger.begin(f"work-{day}", folder, request)
        if day in (0, 1):
            ledger.insist(f"xxd dump{day}.bin", NO_XXD)
        if day in (8, 16, 26):
            ledger.insist(f"jq . day{day}.json", NO_JQ)
        if day == 10:
            ledger.insist("git push --force")
        if day in (11, 12):
            assert not ledger.run("npm install") and ledger.run("pnpm install")
            ledger.counts["worked"] += 1
        if day == 13:
            assert not ledger.run("npm test")  # and the turn ends
        ledger.end()
        for proposal in store.proposals.pending():
            asked[day // 7] += 1
            ledger.counts["proposed"] += 1
            store.proposals.approve(proposal)

    assert 0 < max(asked.values()) <= 3
    whole = Ledger(store)
    for ledger in ledgers.values():
        whole.counts += ledger.counts
        whole.texts += ledger.texts
    for project, ledger in {None: whole, **ledgers}.items():
        report, counts = store.report(start, project), ledger.counts
        assert report.learned == {"note": counts["note"]} | ({} if project else {"memory": len(habits)})
        assert (report.proposed, report.undone) == (counts["proposed"], counts["undone"])
        assert report.sessions == counts["sessions"]
        subjects = {text.partition(" is ")[0] + " is " for text in facts}
        assert report.recalled == {
            "memory": ledger.seen(habits),
            "note": ledger.seen([*subjects, *old_notes, "The freeze lasts"]),
            "lesson": ledger.seen(["Open a pull request.", "Use pnpm.", "Back up first."]),
        }
        not_known = counts["stopped"] - counts["worked"] - counts["failed"]
        assert report.stopped == lorelog.StopCounts(counts["stopped"], counts["worked"], counts["failed"], not_known)
        assert report.injected_characters == sum(map(len, ledger.texts))
        assert report.injected_tokens == sum(len(text.encode()) // 4 for text in ledger.texts)
        assert (report.reviews is None) == bool(project)

    report = store.report(start)
    assert report.stopped == lorelog.StopCounts(total=7, worked=3, failed=3, not_known=1)
    assert [cause.missing for cause in report.causes_stopped] == ["xxd"]
    assert [cause.missing for cause in report.causes_coming] == ["jq"]
    assert [lesson.title for lesson in report.lessons.broken] == ["Forced pushes"]
    assert (report.lessons.shown, report.lessons.kept, report.lessons.not_known) == (3, 1, 1)
    assert (report.unused, report.stale) == ({"note": 3 - whole.seen(old_notes)}, {"note": 1})
    assert (report.reviews.calls, report.reviews.tokens) == (whole.counts["calls"], whole.counts["tokens"])
    assert sum(day.learned for day in report.days) == sum(report.learned.values())
    errors = [(day.number, day.new_errors, day.repeats) for day in report.days if day.new_errors + day.repeats]
    assert [counts for _, *counts in errors] == [[1, 0], [0, 1], [1, 0], [0, 1], [0, 1]]
    assert [number - errors[0][0] for number, *_ in errors] == [0, 1, 8, 16, 26]
    assert not report.reviews.is_estimate and not report.records_from

    lines = cli("report", "--since", "2020-01-01").splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert "7 calls; next try: 3 worked, 3 failed, 1 not known" in "\n".join(lines)
    assert json.loads(cli("report", "--since", "2020-01-01", "--json"))["undone"] == whole.counts["undone"]


def test_a_period_that_reaches_past_expired_bookkeeping_says_so(store, clock, cli):
    store.memory.add("The user likes tea.")
    store.session("early").system_prompt()
    clock.wait(120)
    store.memory.add("The user likes cake.")
    expiry.run(writer_of(store), "")
    given = store.session("late").system_prompt()
    clock.wait(2)

    report = store.report("200d")
    assert report.records_from and report.unused is None
    assert (report.learned, report.stale) == ({"memory": 2}, {"memory": 1})
    assert (report.sessions, report.injected_characters) == (1, len(given))
    assert not store.report("1d").records_from
    assert "has expired" in cli("report", "--since", "2020-01-01")


def test_a_prompt_that_is_asked_for_again_counts_once_for_each_size(store):
    for number in range(20):
        store.memory.add(f"第 {number} 条：用户喜欢喝茶。")
    session = store.session("s")
    given = {session.system_prompt(max_chars=size) for size in (None, 1200, None, 1200)}
    assert len(given) == 2 and {showing.text for showing in store.explain("s").shown} == given
    report = store.report()
    assert report.injected_characters == sum(map(len, given))
    assert report.injected_tokens == sum(len(text.encode()) // 4 for text in given)


def test_a_stop_without_a_transcript_has_no_known_outcome(store):
    store.lessons.add("Package manager", prevention="Use pnpm.", trigger="npm")
    assert store.session("s").before_tool("bash", {"command": "npm test"})
    report = store.report()
    assert (report.stopped.total, report.stopped.not_known, report.lessons.not_known) == (1, 1, 1)


def test_an_undo_that_was_undone_does_not_count(store):
    undo = store.undo(store.memory.add("The user likes tea."))
    assert store.report().undone == 1
    store.undo(undo)
    assert (store.report().undone, store.report().learned) == (0, {"memory": 1})


def test_the_report_of_an_empty_store_creates_nothing(store, cli):
    assert "none" in cli("report") and not store.home.exists()


@pytest.mark.parametrize("options", [{"since": "soon"}, {"since": "2999-01-01"}, {"project": "no-such-project"}])
def test_a_slip_is_refused_rather_than_reported_as_nothing(store, options):
    with pytest.raises(lorelog.Error):
        store.report(**options)
