"""Changes one byte of a log's file at a time, and checks that `verify` fails unless nothing was affected.

python tests/support/flip_trial.py FOLDER FLIPS [SEED]
"""

import random
import shutil
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import lorelog
from lorelog import Message
from lorelog.store import writer_of
from traces import events_of


def contents(store):
    items = [item for item, _ in store.blame()]
    return events_of(writer_of(store).events), events_of(store.transcripts.log), items, store.transcripts.read("s1")


def rescue(store, folder, expected):
    """A backup is either refused or right, and a salvaged store is sound. A rebuild may refuse, but not crash."""
    with suppress(lorelog.Error):
        store.backup(folder / "backup")
        with lorelog.open(folder / "backup") as copy:
            assert (events_of(writer_of(copy).events), events_of(copy.transcripts.log)) == expected[:2]
            assert not copy.verify().ok or contents(copy) == expected
    store.salvage(folder / "salvaged")
    with lorelog.open(folder / "salvaged") as copy:
        assert copy.verify().problems == []
    with suppress(lorelog.Error):
        store.rebuild()
    shutil.rmtree(folder)


def run(folder, flips, seed):
    """Returns how many flips were caught, and how many were harmless."""
    sound, spoiled, chance, outcomes = folder / "sound", folder / "spoiled", random.Random(seed), Counter()
    with lorelog.open(sound) as store:
        for text in ("One", "Two", "Three", "Four zebra"):
            store.acting("agent", "s1").memory.add(text, reason="asked")
        store.undo(store.memory.remove("Two"))
        store.skills.learn("ship", "Ships", "Build it.", files={"run.sh": "make"})
        store.transcripts.record("s1", [Message("user", "Deploy the zebra?", id="m1"), Message("assistant", "Yes.")])
        store.erase("zebra")
        store.memory.add("Five")
        expected = contents(store)
    files = {name: (sound / name).read_bytes() for name in ("learning.db", "transcripts.db")}
    # Most zeros are free space.
    places = [(name, at) for name, data in files.items() for at in range(len(data)) if any(data[at - 1 : at + 2])]
    for name, at in chance.sample(places, min(flips, len(places))):
        shutil.copytree(sound, spoiled)
        data = bytearray(files[name])
        data[at] ^= (mask := chance.choice([1, 2, 32, 128, 255]))
        (spoiled / name).write_bytes(data)
        try:
            with lorelog.open(spoiled) as store:
                ok = store.verify().ok
                assert not ok or contents(store) == expected
                if not ok:
                    rescue(store, folder / "rescued", expected)
        except Exception as failure:
            failure.add_note(f"Byte {at} of {name}, flipped by {mask}, after {files[name][at - 30 : at]}")
            raise
        outcomes["harmless" if ok else "caught"] += 1
        shutil.rmtree(spoiled)
    return outcomes


if __name__ == "__main__":
    folder, flips, seed = (*sys.argv[1:], "1")[:3]
    print(run(Path(folder).absolute(), int(flips), int(seed)))
