"""Small files in which one hook process leaves a position or an id for the next, or for the MCP server."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from lorelog_eventlog import portable

FOLDER = "hooks"
_KEPT_FOR = 7 * 86_400  # seconds


def leave(home: Path, name: str, value: object) -> None:
    path = _path(home, name)
    for folder in (home, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    with open(draft, "w", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
        json.dump(value, file)
    portable.replace(draft, path)


def read(home: Path, name: str) -> Any:
    """None if there is no such slip."""
    try:
        return json.loads(_path(home, name).read_bytes())
    except (OSError, ValueError):
        return None


def take(home: Path, name: str) -> Any:
    value = read(home, name)
    with suppress(OSError):
        _path(home, name).unlink()
    return value


def sweep(home: Path) -> None:
    with suppress(OSError):
        for path in (home / FOLDER).iterdir():
            if path.stat().st_mtime < time.time() - _KEPT_FOR:
                path.unlink()


def _path(home: Path, name: str) -> Path:
    return home / FOLDER / name.encode(errors="replace")[-100:].hex()
