"""Settings for compacting a long conversation."""

import attrs


@attrs.frozen
class CompactionSettings:
    pass
