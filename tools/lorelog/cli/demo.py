"""`lorelog demo`: the main job from start to end, through the real commands. Only the model is scripted."""

import re
import shlex
import tempfile
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import lorelog
from lorelog.cli import demo_sessions as script
from lorelog.cli import main
from lorelog.cli.common import COMMON, Common
from lorelog.cli.output import print_json, say, table
from lorelog_eventlog.error import Error

Practice = Annotated[Path | None, Parameter(help="Leave the agent's sessions in a new store there, to practise on.")]


def demo(*, practice: Practice = None, common: Common = COMMON) -> None:
    """Watch an agent being reminded and warned, and a wrong lesson being traced and undone.

    It runs in a scratch folder and never touches your store. Example: `lorelog demo`
    """
    if practice:
        _make_practice_store(practice)
        common.emit({"store": practice}, lambda _: say(f"{practice} now holds three sessions of a scripted agent."))
        return
    with tempfile.TemporaryDirectory(prefix="lorelog-demo-") as scratch:
        if not common.json:
            _play(Path(scratch))
            return
        with redirect_stdout(StringIO()):
            result = _play(Path(scratch))
        print_json(result)


def _make_practice_store(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True)
    except OSError as failure:
        raise Error("bad-argument", f"Cannot create {folder}: {failure.strerror}.", "Name a new folder.") from None
    with lorelog.open(folder) as store:
        script.monday(store)
        script.tuesday(store)
        script.wednesday(store)


def _play(scratch: Path) -> dict[str, object]:
    def run(*words: str) -> None:
        say(("$ ", "dim"), (f"lorelog {shlex.join(words)}", "bold"))
        if main(["--store", str(scratch / "store"), *words]):
            raise Error("demo-failed", "The demo stopped at the command above.", "Follow its hint, then try again.")

    with lorelog.open(scratch / "store") as store:
        _narrate("1. On Monday the agent meets an error, and finds what works.")
        script.monday(store)
        _converse(
            ("you", script.FIRST_REQUEST), ("agent", script.FAILING), ("shell", script.ERROR), ("agent", script.WORKING)
        )

        _narrate("2. On Tuesday, in a new session, it is reminded and warned.")
        recalled, warning = script.tuesday(store)
        _converse(
            ("you", script.SECOND_REQUEST),
            ("lorelog", recalled),
            ("agent", f"{script.FAILING} -x"),
            ("lorelog", warning),
            ("agent", f"{script.WORKING} -x"),
        )

        _narrate("3. On Wednesday a review believes a web page. The claim waits for you, and reaches no prompt.")
        review = script.wednesday(store)
        run("pending")

        _narrate("4. The next review misreads your correction as a rule. You add something good afterwards.")
        run("memory", "add", "Docs live in site/.")

        _narrate("5. The agent keeps skipping tests. Who told it to?")
        run("blame", "skip")
        run("show", review.id[:8])

        _narrate("6. Take back that review alone, across memory and skills.")
        run("undo", review.id[:8])
        run("log")

        _narrate("7. Export the result for Hermes, and check the log.")
        run("export", "hermes", str(scratch / "hermes"))
        exported = (scratch / "hermes/memories/MEMORY.md").read_text(encoding="utf-8")
        say(("MEMORY.md now reads:\n", "dim"), exported)
        run("verify")

        _narrate("Next, on your own agent: lorelog install hermes (or dsh, claude-code, codex)")
        return {"log": list(store.log()), "exported": exported}


def _narrate(text: str) -> None:
    say((f"\n{text}", "bold cyan"))


def _converse(*turns: tuple[str, str]) -> None:
    """Prints each speaker's text, without the tags that fence lorelog's."""
    table([(speaker, "dim"), re.sub(r"</?lorelog-\w+>", "", text).strip()] for speaker, text in turns)
