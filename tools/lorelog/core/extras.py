"""The libraries that only some features need."""

import sys
from pathlib import Path

from lorelog_eventlog.error import Error

# By the file that each installer leaves in the environment that it made.
_INSTALLERS = {"uv-receipt.toml": "uv tool install --force", "pipx_metadata.json": "pipx install --force"}


def missing_extra(extra: str, what: str) -> Error:
    return Error("missing-extra", f"{what} needs the {extra} extra.", how_to_install(extra))


def how_to_install(extra: str) -> str:
    for receipt, command in _INSTALLERS.items():
        if Path(sys.prefix, receipt).exists():
            return f'In a clone of lorelog, run {command} ".[{extra}]", adding the other extras that you use.'
    return f'In a clone of lorelog, run: pip install ".[{extra}]"'
