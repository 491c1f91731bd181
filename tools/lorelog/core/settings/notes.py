"""Settings for notes."""

import attrs

from lorelog.core.settings.ranges import ranged


@attrs.frozen
class NoteSettings:
    keep_overflow: bool = True  # a model's add that does not fit in a memory file is kept as a note
    max_notes: int = ranged(8, 0, 50)
    max_chars: int = ranged(1500, 300, 50_000)
    prompt_chars: int = ranged(1000, 0, 50_000)
