"""How often search finds the messages that answer a question, on LoCoMo.

    python benchmarks/recall.py path/to/locomo10.json

LoCoMo (Maharana et al., 2024, CC BY-NC 4.0) is not distributed with lorelog; get it from snap-research/locomo.
Each turn is recorded as "speaker: text", with one store a conversation. Questions of categories 1 to 4 are asked as
they are written, and a question scores the share of its evidence that is among the first ten hits.
"""

import json
import re
import statistics
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from timing import Row, Size, report

import lorelog


def rows(size: Size, data: Path | None = None) -> Iterable[Row]:
    """Nothing without the data. Both sizes ask every question."""
    if data is None:
        return
    scores = {sample["sample_id"]: list(recalls(sample)) for sample in json.loads(data.read_bytes())}
    for name, each in scores.items():
        yield Row(f"LoCoMo recall@10, {name}", f"{len(each)} questions", "", statistics.mean(each), "")
    every = [score for each in scores.values() for score in each]
    yield Row("LoCoMo recall@10 by message", f"{len(every)} questions", "", statistics.mean(every), "", at_least=0.72)


def recalls(sample: dict[str, Any]) -> Iterator[float]:
    with tempfile.TemporaryDirectory() as folder, lorelog.open(folder) as store:
        turn_ids = {}
        for name, turns in sample["conversation"].items():
            if isinstance(turns, list):
                messages = [lorelog.Message("user", f"{turn['speaker']}: {turn['text']}") for turn in turns]
                for seq, turn in zip(store.transcripts.record(name, messages), turns, strict=True):
                    turn_ids[name, seq] = turn["dia_id"]
        for question in sample["qa"]:
            evidence = set(re.findall(r"D\d+:\d+", " ".join(question["evidence"])))
            if question["category"] <= 4 and evidence:
                hits = store.transcripts.search(question["question"], limit=10)
                yield len(evidence & {turn_ids[hit.session, hit.seq] for hit in hits}) / len(evidence)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    report(rows("full", Path(sys.argv[1])))
