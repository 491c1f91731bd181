"""How often search finds the messages that answer a question, on LoCoMo.

LoCoMo (Maharana et al., 2024, CC BY-NC 4.0) is not distributed with lorelog; get it from snap-research/locomo.
Each turn is recorded as "speaker: text", with one store a conversation. Questions of categories 1 to 4 are asked as
they are written, and a question scores the share of its evidence that is among the first ten hits.
"""

import json
import re
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import lorelog
from timing import Row


def rows(data: Path) -> Iterable[Row]:
    scores = {sample["sample_id"]: list(recalls(sample)) for sample in json.loads(data.read_bytes())}
    means = sorted(map(statistics.mean, scores.values()))
    note = f"{len(means)} conversations, from {means[0]:.2f} to {means[-1]:.2f}"
    every = [score for each in scores.values() for score in each]
    yield Row("LoCoMo recall@10 by message", f"{len(every)} questions", "", statistics.mean(every), "", 0.72, note=note)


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
