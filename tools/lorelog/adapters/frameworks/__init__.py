"""Adapters for Python agent frameworks. Each needs the extra of its name."""
