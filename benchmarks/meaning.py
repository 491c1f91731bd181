"""What search by meaning adds to a prompt, in the hook and in a process that stays, with 2,500 notes."""

import itertools
import json
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import lorelog
from hook import HOOK
from stores import sentence
from timing import Line, Row, medians, ms, series

NOTES = 2500
_numbers = itertools.count()


def rows(model: str) -> Iterable[Line]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "notes.md").write_text("\n\n".join(map(sentence, range(NOTES))))
        stores = [stack.enter_context(lorelog.open(folder / name)) for name in ("words", "meaning")]
        for store in stores:
            store.import_notes(folder / "notes.md")
        (stores[1].home / "config.toml").write_text(f"[meaning]\nmodel = {json.dumps(model)}\n")
        stores[1].embed()
        each = []
        for work in (_hook, _context):
            words, meaning = medians(*(partial(work, store) for store in stores), rounds=9)
            each.append(Row(work.__name__, ms(meaning), f"words alone, {ms(words)}", meaning / words))
    yield series("with embeddings: hook with a prompt, `context`", each)


def _hook(store: lorelog.Store) -> None:
    number = next(_numbers)
    payload = json.dumps(
        {"hook_event_name": "UserPromptSubmit", "session_id": f"s{number}", "prompt": sentence(number)}
    )
    command = [HOOK, "claude-code", "--store", store.home]
    assert subprocess.run(command, input=payload.encode(), stdout=subprocess.PIPE, check=True).stdout


def _context(store: lorelog.Store) -> None:
    number = next(_numbers)
    assert store.session(f"s{number}").context(sentence(number))
