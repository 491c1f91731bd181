"""Hermes's latest sessions. One in a gateway can last for weeks, so each counts from its latest turn."""

from pathlib import Path

from lorelog.adapters.hermes.history import rows
from lorelog.adapters.shared.activity import NEWEST, Activity
from lorelog.importers.translation import seconds

# A message that was only observed in a group chat starts no turn.
_LATEST_TURNS = f"""
    SELECT max(timestamp) AS time FROM messages
    WHERE id > (SELECT max(id) FROM messages) - 2000 AND role = 'user' AND NOT ifnull(observed, 0)
    GROUP BY session_id ORDER BY time DESC LIMIT {NEWEST}
"""


def activity(home: Path) -> Activity:
    file = home / "state.db"
    return Activity([seconds(row["time"]) or 0 for row in rows(file, _LATEST_TURNS)] if file.exists() else [])
