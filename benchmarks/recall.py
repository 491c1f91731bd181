"""How often search finds the messages that answer a question, on LoCoMo.

LoCoMo (Maharana et al., 2024, CC BY-NC 4.0) is not distributed with lorelog; get it from snap-research/locomo.
Each turn is recorded as "speaker: text", with one store a conversation. Questions of categories 1 to 4 are asked as
they are written, and a question scores the share of its evidence that is among the first ten hits. Hermes needs every
word of a query to match, so it is given the words joined by OR.
"""

import json
import re
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import lorelog
from search import hermes_in
from timing import Row


def rows(locomo: Path) -> Iterable[Row]:
    scores = [pair for sample in json.loads(locomo.read_bytes()) for pair in recalls(sample)]
    ours, theirs = (100 * statistics.mean(column) for column in zip(*scores, strict=True))
    work = "LoCoMo: the evidence is in the first ten messages"
    yield Row(work, f"{len(scores)} questions", f"Hermes {theirs:.1f}%", ours, "%", at_least=72)


def recalls(sample: dict[str, Any]) -> Iterator[tuple[float, float]]:
    """For each question, lorelog's score and Hermes's."""
    with (
        tempfile.TemporaryDirectory() as folder,
        lorelog.open(Path(folder, "store")) as store,
        closing(hermes_in(Path(folder))) as hermes,
    ):
        turn_ids = {}  # by our session and seq, and by Hermes's id
        for name, turns in sample["conversation"].items():
            if isinstance(turns, list):
                hermes.create_session(name, "cli")
                for turn in turns:
                    text = f"{turn['speaker']}: {turn['text']}"
                    (seq,) = store.transcripts.record(name, [lorelog.Message("user", text)])
                    turn_ids[name, seq] = turn_ids[hermes.append_message(name, "user", text)] = turn["dia_id"]
        for question in sample["qa"]:
            evidence = set(re.findall(r"D\d+:\d+", " ".join(question["evidence"])))
            if question["category"] <= 4 and evidence:
                any_word = " OR ".join(re.findall(r"\w+", question["question"].lower()))
                ours = {turn_ids[hit.session, hit.seq] for hit in store.transcripts.search(question["question"], 10)}
                theirs = {turn_ids[hit["id"]] for hit in hermes.search_messages(any_word, limit=10)}
                yield len(evidence & ours) / len(evidence), len(evidence & theirs) / len(evidence)
