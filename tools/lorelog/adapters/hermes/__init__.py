"""Hermes. `plugin/` runs inside Hermes and relays to this package, which runs as its long-lived child."""
