"""The parts of a store that care looks after."""

from pathlib import Path
from typing import TYPE_CHECKING

from lorelog_eventlog.log import Log

if TYPE_CHECKING:
    from lorelog.api import Store


def messages(store: "Store") -> Log:
    return Log(store.home / "transcripts.db", expiring=True)


def index_problems(store: "Store") -> list[str]:
    return []


def erasing(home: Path) -> Path:
    return home / "erasing"
