"""DeepSeek Harness. `plugin.mjs` runs inside DSH and relays to this package, which runs as its long-lived child."""

from pathlib import Path

PLUGIN = Path(__file__).with_name("plugin.mjs")


def child_command(python: Path, store: Path) -> list[str]:
    """The child runs outside DSH's sandbox, so neither a project's files (-P) nor its variables (-E) may add code."""
    return [str(python), "-E", "-P", "-m", __name__, str(store)]
