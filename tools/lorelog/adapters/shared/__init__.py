"""What the adapters of several harnesses have in common."""

from pathlib import Path


def child_of(package: str, python: Path, store: Path) -> list[str]:
    """A child runs outside any sandbox, so neither a project's files (-P) nor its variables (-E) may add code."""
    return [str(python), "-E", "-P", "-m", package, str(store)]
