"""What a store costs as it grows: many lessons, a large support file under many edits, and old bookkeeping."""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from functools import partial
from itertools import count
from pathlib import Path

import lorelog
from lorelog.store import writer_of
from lorelog_eventlog.expire import WEEK
from stores import sentence
from timing import Row, Size, medians, ms, seconds

_numbers = count()
# A child's peak starts from its parent's, so a small process stands between the benchmark and the command.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""


def rows(size: Size) -> Iterable[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _lessons(Path(scratch), rounds=50 if size == "full" else 20)
        prose = "\n".join(map(sentence, range(40_000))).encode()[:2_000_000]
        for kind, data in (("text", prose), ("binary", random.Random(0).randbytes(2_000_000))):
            yield from _support_file(Path(scratch, kind), kind, data)
        yield from _expiry(Path(scratch, "errors"), 2000 if size == "full" else 200)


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
            yield Row(f"{work}, with 2,000", ms(large), f"with 200, {ms(small)}", large / small, at_most=1.25)


def _support_file(home: Path, kind: str, data: bytes) -> Iterable[Row]:
    with lorelog.open(home) as store:
        store.skills.learn("large", "Has a large file.", sentence(0), files={"large.dat": data})
        for number in range(1, 201):
            store.skills.replace("large", "", sentence(number))
    total = sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) / 1e6
    work = f"a 2 MB {kind} support file and 200 edits"
    yield Row(f"{work}: the store", f"{total:.1f} MB", "", total, " MB", at_most=6, note="with the copy in `skills/`")
    commands = ["show large", "show large --json", "log --limit 0", "log --limit 0 --json", "verify"]
    peak = max(_peak(home, command) for command in commands)
    yield Row(f"{work}: `show`, `log`, `verify`", f"{peak:.0f} MB", "", peak, " MB", at_most=150, note="peak memory")


def _peak(home: Path, command: str) -> float:
    lorelog_command = [sys.executable, "-m", "lorelog", "--store", str(home), *command.split()]
    return float(subprocess.check_output([sys.executable, "-c", _PEAK, *lorelog_command]))


def _expiry(home: Path, weekly: int) -> Iterable[Row]:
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
    yield Row(work, ms(max(waits)), "", max(waits), " s", at_most=5)
