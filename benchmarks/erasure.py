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
from timing import Row, Size, ms, seconds

WORD = "zebracanary7731"


def rows(size: Size) -> Iterable[Row]:
    scale = 1 if size == "quick" else 20
    with tempfile.TemporaryDirectory() as scratch:
        yield from _recording(Path(scratch), 250_000 * scale)
        yield from _waiting(Path(scratch, "busy"), 7_500 * scale)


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

    floor = time_with(0)
    for count in (1, 10, 100):
        taken = time_with(count)
        name = f"record {transcript.stat().st_size / 1e6:.1f} MB after {count} erasures"
        yield Row(name, ms(taken), f"after none, {ms(floor)}", taken / floor, at_most=3)
    taken = time_with(100, shortest=6)  # three hex digits, such as "100" or "def", really occur in the transcript
    yield Row(
        "the same, if none of the 100 occurs in it", ms(taken), f"after none, {ms(floor)}", taken / floor, at_most=3
    )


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
        against = f"the whole of it on {events:,} events, {ms(taken)}"
        yield Row(
            f"the longest write beside `{name}`", ms(longest.get_obj().value), against, longest.get_obj().value / taken
        )


def _write(home: Path, longest: "Synchronized[float]") -> None:
    with lorelog.open(home) as store:
        while True:
            start = time.perf_counter()
            store.undo(store.memory.add("Meanwhile") or "")
            store.transcripts.record("meanwhile", [lorelog.Message("user", "hello")])
            longest.value = max(longest.value, time.perf_counter() - start)
            time.sleep(0.05)
