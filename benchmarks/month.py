"""A store whose whole history lies within the report's month, in four projects."""

import random
from collections.abc import Iterator
from pathlib import Path

import lorelog
from lorelog.decide.calls import STOPPED
from lorelog.store import writer_of
from lorelog.text.injected import fence
from lorelog_eventlog.envelope import Stamp, new_id
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.causes import Meeting
from lorelog_eventlog.events.lessons import Offered
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.reviews import Quote, Shown
from lorelog_eventlog.events.rules import Stopped
from lorelog_projections.rules import DAY
from stores import fill_skills, sentence

CHANGES = 10  # of one session
PROJECTS = [f"example.com/team/service-{number}" for number in range(4)]


def fill_month(home: Path, changes: int) -> Path:
    """Each change is a review's, which rewords an entry and adds a note with its quote.

    Each session is given a prompt and three notes, and meets an error. Every fifth has a call stopped.
    """
    chance, sessions = random.Random(0), changes // CHANGES
    entries = [Entry(id=new_id(), target="memory", text=sentence(rank), rank=rank) for rank in range(20)]
    notes: dict[str, list[str]] = {project: [] for project in PROJECTS}
    with lorelog.open(home) as store:
        writer = writer_of(store)
        start = writer.clock() - 28 * DAY
        with writer.events.writing():
            writer.events.append(Stamp(new_id(), start, "user"), [NewEvent("memory.added", each) for each in entries])
            for number in range(sessions):
                at, project = start + 28 * DAY * number // sessions, PROJECTS[number % len(PROJECTS)]
                for event in _bookkeeping(chance, number, project, notes[project]):
                    writer.events.append(Stamp(new_id(), at, "guard", f"s{number}"), [event])
                for seed in range(number * CHANGES, (number + 1) * CHANGES):
                    note = Note(id=new_id(), text=sentence(seed), project=project, pinned=seed % 25 == 0)
                    notes[project].append(note.id)
                    events = [
                        NewEvent("memory.replaced", chance.choice(entries).with_fields(text=sentence(-1 - seed))),
                        NewEvent("note.added", note),
                        NewEvent("source.quoted", Quote(item=note.id, origin="user", seq=0, text=note.text)),
                    ]
                    writer.events.append(Stamp(new_id(), at + 1, "review", f"s{number}", "benchmark"), events)
        for number in range(sessions):
            store.transcripts.record(f"s{number}", _turn(number), project=PROJECTS[number % len(PROJECTS)])
        fill_skills(store, 3)
        store.rules.add("bash", {"command": "git push --force"})
        store.lessons.add("Package manager", prevention="Use pnpm.", trigger="npm")
        store.transcripts.search("warm")
        store.refresh()
    return home


def _bookkeeping(chance: random.Random, number: int, project: str, notes: list[str]) -> Iterator[NewEvent]:
    shown = Shown(memory_limit=2200, user_limit=1375, causes=30, project=project, size=(2200, 2260))
    yield NewEvent("session.shown", shown)
    if notes:
        yield NewEvent("advice.offered", Offered(items=(), notes=tuple(chance.sample(notes, 3))))
    module = f"plugin_{chance.randrange(40)}"
    signature, worked = f"ModuleNotFoundError: No module named '{module}'", f"pip install {module}"
    met = Meeting(id=new_id(), project=project, signature=signature, tool="bash", call="make test", worked=worked)
    yield NewEvent("cause.met", met)
    if number % 5 == 0:
        yield NewEvent("call.warned", Stopped(rule=met.id, tool="bash", meeting=met.id))


def _turn(number: int) -> Iterator[lorelog.Message]:
    yield lorelog.Message("user", " ".join(map(sentence, range(number * CHANGES, (number + 1) * CHANGES))))
    for output in [fence("rule", STOPPED)] if number % 5 == 0 else []:
        yield lorelog.Message("tool", output, tool="bash", arguments={"command": "make test"}, failed=True)
    yield lorelog.Message("tool", "ok", tool="bash", arguments={"command": f"git push origin fix-{number}"})
    yield lorelog.Message("assistant", "Done.")
