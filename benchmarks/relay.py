"""What the relay costs DSH: the child's work for a step as history grows, and a whole turn of the real DSH."""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from stores import fill_everything
from timing import Row, Size, medians, ms, report

import lorelog
from lorelog.adapters import install
from lorelog.adapters.dsh import child_command
from lorelog.agent.fail_open import recorded_failures

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from dsh_driver import Dsh
from model_server import ModelServer, Reply

_STEPS = 8
_CALL = {"name": "bash", "arguments": {"command": "make test", "description": "Run the tests"}}


def rows(size: Size) -> Iterable[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _steps(Path(scratch), 50_000 if size == "full" else 5000, 500 if size == "full" else 100)
        yield _turn(Path(scratch), 15 if size == "full" else 5)


def _steps(scratch: Path, count: int, rounds: int) -> Iterable[Row]:
    homes = [fill_everything(scratch / str(n), n, n, 10, n) for n in (count, 1000)]
    with _stepper(homes[0]) as large, _stepper(homes[1]) as small:
        long, short = medians(large, small, rounds=rounds)
    work = f"the child's four answers for a DSH step, time at {count:,} changes, errors and messages over 1,000"
    yield Row(work, ms(long), ms(short), long / short, at_most=2, note="prompt, transcript, lessons, guard; over pipes")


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


def _turn(scratch: Path, rounds: int) -> Row:
    sessions = map(str, itertools.count())
    with ExitStack() as stack:
        server, store = stack.enter_context(ModelServer()), stack.enter_context(lorelog.open(scratch / "1000"))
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
    note = "the model answers at once, and no review runs"
    return Row(f"a DSH turn of {_STEPS} shell calls", ms(ours), f"DSH alone, {ms(theirs)}", ours / theirs, note=note)


if __name__ == "__main__":
    report(rows("full" if "full" in sys.argv else "quick"))
