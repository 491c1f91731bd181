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


def rows(locomo: Path) -> Iterable[Row]:
    scores = [score for sample in json.loads(locomo.read_bytes()) for score in recalls(sample)]
    work = "LoCoMo: the evidence is in the first ten messages"
    yield Row(work, f"{len(scores)} questions", "", 100 * statistics.mean(scores), "%", at_least=72)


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
