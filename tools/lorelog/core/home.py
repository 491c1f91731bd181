"""Where a store and a project are. The hook needs this before anything else, so it imports next to nothing."""

import os
from pathlib import Path

from lorelog_eventlog.error import Error

LEARNING_DB = "learning.db"
TRANSCRIPTS_DB = "transcripts.db"
INDEX_DB = "index.db"
ERASING = "erasing"  # present while an erasure is under way, or was cut off


def find_home(path: str | os.PathLike[str] | None = None) -> Path:
    """The folder given, else LORELOG_HOME, else the platform's folder for user data."""
    if not (path := path or os.environ.get("LORELOG_HOME")):
        import platformdirs

        path = platformdirs.user_data_path("lorelog", appauthor=False)
    return Path(path).expanduser().absolute()


def find_project(cwd: str | os.PathLike[str] | None) -> str:
    """The nearest folder holding .git, or ""."""
    if not cwd:
        return ""
    start = Path(os.path.realpath(cwd))
    return next((str(folder) for folder in (start, *start.parents) if os.path.exists(folder / ".git")), "")


def project_root(folder: str) -> str:
    """The project that a person means, or "" for all. A folder with no .git above it would match no session."""
    path = Path(folder).expanduser()
    if folder and not (path.is_dir() and find_project(path)):
        raise Error("not-found", f"{folder} is not a folder in a git project.", "Name none to apply it everywhere.")
    return find_project(path) if folder else ""
