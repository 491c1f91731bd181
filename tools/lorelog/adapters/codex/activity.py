"""Codex's latest sessions, and its version."""

from pathlib import Path

from lorelog.adapters.shared.activity import Activity, in_transcripts


def activity(home: Path) -> Activity:
    return in_transcripts(home.glob("sessions/*/*/*/rollout-*.jsonl"), lambda record: record["payload"]["cli_version"])
