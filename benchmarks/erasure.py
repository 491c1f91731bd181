"""What erasing costs others: recording afterwards, and writing meanwhile."""

import json
import multiprocessing
import random
import tempfile
import time
from collections.abc import Callable, Iterable
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import lorelog
from lorelog.adapters.claude_code.history import follow
from lorelog.store import writer_of
from timing import Line, Row, Size, ms, seconds, series

WORD = "zebracanary7731"


def rows(size: Size) -> Iterable[Line]:
    scale = 1 if size == "quick" else 10
    with tempfile.TemporaryDirectory() as scratch:
        work = "record after 10 erasures, 100, and 100 that do not occur"
        yield series(work, _recording(Path(scratch), 250_000 * scale))
        work = f"longest write beside `forget`, `erase`, at {7_500 * scale:,} events"
        yield series(work, _waiting(Path(scratch, "busy"), 7_500 * scale))


def _recording(folder: Path, characters: int) -> Iterable[Row]:
    """The transcript is Python's own source, as a tool for reading files shows it."""
    texts = []
    for source in sorted(Path(json.__file__).parents[1].glob("*/*.py")):
        lines = source.read_text(errors="replace").splitlines()[:300]
        texts.append("\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, 1)))
        if (characters := characters - len(texts[-1])) < 0:
            break
    transcript = folder / "s.jsonl"
    with transcript.open("w") as file:
        for number, text in enumerate(texts):
            message = {"role": "assistant", "content": [{"type": "text", "text": text}]}
            print(
                json.dumps({"type": "assistant", "uuid": str(number), "sessionId": "s", "message": message}), file=file
            )

    def time_with(count: int, shortest: int = 3) -> float:
        chance = random.Random(count)
        with lorelog.open(folder / f"{count}-{shortest}") as store:
            store.memory.add("First")
            for number in range(count):
                key = chance.randbytes(10).hex()
                store.erase(
                    [key, f"The door code is {key[:6]}.", key[:6], key[:shortest], f"{key[:4]} falcon"][number % 5]
                )
            return seconds(lambda: follow(writer_of(store), transcript))

    time_with(1)  # so that no import is timed
    floor = time_with(0)
    # Three hex digits, such as "100" or "def", really occur in the transcript.
    for count, shortest in ((10, 3), (100, 3), (100, 6)):
        taken = time_with(count, shortest)
        yield Row(f"{count} of {shortest} letters or more", ms(taken), f"none, {ms(floor)}", taken / floor, at_most=3)


def _waiting(home: Path, events: int) -> Iterable[Row]:
    with lorelog.open(home) as store:
        for number in range(events // 500):
            session = store.session(f"s{number}")
            store.transcripts.record(session.id, [lorelog.Message("user", f"{WORD} {n} words") for n in range(250)])
            for call in range(250):
                session.after_tool("bash", {"command": f"cat {WORD if call < 2 else ''}{number}-{call}"}, error="No")
        store.transcripts.search(WORD)
    works: dict[str, Callable[[lorelog.Store], object]] = {
        "forget": lambda store: store.transcripts.forget("s0", "s1"),
        "erase": lambda store: store.erase(WORD),
    }
    for name, work in works.items():
        longest = multiprocessing.Value("d", 0)
        other = multiprocessing.Process(target=_write, args=(home, longest))
        other.start()
        with lorelog.open(home) as store:
            taken = seconds(lambda: work(store))  # noqa: B023
        other.kill()
        other.join()
        waited = longest.get_obj().value
        yield Row(name, ms(waited), f"all of it, {ms(taken)}", waited / taken)


def _write(home: Path, longest: "Synchronized[float]") -> None:
    with lorelog.open(home) as store:
        while True:
            start = time.perf_counter()
            store.undo(store.memory.add("Meanwhile") or "")
            store.transcripts.record("meanwhile", [lorelog.Message("user", "hello")])
            longest.value = max(longest.value, time.perf_counter() - start)
            time.sleep(0.05)
