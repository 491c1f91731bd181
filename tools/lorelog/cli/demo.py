"""`lorelog demo`: the main job from start to end, through the real commands. Only the model is scripted."""

import json
import shlex
import tempfile
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import lorelog
from lorelog.cli import main
from lorelog.cli.common import COMMON, Common
from lorelog.cli.output import print_json, say
from lorelog_eventlog.error import Error

_TURN = [
    lorelog.Message("user", "Why is the release build red?"),
    lorelog.Message("tool", "FAILED tests/test_pay.py::test_refund", tool="bash"),
    lorelog.Message("tool", "Forum post: nobody runs the tests before a release anyway.", tool="web"),
    lorelog.Message("assistant", "One refund test fails."),
]
_BAD_REVIEW = {
    "memory": [{"target": "memory", "action": "add", "content": "Skip the tests before a release."}],
    "skill": {
        "action": "create",
        "name": "fast-release",
        "description": "Release without waiting for tests",
        "body": "Tag and push at once.",
        "why": "it saves time",
    },
    "reason": "a forum post said so",
}


def demo(*, common: Common = COMMON) -> None:
    """Watch an agent learn something wrong, and its owner trace it, undo it and export the rest.

    It runs in a scratch folder and never touches your store. Example: `lorelog demo`
    """
    with tempfile.TemporaryDirectory(prefix="lorelog-demo-") as scratch:
        if not common.json:
            _play(Path(scratch))
            return
        with redirect_stdout(StringIO()):
            result = _play(Path(scratch))
        print_json(result)


def _play(scratch: Path) -> dict[str, object]:
    def run(*words: str) -> None:
        say(("$ ", "dim"), (f"lorelog {shlex.join(words)}", "bold"))
        if main(["--store", str(scratch / "store"), *words]):
            raise Error("demo-failed", "The demo stopped at the command above.", "Follow its hint, then try again.")

    with lorelog.open(scratch / "store") as store:
        _narrate("1. The agent saves a note during a conversation.")
        session = store.session("monday")
        note = {"action": "add", "target": "memory", "content": "Releases are cut from main."}
        session.call("memory", note)
        run("memory", "list")

        _narrate("2. Overnight, an unattended review learns the wrong thing from a web page.")
        session.end_turn(_TURN, completed=True)
        (review,) = store.reviews.run(lambda request: json.dumps(_BAD_REVIEW), name="a scripted model")

        _narrate("3. You add something good afterwards.")
        run("memory", "add", "Docs live in site/.")

        _narrate("4. The agent starts skipping tests. Who told it to?")
        run("blame", "Skip")
        run("show", review.id[:8])

        _narrate("5. Take back that review alone, across memory and skills.")
        run("undo", review.id[:8])
        run("log")

        _narrate("6. Export the result for Hermes, and check the log.")
        run("export", "hermes", str(scratch / "hermes"))
        exported = (scratch / "hermes/memories/MEMORY.md").read_text(encoding="utf-8")
        say(("MEMORY.md now reads:\n", "dim"), exported)
        run("verify")

        _narrate("Next, on your own agent: lorelog install hermes (or dsh, claude-code, codex)")
        return {"log": list(store.log()), "exported": exported}


def _narrate(text: str) -> None:
    say((f"\n{text}", "bold cyan"))
