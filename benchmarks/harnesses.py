"""What lorelog costs a harness: the DSH child's work for a step as history grows, and whole turns of the real ones."""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import lorelog
from dsh_driver import Dsh
from hermes_home import HermesHome, call, long_lived
from lorelog.adapters import install
from lorelog.adapters.dsh import child_command
from lorelog.fail_open import recorded_failures
from model_server import ModelServer, Reply
from stores import fill_changes, new_and_large
from timing import Row, Size, medians, ms

_STEPS = 8
_CALL = {"name": "bash", "arguments": {"command": "make test", "description": "Run the tests"}}


def rows(size: Size) -> Iterable[Row]:
    small, large = new_and_large(size)
    with _stepper(small) as new, _stepper(large) as old:
        short, long = medians(new, old, rounds=500 if size == "full" else 100)
    yield Row("a step through DSH's relay, large store", ms(long), f"new store, {ms(short)}", long / short, at_most=2)
    for turn in (_dsh_turn, _hermes_turn):
        with tempfile.TemporaryDirectory() as folder:
            yield turn(Path(folder), 15 if size == "full" else 3)


@contextmanager
def _stepper(home: Path) -> Iterator[Callable[[], None]]:
    seqs = itertools.count(step=2)

    def ask(method: str, **params: object) -> None:
        request = {"id": 1, "method": method, "params": {"header": {"id": "now"}, **params}}
        print(json.dumps(request), file=child.stdin, flush=True)
        assert child.stdout and "result" in json.loads(child.stdout.readline())

    def step() -> None:
        seq, content = next(seqs), [{"type": "text", "text": "42 tests passed\n" * 20}]
        call = {"type": "tool/call", "seq": seq, "data": {"callId": "c", **_CALL}}
        result = {"type": "tool/result", "seq": seq + 1, "data": {"message": {"toolCallId": "c", "content": content}}}
        ask("prompt")
        ask("step", events=[call, result], unrecorded=seq, request=[{"content": "Run the tests, then deploy."}])
        ask("before_tool", **_CALL)
        ask("after_tool", **_CALL, result={"content": content, "status": {"exitCode": 0}})

    command = child_command(Path(sys.executable), home)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        yield step
    assert not recorded_failures(home)


def _dsh_turn(scratch: Path, rounds: int) -> Row:
    sessions = map(str, itertools.count())
    with ExitStack() as stack:
        server, store = (
            stack.enter_context(ModelServer()),
            stack.enter_context(lorelog.open(fill_changes(scratch / "store", 1000))),
        )
        (store.home / "config.toml").write_text("[review]\nenabled = false\n")
        attached, bare = (Dsh(scratch / name, server, user_home=scratch / "user") for name in ("attached", "bare"))
        for rewrite in install.plan_install(store, "dsh", attached.home).rewrites:
            rewrite.apply()

        def turn(dsh: Dsh) -> Callable[[], None]:
            def run() -> None:
                calls = [("bash", {"command": f"echo {n}", "description": "Say it"}) for n in range(_STEPS)]
                server.script += [Reply(tool_calls=[call]) for call in calls]
                assert dsh.run("Count the zeppelins.", next(sessions)).finish_reason == "completed"

            stack.enter_context(dsh)
            run()
            return run

        ours, theirs = medians(turn(attached), turn(bare), rounds=rounds)
        assert store.transcripts.search("zeppelins") and not recorded_failures(store.home)
    note = "an instant model, no review"
    return Row(f"a DSH turn of {_STEPS} shell calls", ms(ours), f"DSH alone, {ms(theirs)}", ours / theirs, note=note)


def _hermes_turn(scratch: Path, rounds: int) -> Row:
    with ExitStack() as stack:
        server, store = stack.enter_context(ModelServer()), fill_changes(scratch / "store", 1000)
        quiet = {"memory": {"nudge_interval": 0}, "skills": {"creation_nudge_interval": 0}}
        attached, bare = (HermesHome(scratch / name, server, store, **quiet) for name in ("attached", "bare"))
        attached.install()

        def turn(home: HermesHome) -> Callable[[], None]:
            def run() -> None:
                server.script += [call("terminal", command=f"echo {n}") for n in range(_STEPS)]
                assert hermes(home, "turn", session="one", text="Count the zeppelins.")["reply"] and not server.script

            hermes = stack.enter_context(long_lived(home))
            run()
            return run

        ours, theirs = medians(turn(attached), turn(bare), rounds=rounds)
        assert stack.enter_context(lorelog.open(store)).transcripts.search("zeppelins") and not recorded_failures(store)
    against = f"Hermes alone, {ms(theirs)}"
    return Row(f"a Hermes turn of {_STEPS} shell calls", ms(ours), against, ours / theirs, note="the same")
