"""Several stores, and a story of random work on them that must end in agreement whatever carries the events."""

import itertools
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hypothesis import strategies as st

import lorelog
from lorelog.store import writer_of
from lorelog.sync.merging import merge

SECRETS = ("zebracanary7731", "okapilantern5512")
_TEXTS = ("Use pnpm.", "Use bun.", "Deploy on Fridays only.", "Tabs.", *(f"The door is {s} today." for s in SECRETS))
_TEXTS += (SECRETS[0], f"{SECRETS[0]} opens {SECRETS[1]}")
_NAMES = ("ship", "lint")
_MOST_ANSWERS = 100


def events_of(store):
    return [event for page in writer_of(store).events.pages() for event in page]


def reapply(source, *targets):
    """As an export that is then imported. Returns the last outcome."""
    return [merge(writer_of(target), events_of(source)) for target in targets][-1]


def exchange(*stores):
    for source, target in itertools.permutations(stores, 2):
        reapply(source, target)


def texts(store, target="memory"):
    return [entry.text for entry in store.memory.entries(target)]


def learned(store):
    """All that should be the same on every machine."""
    items = [*store.memory.entries("memory"), *store.skills.list(), *store.lessons.list(), *store.recipes.list()]
    return sorted(f"{item.NOUN} {item.content()}" for item in items)


def holds(store, text):
    """Whether any file of the store has the text."""
    return any(text.encode() in path.read_bytes() for path in store.home.rglob("*") if path.is_file())


@contextmanager
def machines(count, config=""):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        ticks = itertools.count(1_700_000_000_000)
        stores = [stack.enter_context(lorelog.open(Path(folder, str(n)), clock=ticks.__next__)) for n in range(count)]
        for store in stores:
            store.home.mkdir()
            (store.home / "config.toml").write_text(config)
        yield stores


def _pick(things, n):
    return things[n % len(things)]


def _write_skill(store, n, text):
    name = _pick(_NAMES, n)
    mode = "replace" if name in [skill.name for skill in store.skills.list()] else "create"
    store.skills.learn(name, "How to do it.", text, mode)


def _settle(store, n, _):
    proposal = _pick(store.proposals.pending(), n // 2).id
    store.proposals.approve(proposal) if n % 2 else store.proposals.reject(proposal)


def _edit_file(store, n, text):
    lines = texts(store)
    lines.insert(n % (len(lines) + 1), text)
    (store.home / "memories").mkdir(exist_ok=True)
    (store.home / "memories/MEMORY.md").write_text("\n§\n".join(lines[::-1] if n % 2 else lines), encoding="utf-8")
    store.refresh()


_ACTIONS = {
    "add": lambda s, n, text: s.memory.add(text),
    "agent adds": lambda s, n, text: s.acting("agent").memory.add(text),
    "replace": lambda s, n, text: s.memory.replace(_pick(s.memory.entries("memory"), n).id, text),
    "review replaces": lambda s, n, text: s.acting("review").memory.replace(_pick(texts(s), n), text),
    "remove": lambda s, n, text: s.memory.remove(_pick(s.memory.entries("memory"), n).id),
    "edit file": _edit_file,
    "write skill": _write_skill,
    "remove skill": lambda s, n, text: s.skills.remove(_pick(_NAMES, n)),
    "add lesson": lambda s, n, text: s.lessons.add(_pick(_NAMES, n), "It broke.", text),
    "retitle lesson": lambda s, n, text: s.lessons.edit(_pick(s.lessons.list(), n // 2).id, title=_pick(_NAMES, n)),
    "disable lesson": lambda s, n, text: s.lessons.disable(_pick(s.lessons.list(), n).id),
    "add recipe": lambda s, n, text: s.recipes.add(_pick(_NAMES, n), "It broke.", text),
    "remove recipe": lambda s, n, text: s.recipes.remove(_pick(s.recipes.list(), n).id),
    "undo": lambda s, n, text: s.undo(_pick(list(s.log()), n), skip_conflicts=True),
    "settle": _settle,
    "erase": lambda s, n, text: s.erase(_pick(SECRETS, n)),
}
_WEIGHTED = [*_ACTIONS, "add", "replace", "replace", "undo", "settle", "settle", *["sync"] * 9]

stories = st.lists(
    st.tuples(st.sampled_from(_WEIGHTED), st.integers(0, 2), st.integers(0, 5), st.sampled_from(_TEXTS)),
    min_size=12,
    max_size=45,
)


def play(story, sync):
    """`sync(store, other)` brings a store up to date, from the other one if there is no hub."""
    with machines(3, "[memory]\nmemory_char_limit = 80\n") as stores:
        erased = set()
        for action, who, n, text in story:
            store = stores[who]
            if action == "sync":
                sync(store, stores[(who + 1 + n % 2) % 3])
            elif not any(secret in text for secret in erased):  # a person may write an erased text again
                with suppress(lorelog.Error, ZeroDivisionError):  # refused, or nothing to pick from
                    result = _ACTIONS[action](store, n, text)
                    if action == "erase" and result.events:
                        erased.add(_pick(SECRETS, n))

        def sync_all():
            before = [len(events_of(store)) for store in stores]
            for store, other in itertools.permutations(stores, 2):
                sync(store, other)
            return before != [len(events_of(store)) for store in stores]

        answers = itertools.cycle(n for _, _, n, _ in story)
        for _ in range(_MOST_ANSWERS):
            assert not all(sync_all() for _ in range(6)), "the stores keep sending each other events"
            if not (asked := [store for store in stores if store.proposals.pending()]):
                break
            store = _pick(asked, next(answers))
            try:
                _settle(store, next(answers), "")
            except lorelog.Error:  # stale, or it does not fit
                _settle(store, 0, "")
        assert not asked, "the proposals never end"
        assert learned(stores[0]) == learned(stores[1]) == learned(stores[2])
        assert not sync_all()
        for store in stores:
            assert store.verify().problems == []
            assert len(set(texts(store))) == len(texts(store))
            # A store's own proposals never travel, so another's erasure may have no way of naming their text.
            reachable = [e for e in events_of(store) if e.kind != "proposal.queued" or e.actor == "sync"]
            assert not [e for e in reachable for secret in erased if secret in e.text + e.reason]
        return erased
