"""Kills writers at random moments amid edits by hand, then checks that nothing was lost, made up or left unerased.

python tests/support/crash_trial.py FOLDER KILLS [SEED]
"""

import itertools
import os
import random
import re
import shutil
import signal
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

from filelock import FileLock

import lorelog
import lorelog.erasure.job  # here, so that no writer spends its short life on imports
import lorelog.subjects.lessons
import lorelog.subjects.transcripts
from lorelog.agent.session import Session  # noqa: F401

WRITERS = 4
ROUND = 100  # kills for each store; an erasure reads all of it, so one store for all would take ever longer
SECRET = re.compile(rb"zq(\d+)x")
WHOLE_ENTRY = re.compile(r"(hand \d+|writer \d+ step \d+) \.{200} end")
WHOLE_SKILL = re.compile(r"---\nname: .*\ndescription: .*\n---\n\nstep \d+ \.{200} end\n")


def padded(label):
    return f"{label} {'.' * 200} end"


def write_for_ever(home, number, seed, journal):
    """Each change spans two files, so half of one would show. The journal gets what was acknowledged."""
    chance = random.Random(seed)
    with lorelog.open(home) as store:
        for step in itertools.count(seed * 100_000):
            text, name, roll = padded(f"writer {number} step {step}"), f"skill-{number}", chance.random()
            if roll < 0.5:
                mine = [entry.text for entry in store.memory.entries() if entry.text.startswith(f"writer {number} ")]
                steps = [("add", text, "")] + [("remove", "", old) for old in mine[:-2]]
                change = store.memory.batch(
                    [lorelog.Operation(*s, target) for s in steps for target in ("memory", "user")]
                )
            elif roll < 0.74:
                files = {"serial.txt": str(step)}
                change = store.skills.learn(name, "", padded(f"step {step}"), "replace", files=files)
            elif roll < 0.84:
                name = f"passing-{number}"
                if any(skill.name == name for skill in store.skills.list()):
                    change = store.skills.remove(name)
                else:
                    change = store.skills.learn(name, "Comes and goes", padded(f"step {step}"), files={"a/b.txt": "b"})
            elif roll > 0.94:
                os.write(journal, f"{remove_a_secret(store, step)} {step}\n".encode())
                continue
            else:
                store.transcripts.record(name, [lorelog.Message("user", str(step)), lorelog.Message("tool", str(step))])
                os.write(journal, f"said {name} {step}\n".encode())
                continue
            os.write(journal, f"change {change.id}\n".encode())


def remove_a_secret(store, step):
    """By erasing its text, by erasing its item, or by forgetting its session."""
    secret, session = f"zq{step}x is what opens the seventh door on the left of the long hall", f"brief-{step}"
    store.transcripts.record(session, [lorelog.Message("user", secret)] * 2)
    if step % 3 == 0:
        store.session(session).after_tool("bash", {"command": secret}, error="No such file")
        store.transcripts.forget(session)
        return "forgot"
    change = store.acting("user", str(step)).lessons.add(f"Door {step}", prevention=secret)
    store.erase(secret) if step % 3 == 1 else store.erase(change=change.id)
    return "erased"


class Trial:
    def __init__(self, folder, seed):
        self.home, self.hermes = folder / "store", folder / "hermes"
        self.journal = folder / "journal"
        self.chance = random.Random(seed)
        self.births = itertools.count(1)
        self.edits = itertools.count()
        self.hand, self.struck, self.notes = set(), set(), set()
        self.home.mkdir(parents=True)
        (self.home / "config.toml").write_text(
            f"[memory]\nmemory_char_limit = 900000\nuser_char_limit = 900000\nfolders = ['{self.hermes}']\n"
        )
        with lorelog.open(self.home) as store:
            store.memory.batch([lorelog.Operation("add", padded("writer 9 step 0"), "", t) for t in ("memory", "user")])
            for number in range(WRITERS):
                store.skills.learn(f"skill-{number}", "Counts", padded("step 0"), files={"serial.txt": "0"})

    def run(self, kills):
        journal = os.open(self.journal, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        writers = [self.start(number, journal) for number in range(WRITERS)]
        try:
            for _ in range(kills):
                for _ in range(self.chance.randrange(1, 6)):
                    time.sleep(self.chance.uniform(0, 0.02))
                    self.check_files_are_whole()
                number = self.chance.randrange(WRITERS)
                self.kill(writers.pop(number))
                if self.chance.random() < 0.4:
                    self.edit_by_hand()
                writers.insert(number, self.start(number, journal))
        finally:
            for writer in writers:
                os.kill(writer, signal.SIGKILL)
            for writer in writers:
                os.waitpid(writer, 0)
        return self.check()

    def start(self, number, journal):
        seed = next(self.births)
        if writer := os.fork():
            return writer
        try:
            write_for_ever(self.home, number, seed, journal)
        except BaseException:
            traceback.print_exc()
        os._exit(1)

    def kill(self, writer):
        os.kill(writer, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(writer, 0)[1]), "a writer failed"

    def edit_by_hand(self):
        serial = next(self.edits)
        if self.chance.random() < 0.1:
            note = self.home / "skills" / f"skill-{serial % WRITERS}" / f"note-{serial}.md"
            self.save(note, "A note")
            self.notes.add((note.parent.name, note.name))
            return
        path = self.chance.choice([self.home / "memories", self.hermes]) / "MEMORY.md"
        with FileLock(f"{path}.lock"):  # as Hermes does
            entries = path.read_text().split("\n§\n")
            if len(old := [entry for entry in entries if entry.startswith("hand")]) > 3:
                entries.remove(old[0])
                self.struck.add(old[0])
            self.hand.add(padded(f"hand {serial}"))
            self.save(path, "\n§\n".join([*entries, padded(f"hand {serial}")]))

    def save(self, path, text):
        draft = path.with_name(".editor")
        draft.write_text(text)
        draft.replace(path)

    def check_files_are_whole(self):
        for path in (
            folder / name for folder in (self.home / "memories", self.hermes) for name in ("MEMORY.md", "USER.md")
        ):
            assert all(map(WHOLE_ENTRY.fullmatch, path.read_text().split("\n§\n"))), f"{path} is partial"
        for number in range(WRITERS):
            assert WHOLE_SKILL.fullmatch((self.home / "skills" / f"skill-{number}" / "SKILL.md").read_text())

    def check(self):
        with lorelog.open(self.home) as store:
            verdict = store.verify()
            assert verdict.ok, verdict.problems
            changes = {change.id: change for change in store.log()}
            acknowledged = [line.split() for line in self.journal.read_text().splitlines()]
            sessions = store.transcripts.sessions(100_000)
            said = {s.id: Counter(m.text for m in store.transcripts.read(s.id)) for s in sessions}
            assert all(count == 2 for counts in said.values() for count in counts.values()), "half a turn"
            for what, *names in (line for line in acknowledged if line[0] in ("change", "said")):
                assert names[0] in changes if what == "change" else names[1] in said[names[0]], f"lost {names}"
            outside = [change for change in changes.values() if change.actor == "external"]
            self.check_outside_edits(outside)
            memory, user = ({entry.text for entry in store.memory.entries(target)} for target in ("memory", "user"))
            assert memory - user == self.hand - self.struck and user <= memory, "half a change, or a lost edit"
            for folder in (self.home / "memories", self.hermes):
                assert set((folder / "MEMORY.md").read_text().split("\n§\n")) == memory
            skills = {skill.name: skill for skill in store.skills.list()}
            assert all(note in skills[name].files for name, note in self.notes), "a lost note"
            assert sorted(skills) == sorted(path.parent.name for path in self.home.glob("skills/*/SKILL.md"))
            for name, skill in skills.items():
                on_disk = {path: (self.home / "skills" / name / path).read_bytes() for path in skill.files}
                assert on_disk == {path: file.data for path, file in skill.files.items()}
            erased = {
                change.session
                for change in changes.values()
                if any(step.kind == "lesson.added" and step.item.prevention == "[erased]" for step in change.steps)
            }
        removed = self.check_secrets(acknowledged, erased)
        return Counter({"acknowledged writes": len(acknowledged), "outside edits": len(outside), **removed})

    def check_secrets(self, acknowledged, begun):
        """An erasure that had rewritten anything when it was killed must have been finished too."""
        left = {
            step.decode()
            for path in self.home.rglob("*")
            if path.is_file()
            for step in SECRET.findall(path.read_bytes())
        }
        done = {what: {step for each, step, *_ in acknowledged if each == what} for what in ("erased", "forgot")}
        assert not left & (done["erased"] | done["forgot"] | begun), "a secret is still there"
        cut_off = len(begun - done["erased"])
        return {
            "erasures": len(done["erased"]),
            "erasures finished by another": cut_off,
            "sessions forgotten": len(done["forgot"]),
        }

    def check_outside_edits(self, changes):
        added = Counter()
        for change in changes:
            for step in change.steps:
                if step.kind == "skill.replaced":
                    new = {path for path, file in step.after.files.items() if step.before.files.get(path) != file}
                    genuine = {(step.item.name, path) for path in new} <= self.notes
                elif step.kind.startswith("memory."):
                    before, after = (entry.text if entry else None for entry in (step.before, step.after))
                    genuine = before in (None, *self.struck) and after in (None, *self.hand)
                    added[after] += bool(after)
                else:
                    genuine = False
                assert genuine, f"a false outside edit: {step.kind} {step.item.label[:40]} in change {change.id}"
        assert max(added.values(), default=0) <= 1, "an edit was recorded twice"


if __name__ == "__main__":
    folder, kills, seed = (*sys.argv[1:], "1")[:3]
    totals = Counter()
    for start in range(0, int(kills), ROUND):
        place = Path(folder, str(start)).absolute()
        totals.update(Trial(place, int(seed) + start).run(min(ROUND, int(kills) - start)))
        shutil.rmtree(place)  # one that fails stays, to be looked at
    print(", ".join(f"{count} {what}" for what, count in totals.items()))
