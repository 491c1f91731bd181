"""Settings for transcripts and their search."""

import attrs


@attrs.frozen
class TranscriptSettings:
    pass
