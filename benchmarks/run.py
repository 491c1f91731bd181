"""Installs lorelog's wheel and its peers outside the checkout, and prints the tables of docs/benchmarks.md.

The tables go to standard output. Each benchmark's duration, and the rows that a table merges, go to standard error.
"""

import argparse
import importlib
import inspect
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import venv
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
PEERS = ["hermes-agent==0.19.0", "eventsourcing"]
EXTRAS = "dsh,mcp,meaning,panel,postgres"
PATIENCE = 900  # seconds for one benchmark

# Each name is a module whose `rows` takes the inputs that its parameters name.
TABLES = {
    "Repeated errors": ["replay", "shell_sessions", "repeats"],
    "Recall": ["recall", "note_recall"],
    "Beside other programs": ["log", "search", "notes"],
    "The cost of a turn": ["tokens", "library", "hook", "harnesses", "guard", "meaning"],
    "A large store": ["mcp_server", "panel", "commands", "care"],  # `care` erases from it
    "Growth, erasure and many users": ["growth", "erasure", "sync", "event_loop"],
}
ON_LARGE_STORE = {"search", "hook", "harnesses", "library", *TABLES["A large store"]}
NAMES = [name for names in TABLES.values() for name in names]


def parse() -> argparse.Namespace:
    def path(text: str) -> Path:
        if not Path(text).is_file():
            raise argparse.ArgumentTypeError(f"there is no file {text}")
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these, of: {', '.join(NAMES)}")
    parser.add_argument("--quick", action="store_true", help="on small inputs")
    parser.add_argument("--traces", type=path, help="real agents' calls, as replay.py describes them")
    parser.add_argument("--locomo", type=path, help="LoCoMo's JSON file")
    parser.add_argument("--observations", type=path, help="LoCoMo's observations, if that file lacks them")
    parser.add_argument("--model", default="Xenova/all-MiniLM-L6-v2", help="for search by meaning")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="install here, and use these peers again")
    parser.add_argument("--installed", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no benchmark called {min(unknown)}")
    return options


def install(folder: Path) -> Path:
    """Returns the Python that has the wheel. mem0 has an environment of its own, since it brings many packages."""

    def pip(environment: str, *words: object) -> None:
        if not (folder / environment).exists():
            venv.create(folder / environment, with_pip=True)
        command = [folder / environment / "bin/pip", "--quiet", "--disable-pip-version-check", *map(str, words)]
        subprocess.run(command, check=True, stdout=sys.stderr)

    if not (ROOT / ".peers/dsh").exists():
        subprocess.run([ROOT / ".ci/peers"], check=True, stdout=sys.stderr)
    with tempfile.TemporaryDirectory() as built:
        pip("lorelog", "wheel", "--no-deps", "--wheel-dir", built, ROOT)
        (wheel,) = Path(built).iterdir()
        pip("lorelog", "install", "--force-reinstall", "--no-deps", wheel)
        pip("lorelog", "install", *PEERS, f"{wheel}[{EXTRAS}]")
    pip("mem0", "install", "mem0ai==2.2.1")
    pip("lorelog", "download", "--dest", folder / "wheels", "pyyaml")  # all that the bare sandboxes can install
    return folder / "lorelog/bin/python"


def measure(options: argparse.Namespace) -> list[str]:
    """Returns the benchmarks that failed. Each has a process of its own, so that none slows or loses another."""
    folder, size = Path(sys.prefix).parent, "quick" if options.quick else "full"
    inputs = vars(options) | {"size": size, "mem0": folder / "mem0", "wheels": folder / "wheels"}
    inputs["observations"] = options.observations or options.locomo
    from timing import heading

    failed = []
    for title, names in TABLES.items():
        if chosen := [name for name in names if name in (options.names or NAMES)]:
            heading(title)
        for name in chosen:
            if name in ON_LARGE_STORE:
                make_stores(size)
            with timed(name):
                child = multiprocessing.get_context("fork").Process(target=run, args=(name, inputs))
                child.start()
                child.join()
            if child.exitcode:
                print(f"| {name}.py failed | | | | |", flush=True)
                failed.append(name)
    return failed


@cache
def make_stores(size: str) -> None:
    """Here, so that the benchmarks' processes share them."""
    with timed("making the large store"):
        try:
            importlib.import_module("stores").new_and_large(size)
        except Exception:  # the benchmarks that need no such store can still run
            traceback.print_exc()


def run(name: str, inputs: dict[str, object]) -> None:
    from timing import report

    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(PATIENCE)
    rows = importlib.import_module(name).rows
    wanted = {parameter: inputs[parameter] for parameter in inspect.signature(rows).parameters}
    if missing := [parameter for parameter, value in wanted.items() if value is None]:
        print(f"{name} is left out: it needs --{missing[0]}", file=sys.stderr)
    else:
        report(rows(**wanted))


def isolate(home: str) -> None:
    """As in the tests, nothing can reach the user's own store or harnesses."""
    sys.path.append(str(ROOT / "tests/support"))
    import sandbox

    sandbox.forget_users_programs()
    os.environ["HOME"] = home
    os.chdir(home)


@contextmanager
def timed(part: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    print(f"[{part}: {time.monotonic() - start:.0f} s]", file=sys.stderr, flush=True)


def main() -> int | str:
    options = parse()
    if options.installed:
        with tempfile.TemporaryDirectory() as home:
            isolate(home)
            failed = measure(options)
        return f"These failed: {', '.join(failed)}" if failed else 0
    # DSH's sandbox hides /tmp.
    place = nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory(dir="/var/tmp")
    with timed("in all"), place as folder:
        os.environ.pop("PYTHONPATH", None)
        with timed("installing"):
            python = install(Path(folder).absolute())
        return subprocess.run([python, ROOT / "benchmarks/run.py", "--installed", *sys.argv[1:]]).returncode


if __name__ == "__main__":
    sys.exit(main())
