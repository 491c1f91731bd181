"""Settings for compacting a long conversation."""

import attrs

from lorelog.core.settings.ranges import ranged


@attrs.frozen
class CompactionSettings:
    enabled: bool = True  # false leaves only manual compaction
    threshold: float = ranged(0.8, 0.1, 0.99)  # the share of the context window at which it starts
    retain: float = ranged(0.16, 0.02, 0.5)  # the share that stays word for word
    provider: str = ""
    model: str = ""
    fallback_provider: str = ""
    fallback_model: str = ""
    max_tokens: int = ranged(8192, 256, 65_536)
    timeout: float = ranged(300.0, 0.1, 3600.0)  # seconds, for each call

    def __attrs_post_init__(self) -> None:
        if self.retain >= self.threshold:
            raise ValueError(f"retain ({self.retain}) must be below threshold ({self.threshold})")
        if self.provider and not self.model:
            raise ValueError("provider needs a model")
        if self.fallback_provider and not self.fallback_model:
            raise ValueError("fallback_provider needs a fallback_model")
