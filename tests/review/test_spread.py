from turns import add, reply, review, skill, texts


def start(store, name, **options):
    session = store.session(name, **options)
    session.system_prompt()
    return session


def test_lists_the_sessions_shown_an_entry_and_what_they_learned_so_that_it_can_be_undone(store):
    start(store, "before")
    (wrong,), _ = review(store, reply(add("Deploys skip the tests.")), session="before")
    start(store, "idle")
    start(store, "busy").call("memory", {"action": "add", "content": "CI is optional."})
    review(store, reply(skill=skill("fast-deploy", "1. Push.")), session="busy")
    entry = store.memory.entries()[0]
    store.undo(wrong.id)
    start(store, "after")
    spread = store.reviews.spread(wrong)
    assert [(each.session, [change.actor for change in each.learned]) for each in spread] == [
        ("idle", []),
        ("busy", ["agent", "review"]),
    ]
    assert store.reviews.spread(wrong.id[:8]) == store.reviews.spread(entry.id[:8]) == spread
    store.undo(*spread[1].learned)
    assert texts(store) == store.skills.list() == [] and store.reviews.spread(wrong)[1].learned == ()


def test_a_change_spreads_only_as_far_as_its_own_wording(store):
    first = store.memory.add("Port is 80")
    start(store, "old")
    second = store.memory.replace("Port", "Port is 8080")
    start(store, "new")
    sessions = [[each.session for each in store.reviews.spread(source)] for source in (first, second, "8080")]
    assert sessions == [["old"], ["new"], ["old", "new"]]


def test_a_skill_reaches_only_its_project_and_a_lesson_only_those_offered_it(store, tmp_path):
    (tmp_path / "app/.git").mkdir(parents=True)
    store.skills.learn("ship", "Ship it.", "1. Go.", project=str(tmp_path / "app"))
    lesson = store.lessons.add(title="Check the branch", mistake="Pushed to main", prevention="Look", keywords="push")
    start(store, "inside", cwd=tmp_path / "app")
    assert start(store, "outside").context("push the fix")
    assert [each.session for each in store.reviews.spread("ship")] == ["inside"]
    assert [each.session for each in store.reviews.spread(lesson)] == ["outside"]
