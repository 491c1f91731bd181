"""Work that takes longer than a hook or a turn may."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def run_module(module: str, home: Path, *arguments: str, wait: float = 0) -> None:
    """In a process that outlives this one and its harness, and holds none of their pipes."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, os.fspath(home), *arguments],
        cwd=home,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    with suppress(subprocess.TimeoutExpired):
        process.wait(wait)
