"""Seeded stores with a long history."""

import atexit
import random
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import corpus
import lorelog
from lorelog.store import writer_of
from lorelog_eventlog.envelope import Stamp, new_id
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.rules import Call, Occurred
from timing import Size

START = 1_577_836_800_000  # 2020-01-01; the changes are a second apart
_SUBJECTS = ["The build", "Staging", "The docs site", "Each release", "The test suite", "The billing job"]
_CLAIMS = ["runs nightly on", "needs a clean checkout of", "is owned by the team behind", "reads its settings from"]


def sentence(seed: int) -> str:
    choose = random.Random(seed).choice
    return f"{choose(_SUBJECTS)} {choose(_CLAIMS)} service number {seed}."


def fill_changes(home: Path, count: int, entries: int = 20) -> Path:
    """`count` changes by three actors, which keep `entries` entries live by adding, rewording and removing."""
    chance = random.Random(0)
    live: list[Entry] = []
    with lorelog.open(home) as store:
        with writer_of(store).events.writing():
            for number in range(count):
                if len(live) < entries:
                    live.append(Entry(id=new_id(), target="memory", text=sentence(number), rank=number))
                    fact = NewEvent("memory.added", live[-1])
                elif chance.random() < 0.5:
                    fact = NewEvent("memory.removed", live.pop(chance.randrange(entries)))
                else:
                    index = chance.randrange(entries)
                    live[index] = live[index].with_fields(text=sentence(number))
                    fact = NewEvent("memory.replaced", live[index])
                actor = chance.choice(["user", "agent", "review"])
                writer_of(store).events.append(
                    Stamp(new_id(), START + 1000 * number, actor, f"s{number // 10}", "benchmark"), [fact]
                )
        store.refresh()
    return home


def fill_errors(store: lorelog.Store, count: int) -> None:
    """They are of 50,000 different calls, a hundred to a session, and none is old enough to be dropped."""
    now = writer_of(store).clock()
    with writer_of(store).events.writing():
        for number in range(count):
            call = Call(tool="bash", arguments=f'{{"command":"python job-{number % 50_000}.py"}}')
            error = Occurred(call=call, cause="KeyError: 'name'", sample="KeyError: 'name'", call_id=f"call-{number}")
            writer_of(store).events.append(
                Stamp(new_id(), now, "guard", f"s{number // 100}"), [NewEvent("error.occurred", error)]
            )


def fill_skills(store: lorelog.Store, count: int) -> None:
    for number in range(count):
        steps = "\n".join(f"{step}. {sentence(number + step)}" for step in range(1, 30))
        store.skills.learn(f"task-{number}", sentence(number), steps, files={"notes.md": sentence(-number)})


def fill_notes(store: lorelog.Store, count: int) -> None:
    """Of twenty projects."""
    with writer_of(store).events.writing():
        for number in range(count):
            note = Note(id=new_id(), text=sentence(number), project=f"example.com/team/service-{number % 20}")
            stamp = Stamp(new_id(), writer_of(store).clock(), "review", f"n{number // 10}")
            writer_of(store).events.append(stamp, [NewEvent("note.added", note)])


def _fill_messages(home: Path, count: int) -> None:
    with lorelog.open(home) as store:
        for session, turns in corpus.sessions(count):
            store.transcripts.record(session, [lorelog.Message(*turn) for turn in turns])
        store.transcripts.search("warm")


def fill_everything(home: Path, changes: int, errors: int, skills: int, messages: int) -> Path:
    """The two logs are filled at the same time."""
    fill_changes(home, changes)
    with ProcessPoolExecutor(1) as pool:
        recording = pool.submit(_fill_messages, home, messages)
        with lorelog.open(home) as store:
            fill_skills(store, skills)
            fill_notes(store, changes // 5)
            fill_errors(store, errors)
            store.refresh()
        recording.result()
    return home


@cache
def new_and_large(size: Size) -> tuple[Path, Path]:
    """The two stores on which each interface is timed. They are made once a run, as the large one takes minutes."""
    folder, scale = Path(tempfile.mkdtemp()), 1000 if size == "full" else 20
    atexit.register(shutil.rmtree, folder)
    new = fill_everything(folder / "new", changes=100, errors=10, skills=3, messages=100)
    return new, fill_everything(folder / "large", 100 * scale, 1000 * scale, scale, 1000 * scale)
