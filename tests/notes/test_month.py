"""A month of work in three projects, with ten facts a day and some corrections."""

import random

from turns import add, replace, reply, review, work

PARTS = ["billing", "search", "mailer", "gateway", "importer", "scheduler", "exporter", "ledger", "catalog", "uploader"]
ASPECTS = ["timeout", "port", "quota", "replicas", "batch", "retention", "threads", "priority", "backlog", "shard"]


def test_a_month_in_three_projects(store, clock, repository):
    chance = random.Random(1)
    folders = {name: repository(name) for name in ("shop", "blog", "atlas")}
    subjects = [(name, part, aspect) for name in folders for part in PARTS for aspect in ASPECTS]
    chance.shuffle(subjects)
    values = iter(range(10_000, 99_999))
    known, outdated = {}, {}

    def fact(subject):
        return f"The {subject[1]} {subject[2]} is {next(values)} in {subject[0].upper()}."

    def check(session, subject):
        prompt, recalled = session.system_prompt(), session.context(f"What is the {subject[1]} {subject[2]}?")
        shown = prompt + recalled
        assert len(prompt) <= 2200 + 1375 + 1000 + 2500 and len(recalled) <= 1500 and recalled.count("\n- [") <= 8
        assert known[subject] in shown
        assert not [name for name in folders if name != subject[0] and name.upper() in shown]
        assert all(known[other] in shown for old, other in outdated.items() if old in shown)

    for day in range(30):
        clock.wait(1)
        general = f"General habit {day}: the user likes answers that are {'very ' * 14}plain."
        assert store.session(f"habit-{day}").call("memory", add(general))["applied"]
        for index, subject in enumerate(subjects[day * 10 : day * 10 + 10]):
            known[subject], name, folder = fact(subject), f"{day}-{index}", folders[subject[0]]
            if index == 0:
                store.notes.add(known[subject], project=folder)
            elif index < 4:
                review(
                    store, reply(add(known[subject], "project")), turn=work(known[subject]), session=name, cwd=folder
                )
            else:
                assert store.session(name, folder).call("memory", add(known[subject], "project"))["applied"]
        for subject in (subjects[day * 10], subjects[day * 10 + 1 + day % 9]):  # one a person's, one a model's
            old, known[subject] = known[subject], fact(subject)
            outdated[old] = subject
            turn, folder = work(f"No, that changed. {known[subject]}"), folders[subject[0]]
            review(store, reply(replace(old, known[subject])), turn=turn, session=f"fix-{old}", cwd=folder)
        for index, subject in enumerate([*chance.sample(sorted(known), 3), *chance.choices([*outdated.values()], k=3)]):
            check(store.session(f"ask-{day}-{index}", folders[subject[0]]), subject)

    assert store.memory.usage().percent > 90 and len(store.notes.list()) > 300
    waiting = store.proposals.pending()
    assert len(waiting) == 30 and all(edit.before.actor == "user" for each in waiting for edit in each.edits)
    assert store.verify().ok
