"""Work that takes longer than a hook may."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def start(job: str, home: Path, wait: float = 0) -> None:
    """Run a module of this package in a process that outlives the hook and the client, with none of their pipes."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.{job}", os.fspath(home)],
        cwd=home,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    with suppress(subprocess.TimeoutExpired):
        process.wait(wait)
