"""DeepSeek Harness. `plugin.mjs` runs inside DSH and relays to this package, which runs as its long-lived child."""

from pathlib import Path

from lorelog.adapters.shared import child_of

PLUGIN = Path(__file__).with_name("plugin.mjs")


def child_command(python: Path, store: Path) -> list[str]:
    return child_of(__name__, python, store)
