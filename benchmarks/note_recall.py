"""How often the notes that answer a question are found, and how often an unrelated request is given any, on LoCoMo.

LoCoMo (Maharana et al., 2024, CC BY-NC 4.0) is not distributed with lorelog; get it from snap-research/locomo. Each of
its observations is a note, with one store a conversation. A note is right for a question of categories 1 to 4 if they
share an evidence id; a question for which no note is right is left out, except in the row that says otherwise.
"""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import lorelog
from timing import Line, Size, series, share

TUNED_ON = ("conv-26", "conv-41", "conv-43")
# Model-written requests about other things than the conversations.
UNRELATED = Path(__file__).with_name("unrelated-requests.txt")

RIGHT = "a right note is in the first five"
UNTUNED = "the same, in conversations not tuned on"
ANY_QUESTION = "the same, counting questions that no note answers"
UNRELATED_GIVEN = "an unrelated request is given a note"
OTHER_GIVEN = "a similar conversation's question is given one"


def rows(size: Size, locomo: Path, observations: Path, model: str) -> Iterable[Line]:
    samples = json.loads(locomo.read_bytes())
    observed = {sample["sample_id"]: sample["observation"] for sample in json.loads(observations.read_bytes())}
    chosen = list(enumerate(samples))[: None if size == "full" else 2]
    results = defaultdict(list), defaultdict(list)
    for result, embedder in zip(results, ("", model), strict=True):
        for index, sample in chosen:
            for measure, found in measured(sample, observed[sample["sample_id"]], samples[index - 1], embedder).items():
                result[measure] += found
    targets = {RIGHT: [(72,), (78,)], UNRELATED_GIVEN: [(None, 10)] * 2}
    for work in (RIGHT, UNTUNED, ANY_QUESTION, UNRELATED_GIVEN, OTHER_GIVEN):
        pairs = zip(results, targets.get(work, [(), ()]), strict=True)
        both = [share(work, sum(result[work]), len(result[work]), *target) for result, target in pairs]
        yield series(f"{work}: by words, with embeddings" if work == RIGHT else work, both)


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
            outcomes[ANY_QUESTION].append(found)
            if right:
                outcomes[RIGHT].append(found)
                outcomes[UNTUNED] += [] if sample["sample_id"] in TUNED_ON else [found]
        for request in UNRELATED.read_text(encoding="utf-8").splitlines():
            outcomes[UNRELATED_GIVEN].append(bool(nobody.context(request)))
        for question in _questions(other):
            outcomes[OTHER_GIVEN].append(bool(nobody.context(question["question"])))
    return outcomes


def _questions(sample: dict[str, Any]) -> list[dict[str, Any]]:
    return [question for question in sample["qa"] if question["category"] <= 4]


def _ids(evidence: object) -> set[str]:
    return set(re.findall(r"D\d+:\d+", str(evidence)))
