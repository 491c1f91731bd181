"""The real programs that .ci/peers installs."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
HERMES_PYTHON = ROOT / ".peers/hermes/bin/python"
FRAMEWORKS_PYTHON = ROOT / ".peers/frameworks/bin/python"
DSH_PYTHON = ROOT / ".peers/dsh/bin/python"
CLIENTS = ROOT / ".peers/clients/node_modules"

_SOURCES = os.pathsep.join(str(ROOT / name) for name in ("eventlog", "projections", "tools"))
_NO_TRACING = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}


def in_frameworks(module, *words):
    """Run a module, which must succeed, in the agent frameworks' environment."""
    environment = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], "PYTHONPATH": _SOURCES, **_NO_TRACING}
    command = [FRAMEWORKS_PYTHON, "-m", module, *words]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def frameworks_mypy(*words):
    """With the project's strict settings. lorelog's other extras are not installed there."""
    in_frameworks("mypy", "--cache-dir", FRAMEWORKS_PYTHON.parents[1] / "mypy-cache", "--follow-imports=silent", *words)
