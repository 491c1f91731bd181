"""Seeded stores with a long history."""

import random
from pathlib import Path

import lorelog
from lorelog_eventlog.envelope import Stamp, new_id
from lorelog_eventlog.events.base import Fact
from lorelog_eventlog.events.memory import Entry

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
        with store.events.writing():
            for number in range(count):
                if len(live) < entries:
                    live.append(Entry(id=new_id(), target="memory", text=sentence(number), rank=number))
                    fact = Fact("memory.added", live[-1])
                elif chance.random() < 0.5:
                    fact = Fact("memory.removed", live.pop(chance.randrange(entries)))
                else:
                    index = chance.randrange(entries)
                    live[index] = live[index].but(text=sentence(number))
                    fact = Fact("memory.replaced", live[index])
                actor = chance.choice(["user", "agent", "review"])
                store.events.append(
                    Stamp(new_id(), START + 1000 * number, actor, f"s{number // 10}", "benchmark"), [fact]
                )
        store.refresh()
    return home
