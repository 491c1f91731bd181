"""Settings for what the agent is given, and for the review."""

import attrs


@attrs.frozen
class AgentSettings:
    scan_on_write: bool = True


@attrs.frozen
class ReviewSettings:
    approve_edits: bool = True  # false lets the review replace and remove entries on its own
    approve_all: bool = False  # true makes all that it writes a proposal
