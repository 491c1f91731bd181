"""What must hold of any erasure."""

from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog import Message
from machines import exchange, machines, reapply
from traces import traces

ROOMY = "[memory]\nmemory_char_limit = 90000\n"
# Short texts that any item may hold, whole or as part of a longer word.
common = st.lists(st.sampled_from(["1", "Git", "GitHub", "Ann", "Planning", "run", "x"]), min_size=1, max_size=2).map(
    " ".join
)


def write(store, kind, name, text):
    """An item with the text in every field."""
    if kind == "entry":
        return store.memory.add(f"{name}\n{text}", reason=text)
    if kind == "skill":
        return store.skills.learn(name, text, text, files={"VERSION": text}, reason=text)
    if kind == "rule":
        return store.rules.add(name, {"command": text}, reason=text)
    return (store.lessons if kind == "lesson" else store.recipes).add(name, text, text, scope=text, keywords=text)


def told(store, changes):
    """All that the log says of some changes."""
    loaded = [store.change(change.id) for change in changes]
    return [(change.reason, [step.item.content() for step in change.steps]) for change in loaded]


kinds = st.sampled_from(["entry", "skill", "lesson", "recipe", "rule"])


@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(kinds, common), min_size=1, max_size=4), kinds, st.data(), st.booleans(), st.booleans())
def test_an_item_goes_whole_and_no_other_text_changes(others, kind, data, is_long, by_change):
    own = data.draw(st.sampled_from([text for _, text in others]) | st.just("zqykoala"))
    own += " zqykoala is kept behind the seventh door" if is_long else ""
    with machines(1, ROOMY) as (store,):
        bystanders = [write(store, each, f"other-{n}", text) for n, (each, text) in enumerate(others[::2])]
        change = write(store, kind, "zqxwombat", own)
        bystanders += [write(store, each, f"later-{n}", text) for n, (each, text) in enumerate(others[1::2])]
        said = [text for _, text in others]
        store.transcripts.record("s", [Message("user", text) for text in [*said, *[f"So {own}!"] * is_long]])
        before = told(store, bystanders)

        store.erase(**{"change": change.id} if by_change else {"entry": change.steps[0].item.id})

        assert told(store, bystanders) == before
        assert [message.text for message in store.transcripts.read("s")][: len(said)] == said
        erased = store.change(change.id)
        left = " ".join([erased.reason, *erased.steps[0].item.words()]).replace("[erased]", "").split()
        assert not set(own.split()) & set(left)
        assert traces("zqxwombat", store.home) == traces("zqykoala", store.home) == []
        assert store.verify().problems == []


NAME = "Project Falcon"
steps = st.tuples(st.sampled_from(["entry", "skill", "lesson", "say", "sync", "sync"]), *[st.integers(0, 2)] * 2)


@settings(max_examples=20, deadline=None)
@given(st.lists(steps, max_size=5), st.lists(steps, min_size=3, max_size=8), st.sampled_from(["text", "change"]))
def test_with_three_stores_nothing_written_after_an_erasure_is_altered(earlier, later, by):
    sentence = f"{NAME} sails from Quillhaven"

    def play(story, when):
        for n, (action, who, whom) in enumerate(story):
            if action == "sync":
                reapply(stores[who], stores[whom])
            elif action == "say":
                stores[who].transcripts.record(when, [Message("user", sentence)])
            else:
                yield write(stores[who], action, f"{when}-{n}", f"{sentence} {when}").steps[0].item

    def held(store):
        return {item.id: item for item, _ in store.blame()}

    with machines(3, ROOMY) as stores:
        first = stores[0].memory.add(sentence)
        old = list(play(earlier, "before"))
        stores[0].erase(**{"text": NAME} if by == "text" else {"change": first.id})
        new = list(play(later, "after"))
        for _ in range(2):
            exchange(*stores)
        for store in stores:
            assert [held(store)[item.id].content() for item in new] == [item.content() for item in new]
            assert not [item for item in old if NAME in str(held(store).get(item.id))]
            for session in store.transcripts.sessions():
                assert {m.text == sentence for m in store.transcripts.read(session.id)} == {session.id == "after"}
            assert store.verify().problems == []
