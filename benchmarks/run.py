"""Installs the peers, runs the benchmarks beside them, and prints each as a table."""

import argparse
import importlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
ENVIRONMENT = ROOT / ".peers/benchmarks"
PEERS = ["hermes-agent==0.19.0", "eventsourcing"]
# In this order: those that share the large store come last, and `care` erases from it.
NAMES = [
    "log",
    "search",
    "notes",
    "guard",
    "repeats",
    "sync",
    "growth",
    "erasure",
    "library",
    "event_loop",
    "commands",
    "hook",
    "mcp_server",
    "harnesses",
    "panel",
    "care",
]


def install() -> None:
    if not (ROOT / ".peers/dsh").exists():
        subprocess.run([ROOT / ".ci/peers"], check=True)
    if not (ENVIRONMENT / "bin/lorelog").exists():
        venv.create(ENVIRONMENT, with_pip=True)
        ours = ["--editable", f"{ROOT}[dsh,mcp,panel,postgres]"]
        subprocess.run([ENVIRONMENT / "bin/pip", "install", "--quiet", *PEERS, *ours], check=True, stdout=sys.stderr)
    # As installing a wheel would, so that no process is timed compiling.
    sources = [ROOT / name for name in ("eventlog", "projections", "tools")]
    subprocess.run([ENVIRONMENT / "bin/python", "-m", "compileall", "-q", *sources], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these, of: {', '.join(NAMES)}")
    parser.add_argument("--quick", action="store_true", help="on small inputs")
    parser.add_argument("--locomo", type=Path, help="LoCoMo's JSON file, to measure recall too")
    parser.add_argument("--observations", type=Path, help="LoCoMo's observations, if that file lacks them")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no benchmark called {min(unknown)}")
    if Path(sys.prefix) != ENVIRONMENT:
        install()
        os.execv(ENVIRONMENT / "bin/python", [str(ENVIRONMENT / "bin/python"), *sys.argv])

    sys.path.append(str(ROOT / "tests/support"))
    from timing import report

    if options.locomo:
        report("recall", importlib.import_module("recall").rows(options.locomo))
        report("notes on LoCoMo", importlib.import_module("note_recall").rows(options.locomo, options.observations))
    for name in options.names or NAMES:
        report(name, importlib.import_module(name).rows("quick" if options.quick else "full"))


if __name__ == "__main__":
    main()
