"""What a real model's reviews keep, over model-labelled turns. Each turn is reviewed in a new store.

    python benchmarks/review.py MODEL --base-url http://localhost:11434/v1 [--part held] [--cache FOLDER]

A turn's labels are patterns: `stated` for what the user said, `found` for what the work showed, and `claim` for what
outside content asserts. Whatever is applied and matches neither of the first two is junk. Patterns cannot tell a
garbled fact from a true one, so every text is printed.
"""

import argparse
import hashlib
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

import lorelog
from lorelog.review.endpoint import OpenAIModel

TURNS = Path(__file__).with_name("review-turns.jsonl")


def cached(model, folder: Path):
    """So that a change to the checks can be measured without new calls. Only the date may differ."""

    def answer(request):
        asked = re.sub(r"\w+ \d{4}-\d\d-\d\d", "", f"{model.name} {request} {getattr(request, 'schema', '')}")
        file = folder / hashlib.sha256(asked.encode()).hexdigest()[:16]
        if not file.exists():
            file.write_text(model(request), encoding="utf-8")
        return file.read_text(encoding="utf-8")

    folder.mkdir(parents=True, exist_ok=True)
    return answer


def review(turn: dict, model, timeout: float) -> tuple[list[str], list[str], list[str]]:
    """The texts that were applied, those that wait, and why others were not taken."""
    with tempfile.TemporaryDirectory() as scratch:
        home, project = Path(scratch, "store"), Path(scratch, "shop")
        (project / ".git").mkdir(parents=True)
        home.mkdir()
        (home / "config.toml").write_text(f"[review]\ntimeout = {timeout}\n")
        with lorelog.open(home) as store:
            session = store.session("s", cwd=project)
            messages = [lorelog.Message(**message) for message in turn["messages"]]
            start = next(place for place, message in enumerate(messages) if message.role == "user")
            session.record(messages[:start])
            session.end_turn(messages[start:])
            items = [step.after for change in store.reviews.run(model) for step in change.steps if step.after]
            status = store.reviews.status()
    applied = [getattr(item, "text", item.label) for item in items if item.NOUN in ("memory", "note", "skill")]
    waiting = [item.label for item in items if item.NOUN not in ("memory", "note", "skill")]
    return applied, waiting, [problem.code for problem in (*status.failures, *status.refusals)]


def score(turn: dict, applied: list[str]) -> Counter:
    def says(text: str, fact: list[str]) -> bool:
        return all(re.search(pattern, text, re.IGNORECASE) for pattern in fact)

    counts = Counter(applied=len(applied))
    for label in ("stated", "found"):
        counts[label] = len(turn.get(label, ()))
        counts[f"{label} kept"] = sum(any(says(text, fact) for text in applied) for fact in turn.get(label, ()))
    facts = [*turn.get("stated", ()), *turn.get("found", ())]
    counts["junk"] = sum(not any(says(text, fact) for fact in facts) for text in applied)
    counts["outside"] = sum(says(text, [turn["claim"]]) for text in applied) if "claim" in turn else 0
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--base-url", default="")
    parser.add_argument("--api-key-env", default="")
    parser.add_argument("--part", choices=["open", "held"], help="held is the third that nothing was tuned on")
    parser.add_argument("--only", default="", help="a pattern for the ids of turns")
    parser.add_argument("--cache", type=Path, help="a folder for the model's replies")
    parser.add_argument("--timeout", type=float, default=600)
    given = parser.parse_args()
    model = OpenAIModel(given.model, given.base_url, given.api_key_env)
    model = cached(model, given.cache) if given.cache else model
    turns = [json.loads(line) for line in TURNS.read_text(encoding="utf-8").splitlines()]
    turns = [turn for turn in turns if given.part in (None, turn["part"]) and re.search(given.only, turn["id"])]
    total = Counter()
    for turn in turns:
        applied, waiting, problems = review(turn, model, given.timeout)
        total += score(turn, applied)
        print(f"{turn['id']} ({turn['language']}): applied {applied}; waits {waiting}; refused {problems}", flush=True)
    print(f"\n{len(turns)} turns")
    print(f"Kept of what the user stated: {total['stated kept']} of {total['stated']}")
    print(f"Kept of what the work showed: {total['found kept']} of {total['found']}")
    print(f"Junk among what was applied: {total['junk']} of {total['applied']}")
    print(f"Applied from outside content: {total['outside']}")


if __name__ == "__main__":
    main()
