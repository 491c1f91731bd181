"""Settings for transcripts and their search."""

import attrs

from lorelog.core.settings.ranges import ranged


@attrs.frozen
class TranscriptSettings:
    search_tool: bool = True
    tool_output_limit: int = ranged(20_000, 200, 1_000_000)
    expire_days: int = ranged(0, 0, 36_500)  # 0 keeps sessions for ever
