"""Recording and search beside Hermes's own SessionDB.

Recording is timed until the last message is indexed. Searches ask for 20 hits with their snippets.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import corpus
import lorelog
from timing import Row, Size, medians, ms, rate, seconds

MESSAGES = {"quick": 5000, "full": 100_000}
LONG_HISTORY = 10  # times as many messages
HITS = 20


def queries() -> dict[str, list[str]]:
    chinese = [word for word in corpus.chinese_words() if len(word) == 2]
    return {
        "rare word": corpus.RARE_WORDS[:5],
        "common word": ["function", "class", "method", "string", "file"],
        "two words": ["function argument", "file name", "class attribute", "exception handler", "default value"],
        "2-character Chinese": [chinese[rank] for rank in (5, 50, 200, 1000, 5000)],
        "question": [
            "How do I read the default value of a keyword argument?",
            "Why does the import of a module raise an exception?",
            "What happens when a generator is closed?",
        ],
    }


def rows(size: Size) -> Iterable[Row]:
    count = MESSAGES[size]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from _beside_hermes(folder, count)
        yield from _long_history(folder / "bulk", folder / "long", count)


def _beside_hermes(folder: Path, count: int) -> Iterator[Row]:
    os.environ["HERMES_HOME"] = str(folder / "hermes")
    from hermes_state import SessionDB

    hermes = SessionDB(folder / "hermes" / "state.db")
    assert hermes._OPTIMIZE_EVERY_N_WRITES
    hermes._OPTIMIZE_EVERY_N_WRITES = sys.maxsize  # later versions dropped this step, which more than halves its speed
    single, bulk = lorelog.open(folder / "single"), lorelog.open(folder / "bulk")
    text_bytes, theirs, one_each, in_bulk = 0, 0.0, 0.0, 0.0
    for session, turns in corpus.sessions(count):
        text_bytes += sum(len(text.encode()) for _, text in turns)
        theirs += seconds(partial(_append, hermes, session, turns))
        one_each += seconds(partial(_record_each, single, session, turns))
        in_bulk += seconds(partial(_record, bulk, session, turns))
    one_each += seconds(single.transcripts.index.catch_up)
    in_bulk += seconds(bulk.transcripts.index.catch_up)

    against = f"Hermes {rate(count, theirs)}"
    note = "Hermes syncs each commit and lorelog each checkpoint; Hermes's periodic optimize is off"
    yield Row(
        "record and index, one call each", rate(count, one_each), against, theirs / one_each, at_least=5, note=note
    )
    note = f"{corpus.SESSION_LENGTH} messages a call"
    yield Row("record and index in bulk", rate(count, in_bulk), against, theirs / in_bulk, at_least=15, note=note)

    for name, texts in queries().items():
        if name != "question":  # Hermes finds nothing for those
            yield _search_row(f"search {count:,} messages: {name}", texts, single, hermes)

    hermes.close()
    single.close()
    bulk.close()
    ours, their_size = (_bytes(folder / name, "*.db*") / text_bytes for name in ("single", "hermes"))
    note = f"{text_bytes / 1e6:.1f} MB of text; log and index, closed, not vacuumed"
    yield Row("bytes on disk per byte of text", f"{ours:.2f}", f"Hermes {their_size:.2f}", ours, "", None, 2.2, note)


def _search_row(work: str, texts: list[str], store: lorelog.Store, hermes: Any) -> Row:
    searches = store.transcripts.search, hermes.search_messages
    times = [medians(*(partial(search, text, limit=HITS) for search in searches), rounds=11) for text in texts]
    ours, theirs = (statistics.median(column) for column in zip(*times, strict=True))
    note = f"median of {len(texts)} queries; under 0.5 ms also meets the target"
    return Row(work, ms(ours), f"Hermes {ms(theirs)}", theirs / ours, at_least=2, note=note, excused=ours < 0.0005)


def _long_history(short: Path, long: Path, count: int) -> Iterator[Row]:
    many = count * LONG_HISTORY
    with lorelog.open(long) as store:
        for session, turns in corpus.sessions(many):
            _record(store, session, turns)
    child = subprocess.run([sys.executable, __file__, long], input=json.dumps(queries()), text=True,
                           stdout=subprocess.PIPE, check=True)  # fmt: skip
    duration, megabytes = json.loads(child.stdout)
    note = f"one process that rebuilds the index ({ms(duration)}) and runs every query"
    yield Row(f"resident memory at {many:,} messages", f"{megabytes:.0f} MB", "", megabytes, " MB", None, 150, note)

    keywords = queries()
    questions = keywords.pop("question")
    mixes = {"the four kinds above": [text for texts in keywords.values() for text in texts], "questions": questions}
    with lorelog.open(long) as large, lorelog.open(short) as small:
        for name, texts in mixes.items():
            slow, fast = _p95(texts, large.transcripts.search, small.transcripts.search)
            yield Row(
                f"search {many:,} messages, p95: {name}", ms(slow), f"{ms(fast)} at {count:,}", slow / fast, at_most=3
            )


def _p95(texts: list[str], *searches: Callable[..., object]) -> list[float]:
    samples = [[seconds(partial(search, text, limit=HITS)) for search in searches] for _ in range(20) for text in texts]
    return [statistics.quantiles(column, n=20)[-1] for column in zip(*samples, strict=True)]


def _rebuild_and_search(home: str) -> None:
    with lorelog.open(home) as store:
        duration = seconds(store.transcripts.rebuild_index)
        for texts in json.load(sys.stdin).values():
            for text in texts:
                store.transcripts.search(text, limit=HITS)
    print(json.dumps([duration, _peak_megabytes()]))


def _peak_megabytes() -> float:
    """On Linux, getrusage would count the parent's peak too."""
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _append(hermes: Any, session: str, turns: list[corpus.Turn]) -> None:
    hermes.create_session(session, "cli")
    for role, text in turns:
        hermes.append_message(session, role, text)


def _record_each(store: lorelog.Store, session: str, turns: list[corpus.Turn]) -> None:
    for turn in turns:
        _record(store, session, [turn])


def _record(store: lorelog.Store, session: str, turns: list[corpus.Turn]) -> None:
    store.transcripts.record(session, [lorelog.Message(role, text) for role, text in turns])


def _bytes(folder: Path, pattern: str) -> int:
    return sum(path.stat().st_size for path in folder.glob(pattern))


if __name__ == "__main__":
    _rebuild_and_search(sys.argv[1])
