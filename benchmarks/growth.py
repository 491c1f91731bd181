"""What a store costs as it grows: many lessons or skills, a large file under many edits, and old bookkeeping."""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

import lorelog
from lorelog.store import writer_of
from lorelog_eventlog.expire import WEEK
from stores import fill_skills, sentence
from timing import Line, Row, Size, medians, ms, seconds, series

_numbers = count()
# A child's peak starts from its parent's, so a small process stands between the benchmark and the command.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""


def rows(size: Size) -> Iterable[Row | Line]:
    with tempfile.TemporaryDirectory() as folder:
        scratch, rounds = Path(folder), 50 if size == "full" else 20
        yield series("add a lesson, draft one, with 2,000", _lessons(scratch, rounds))
        yield from _skills(scratch, 1000 if size == "full" else 100, rounds)
        prose = "\n".join(map(sentence, range(40_000))).encode()[:2_000_000]
        files = {"text": prose, "binary": random.Random(0).randbytes(2_000_000)}
        sizes, peaks = zip(*(_support_file(scratch / kind, kind, data) for kind, data in files.items()), strict=True)
        yield series("a skill with a 2 MB file, after 200 edits: the store (text, binary)", sizes)
        yield series("the same: peak memory of `show`, `log` and `verify`", peaks)
        yield _expiry(scratch / "errors", 2000 if size == "full" else 200)


def _add_lesson(store: lorelog.Store) -> None:
    number = next(_numbers)
    assert store.lessons.add(f"Lesson {number}", sentence(-number), sentence(number))


def _lessons(folder: Path, rounds: int) -> Iterable[Row]:
    with lorelog.open(folder / "few") as few, lorelog.open(folder / "many") as many:
        for store, lessons in ((few, 200), (many, 2000)):
            for _ in range(lessons):
                _add_lesson(store)
        for actor, work in (("user", "add a lesson"), ("review", "draft a lesson")):
            works = [partial(_add_lesson, store.acting(actor)) for store in (few, many)]
            small, large = medians(*works, rounds=rounds)
            yield Row(work, ms(large), f"with 200, {ms(small)}", large / small, at_most=1.25)


def _skills(folder: Path, many: int, rounds: int) -> Iterable[Row]:
    """Each skill has a copy in a Hermes home too."""
    homes = folder / "new", folder / "skilled"
    for home, skills in zip(homes, (3, many), strict=True):
        home.mkdir()
        (home / "config.toml").write_text(f"[[skills.roots]]\npath = '{home}.hermes'\nhost = 'hermes'\nadopt = true")
        with lorelog.open(home) as store:
            fill_skills(store, skills)
    time.sleep(2)  # until then, the files are too new for their times to be trusted

    def after_edit(store: lorelog.Store) -> None:
        with Path(f"{store.home}.hermes/task-1/SKILL.md").open("a") as file:
            print(sentence(next(_numbers)), file=file)
        store.refresh()

    def row(name: str, work: Callable[[lorelog.Store], object]) -> Row:
        with lorelog.open(homes[0]) as new, lorelog.open(homes[1]) as skilled:
            small, large = medians(partial(work, new), partial(work, skilled), rounds=rounds)
        name = f"Hermes's `refresh` with {many:,} skills, {name}"
        return Row(name, ms(large), f"with 3, {ms(small)}", large / small, at_most=3)

    with patch("lorelog.files.watch._MOST_PATHS", 0):
        yield row("where folders cannot be watched, as on macOS", lorelog.Store.refresh)
    yield row("one of them edited", after_edit)


def _support_file(home: Path, kind: str, data: bytes) -> tuple[Row, Row]:
    with lorelog.open(home) as store:
        store.skills.learn("large", "Has a large file.", sentence(0), files={"large.dat": data})
        for number in range(1, 201):
            store.skills.replace("large", "", sentence(number))
    total = sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) / 1e6
    commands = ["show large", "show large --json", "log --limit 0", "log --limit 0 --json", "verify"]
    peak = max(_peak(home, command) for command in commands)
    return Row(kind, "", "", total, " MB", at_most=6), Row(kind, "", "", peak, " MB", at_most=150)


def _peak(home: Path, command: str) -> float:
    lorelog_command = [sys.executable, "-m", "lorelog", "--store", str(home), *command.split()]
    return float(subprocess.check_output([sys.executable, "-c", _PEAK, *lorelog_command]))


def _expiry(home: Path, weekly: int) -> Row:
    """Half a year of errors, of which half expire while another process writes."""
    now = at = time.time_ns() // 1_000_000
    with lorelog.open(home, clock=lambda: at) as store:
        home.mkdir()
        (home / "config.toml").write_text("[bookkeeping]\nkeep_days = 0")
        for number in range(26 * weekly):
            at = now - (26 - number // weekly) * WEEK
            store.session(f"s{number // 20}").after_tool("bash", {"command": f"job {number}"}, error=sentence(number))
        (home / "config.toml").unlink()
        at, waits = now, []
        with subprocess.Popen([sys.executable, "-m", "lorelog.erasure.expiry", home, str(now), ""]) as run:
            while run.poll() is None:
                waits.append(seconds(partial(_add_lesson, store)))
                time.sleep(0.05)
        with writer_of(store).events.reading() as db:
            left = db.execute("SELECT count(*) FROM events WHERE kind = 'error.occurred'").get
    assert run.returncode == 0 and 0 < left < 26 * weekly
    work = f"longest write while {26 * weekly - left:,} of {26 * weekly:,} errors expire"
    return Row(work, "", "", max(waits), " s", at_most=5)
