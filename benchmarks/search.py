"""Recording and search beside Hermes's own SessionDB.

Recording is timed until the last message is indexed. Hermes syncs each commit and lorelog each checkpoint. Searches
ask for 20 hits with their snippets, and a figure is the median of five queries.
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
from stores import new_and_large
from timing import Line, Row, Size, medians, ms, rate, seconds, series

MESSAGES = {"quick": (2000, 5000), "full": (2000, 20_000, 100_000)}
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


def rows(size: Size) -> Iterable[Row | Line]:
    counts = MESSAGES[size]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        *timings, disk = zip(*(list(_beside_hermes(folder / str(count), count)) for count in counts), strict=True)
        sizes = f" at {', '.join(f'{count:,}' for count in counts)} messages"
        for index, same in enumerate(timings):
            yield series(same[0].work + ("" if index else sizes), same)
        yield disk[-1]
        yield from _long_history(folder / str(counts[-1]) / "bulk", new_and_large(size)[1], counts[-1])


def hermes_in(folder: Path) -> Any:
    os.environ["HERMES_HOME"] = str(folder / "hermes")
    from hermes_state import SessionDB

    hermes = SessionDB(folder / "hermes" / "state.db")
    assert hermes._OPTIMIZE_EVERY_N_WRITES
    hermes._OPTIMIZE_EVERY_N_WRITES = sys.maxsize  # later versions dropped this step, which more than halves its speed
    return hermes


def _beside_hermes(folder: Path, count: int) -> Iterator[Row]:
    hermes = hermes_in(folder)
    single, bulk = lorelog.open(folder / "single"), lorelog.open(folder / "bulk")
    for store in (single, bulk):
        store.memory.add("A store in use has learned something.")
    text_bytes, theirs, one_each, in_bulk = 0, 0.0, 0.0, 0.0
    for session, turns in corpus.sessions(count):
        text_bytes += sum(len(text.encode()) for _, text in turns)
        theirs += seconds(partial(_append, hermes, session, turns))
        one_each += seconds(partial(_record_each, single, session, turns))
        in_bulk += seconds(partial(_record, bulk, session, turns))
    one_each += seconds(single.transcripts.index.catch_up)
    in_bulk += seconds(bulk.transcripts.index.catch_up)

    against = f"Hermes {rate(count, theirs)}"
    for work, ours, target in (
        ("record and index", one_each, 5),
        (f"the same, {corpus.SESSION_LENGTH} a call", in_bulk, 15),
    ):
        yield Row(work, rate(count, ours), against, theirs / ours, "x as fast", target)

    for name, texts in queries().items():
        if name != "question":  # Hermes finds nothing for those
            yield _search_row(f"search them: {name}", texts, single, hermes)

    hermes.close()
    single.close()
    bulk.close()
    ours, their_size = (_bytes(folder / name) / text_bytes for name in ("single", "hermes"))
    yield Row("bytes on disk for a byte of text", f"{ours:.2f}", f"Hermes {their_size:.2f}", ours, "", at_most=2.2)


def _search_row(work: str, texts: list[str], store: lorelog.Store, hermes: Any) -> Row:
    searches = store.transcripts.search, hermes.search_messages
    times = [medians(*(partial(search, text, limit=HITS) for search in searches), rounds=11) for text in texts]
    ours, theirs = (statistics.median(column) for column in zip(*times, strict=True))
    otherwise = "under 0.5 ms", ours < 0.0005
    return Row(work, ms(ours), f"Hermes {ms(theirs)}", theirs / ours, "x as fast", 2, otherwise=otherwise)


def _long_history(short: Path, long: Path, count: int) -> Iterator[Row | Line]:
    keywords = queries()
    questions = keywords.pop("question")
    mixes = {"words": [text for texts in keywords.values() for text in texts], "questions": questions}
    with lorelog.open(long) as large, lorelog.open(short) as small:
        many = sum(session.messages for session in large.transcripts.sessions(10**6))
        times = {name: _p95(texts, large.transcripts.search, small.transcripts.search) for name, texts in mixes.items()}
    each = [Row(name, ms(t), f"at {count:,}, {ms(base)}", t / base, at_most=3) for name, (t, base) in times.items()]
    yield series(f"search {many:,} messages, p95: words, questions", each)
    megabytes = float(subprocess.check_output([sys.executable, __file__, long], input=json.dumps(queries()), text=True))
    yield Row("memory of a process that does so", "", "", megabytes, " MB", at_most=150)


def _p95(texts: list[str], *searches: Callable[..., object]) -> list[float]:
    samples = [[seconds(partial(search, text, limit=HITS)) for search in searches] for _ in range(20) for text in texts]
    return [statistics.quantiles(column, n=20)[-1] for column in zip(*samples, strict=True)]


def _search(home: str) -> None:
    with lorelog.open(home) as store:
        for texts in json.load(sys.stdin).values():
            for text in texts:
                store.transcripts.search(text, limit=HITS)
    print(_peak_megabytes())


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


def _bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*.db*") if path.stem != "learning")


if __name__ == "__main__":
    _search(sys.argv[1])
