"""Random commands and outside edits, against what must hold after any of them."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import lorelog
from acts import projected
from lorelog.store import writer_of
from lorelog.subjects.audit import live_items
from lorelog_eventlog.events import ITEM_KINDS
from lorelog_eventlog.log import select
from lorelog_projections import contents, memory_file, tables

entries = st.sampled_from(["alpha", "Alpha.", "beta one", "beta two", "汉字 😀", "two\nlines", "x" * 40])
targets = st.sampled_from(["memory", "user"])
names = st.sampled_from(["ship", "deploy"])
bodies = st.sampled_from(["Step one.", "Step two, at much greater length than the first.", "Other."])
actors = st.sampled_from(["user", "agent", "review"])
sessions = st.sampled_from(["s1", "s2"])
picks = st.integers(0, 50)
operations = st.builds(
    lorelog.Operation, st.sampled_from(["add", "add", "replace", "remove"]), entries, entries, targets
)


def replay(db):
    """The live items, straight from the events."""
    latest = {event.subject: event for event in select(db, "NOT received ORDER BY pos") if event.kind in ITEM_KINDS}
    return {item: contents.filled(db, e.body(), e.pos) for item, e in latest.items() if e.body()}


def items(store):
    with writer_of(store).read() as state:
        return {item.id: item for item in live_items(state)}


def rows(store):
    with writer_of(store).read() as state:
        return {table: sorted(state.db.execute(f"SELECT * FROM {table}"), key=repr) for table in tables.TABLES}


class Commands(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        (self.folder / "config.toml").write_text("[memory]\nmemory_char_limit = 70\nuser_char_limit = 50")
        self.store = lorelog.open(self.folder)
        self.store.memory.add("alpha")
        self.was_live = {}

    def teardown(self):
        for change, live in self.was_live.items():
            assert items(self.store.at(change)) == live
        self.rebuilding_changes_nothing()
        self.store.close()
        shutil.rmtree(self.folder)

    def attempt(self, command, and_undo=False):
        """A refusal changes nothing, and undoing a change at once restores the bytes."""
        self.store.refresh()
        files, live = projected(self.folder), items(self.store)
        try:
            change = command()
        except lorelog.Error:
            assert (projected(self.folder), items(self.store)) == (files, live)
            return
        if change and and_undo and not self.has_missing_files(live):
            try:
                self.store.undo(change.id)
            except lorelog.Error as refusal:  # an outside edit had put it over the limit
                assert refusal.code == "full"
            else:
                assert projected(self.folder) == files

    def has_missing_files(self, live):
        return any("missing" in getattr(item, "why", "") for item in live.values())

    @rule(actor=actors, session=sessions, batch=st.lists(operations, min_size=1, max_size=3), and_undo=st.booleans())
    def write_memory(self, actor, session, batch, and_undo):
        self.attempt(lambda: self.store.acting(actor, session).memory.batch(batch), and_undo)

    @rule(
        actor=actors,
        name=names,
        body=bodies,
        mode=st.sampled_from(["create", "replace", "append"]),
        files=st.dictionaries(st.sampled_from(["a.md", "scripts/b.sh"]), st.none() | bodies),
        and_undo=st.booleans(),
    )
    def learn_skill(self, actor, name, body, mode, files, and_undo):
        self.attempt(
            lambda: self.store.acting(actor, "s1").skills.learn(name, "Does it", body, mode, files=files), and_undo
        )

    @rule(actor=actors, name=names, and_undo=st.booleans())
    def remove_skill(self, actor, name, and_undo):
        self.attempt(lambda: self.store.acting(actor).skills.remove(name), and_undo)

    @rule(actor=actors, title=names, body=bodies, and_undo=st.booleans())
    def add_lesson(self, actor, title, body, and_undo):
        lessons = self.store.acting(actor, "s2").lessons
        self.attempt(lambda: lessons.add(title=title, mistake="Forgot.", prevention=body), and_undo)

    @precondition(lambda self: self.store.proposals.pending())
    @rule(pick=picks, verb=st.sampled_from(["approve", "reject"]), and_undo=st.booleans())
    def settle(self, pick, verb, and_undo):
        pending = self.store.proposals.pending()
        self.attempt(lambda: getattr(self.store.proposals, verb)(pending[pick % len(pending)].id), and_undo)

    @rule(pick=picks, way=st.sampled_from([{}, {"cascade": True}, {"skip_conflicts": True}]), and_undo=st.booleans())
    def undo(self, pick, way, and_undo):
        changes = list(self.store.log())
        self.attempt(lambda: self.store.undo(changes[pick % len(changes)], **way), and_undo)

    @rule(session=sessions, cascade=st.booleans(), and_undo=st.booleans())
    def undo_session(self, session, cascade, and_undo):
        self.attempt(lambda: self.store.undo(session=session, cascade=cascade), and_undo)

    @rule(file=targets, written=st.lists(entries, unique=True), newline=st.sampled_from(["\n", "\r\n"]))
    def edit_memory_file(self, file, written, newline):
        path = self.folder / "memories" / memory_file.NAMES[file]
        path.write_bytes(("\n§\n".join(written) + "\n").replace("\n", newline).encode())
        assert [entry.text for entry in self.store.memory.entries(file)] == written

    @rule(name=names, body=bodies, file=st.sampled_from(["SKILL.md", "a.md"]))
    def edit_skill_file(self, name, body, file):
        path = self.folder / "skills" / name / file
        text = f"---\nname: {name}\ndescription: By hand\n---\n{body}"
        if file == "SKILL.md" or path.with_name("SKILL.md").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            assert self.store.skills.get(name).files[file].text == text

    @rule(path=st.sampled_from(["memories/MEMORY.md", "skills/ship/SKILL.md", "skills/deploy/a.md"]))
    def delete_file(self, path):
        learned = {key: item for key, item in items(self.store).items() if item.NOUN != "proposal"}
        with suppress(FileNotFoundError):
            (self.folder / path).unlink()
        self.store.refresh()
        assert learned.items() <= items(self.store).items()

    @rule()
    def rebuilding_changes_nothing(self):
        self.store.rebuild()  # which first restores any missing file
        before = rows(self.store), projected(self.folder)
        shutil.rmtree(self.folder / "memories")
        shutil.rmtree(self.folder / "skills", ignore_errors=True)
        with lorelog.open(self.folder, clock=lambda: 0) as other:
            other.rebuild()
        assert (rows(self.store), projected(self.folder)) == before
        assert self.store.verify().ok

    @invariant()
    def the_tables_agree_with_a_replay_and_the_files_with_the_tables(self):
        latest = next(self.store.log())
        self.was_live[latest.id] = live = items(self.store)
        with writer_of(self.store).read() as state:
            assert {k: v.fields() for k, v in replay(state.db).items()} == {k: v.fields() for k, v in live.items()}
            for target, name in memory_file.NAMES.items():
                on_disk = (self.folder / "memories" / name).read_text()
                assert on_disk == memory_file.render(state.entries(target))
                assert memory_file.parse(on_disk) == [entry.text for entry in state.entries(target)]


TestCommands = Commands.TestCase
TestCommands.settings = settings(stateful_step_count=25, max_examples=settings.default.max_examples // 2)
