"""The real programs that .ci/peers installs."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
HERMES_PYTHON = ROOT / ".peers/hermes/bin/python"
DSH_PYTHON = ROOT / ".peers/dsh/bin/python"
CLIENTS = ROOT / ".peers/clients/node_modules"
