"""DSH's latest sessions. Its logs are compressed, so only their sizes and times are read."""

from contextlib import suppress
from pathlib import Path

from lorelog.adapters.shared.activity import Activity, newest

_BLANK = 2000  # bytes; a log that holds a request to the model is larger, and for a blank one no plugin is called


def activity(home: Path) -> Activity:
    """The oldest file in a session's folder is its lock, which DSH makes first."""
    starts = {}
    for log in newest(home.glob("sessions/*/*/session*.jsonl*")):
        with suppress(OSError):
            if log.stat().st_size > _BLANK:
                starts[log.parent] = min(file.stat().st_mtime for file in log.parent.iterdir())
    return Activity(list(starts.values()))
