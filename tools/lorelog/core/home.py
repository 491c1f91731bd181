"""Where a store is. The hook needs this before anything else, so it imports next to nothing."""

import os
from pathlib import Path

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
