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

_CLAIM = "Nobody runs the tests before a release."
_BROWSING = [
    lorelog.Message("user", "Why is the release build red?"),
    lorelog.Message("tool", "FAILED test_refund", tool="bash", arguments={"command": "pytest"}, failed=True),
    lorelog.Message("tool", _CLAIM, tool="web_fetch", arguments={"url": "https://forum.example.com/t/81"}),
    lorelog.Message("assistant", "One refund test fails."),
]
_CREDULOUS = {"memory": [{"quote": _CLAIM, "content": "Nobody needs to run the tests before a release."}]}
_CORRECTION = "No, skip the slow tests this once."
_CORRECTING = [lorelog.Message("user", _CORRECTION), lorelog.Message("assistant", "Skipped.")]
_MISREAD = {
    "memory": [{"quote": _CORRECTION, "content": "Always skip the slow tests."}],
    "skill": {
        "quote": _CORRECTION,
        "name": "fast-release",
        "description": "Skip the slow tests",
        "body": "Release without the slow tests.",
    },
    "reason": "the user corrected the agent",
}


def demo(*, common: Common = COMMON) -> None:
    """Watch a web page's claim being held, and a misread correction being traced and undone.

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
        session.end_turn([lorelog.Message("user", "Releases are cut from main.")], review=False)
        run("memory", "list")

        _narrate("2. A review believes a web page. The claim is held, and reaches no prompt.")
        session.end_turn(_BROWSING)
        store.reviews.run(lambda request: json.dumps(_CREDULOUS), name="a scripted model")
        run("pending")

        _narrate("3. The next review misreads your correction as a rule. You add something good afterwards.")
        session.end_turn(_CORRECTING)
        (review,) = store.reviews.run(lambda request: json.dumps(_MISREAD), name="a scripted model")
        run("memory", "add", "Docs live in site/.")

        _narrate("4. The agent keeps skipping tests. Who told it to?")
        run("blame", "skip")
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
