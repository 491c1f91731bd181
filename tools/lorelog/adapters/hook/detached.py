"""Starts the jobs of this package that outlast the hook."""

from pathlib import Path

from lorelog.core.detached import run_module


def start(job: str, home: Path, wait: float = 0) -> None:
    run_module(f"{__package__}.{job}", home, wait=wait)
