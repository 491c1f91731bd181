"""Claude Code's latest sessions, and its version."""

from pathlib import Path

from lorelog.adapters.shared.activity import Activity, in_transcripts


def activity(home: Path) -> Activity:
    return in_transcripts(home.glob("projects/*/*.jsonl"), lambda record: record["version"])
