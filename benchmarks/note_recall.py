"""How often the notes that answer a question are found, and how often an unrelated request is given any, on LoCoMo.

    python benchmarks/note_recall.py LOCOMO.json [OBSERVATIONS.json] [--model Xenova/all-MiniLM-L6-v2]

LoCoMo (Maharana et al., 2024, CC BY-NC 4.0) is not distributed with lorelog; get it from snap-research/locomo. Each of
its observations is a note, with one store a conversation. A note is right for a question of categories 1 to 4 if they
share an evidence id; a question for which no note is right is left out, except in the row that says otherwise.
"""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from typing import Any

import lorelog
from timing import Row, report

TUNED_ON = ("conv-26", "conv-41", "conv-43")
# Model-written requests about other things than the conversations.
UNRELATED = Path(__file__).with_name("unrelated-requests.txt")


def rows(data: Path, observations: Path | None = None, model: str = "") -> Iterable[Row]:
    samples = json.loads(data.read_bytes())
    observed = {
        sample["sample_id"]: sample["observation"] for sample in json.loads((observations or data).read_bytes())
    }
    results: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for index, sample in enumerate(samples):
        group = "tuned on" if sample["sample_id"] in TUNED_ON else "not tuned on"
        for measure, outcomes in measured(sample, observed[sample["sample_id"]], samples[index - 1], model).items():
            results[measure, group] += outcomes
            results[measure, "all"] += outcomes
    targets = {
        "a right note in the first five": (0.78 if model else 0.72, None),
        "an unrelated request is given a note": (None, 0.1),
    }
    for (measure, group), outcomes in sorted(results.items()):
        yield Row(f"{measure}, {group}", f"{len(outcomes)} requests", "", mean(outcomes), "", *targets.get(measure, ()))


def measured(
    sample: dict[str, Any], observed: dict[str, Any], other: dict[str, Any], model: str
) -> dict[str, list[bool]]:
    evidence: dict[str, set[str]] = defaultdict(set)
    for text, ids in (note for session in observed.values() for notes in session.values() for note in notes):
        evidence[text.strip()] |= _ids(ids)
    outcomes = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, lorelog.open(folder) as store:
        for text in evidence:
            store.notes.add(text)
        if model:
            (store.home / "config.toml").write_text(f"[meaning]\nmodel = {json.dumps(model)}\n")
            store.embed()
        nobody = store.session("")  # which holds nothing, so each request stands alone
        for question in _questions(sample):
            right = {text for text, ids in evidence.items() if ids & _ids(question["evidence"])}
            found = any(note.text in right for note in store.notes.search(question["question"], 5))
            outcomes["the same, counting questions that no note answers"].append(found)
            if right:
                outcomes["a right note in the first five"].append(found)
                given = nobody.context(question["question"])
                outcomes["a right note in `context`"].append(any(text in given for text in right))
        for request in UNRELATED.read_text(encoding="utf-8").splitlines():
            outcomes["an unrelated request is given a note"].append(bool(nobody.context(request)))
        for question in _questions(other):
            outcomes["another conversation's question is given a note"].append(
                bool(nobody.context(question["question"]))
            )
    return outcomes


def _questions(sample: dict[str, Any]) -> list[dict[str, Any]]:
    return [question for question in sample["qa"] if question["category"] <= 4]


def _ids(evidence: object) -> set[str]:
    return set(re.findall(r"D\d+:\d+", str(evidence)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("observations", type=Path, nargs="?")
    parser.add_argument("--model", default="", help="also search by meaning, with this embedding model")
    report("notes on LoCoMo", rows(**vars(parser.parse_args())))
