"""Settings for lessons, recipes and rules."""

from typing import Literal

import attrs

from lorelog.core.settings.ranges import ranged
from lorelog_eventlog.events.rules import Mode
from lorelog_projections.rules import MAX_DAYS


@attrs.frozen
class LessonSettings:
    mode: Literal["assist", "strict", "off"] = "assist"
    max_lessons: int = ranged(5, 1, 50)
    max_recipes: int = ranged(3, 0, 20)
    max_chars: int = ranged(6000, 500, 50_000)
    recipe_tool: bool = True
    graduation: bool = True
    graduation_hits: int = ranged(3, 1, 100)


@attrs.frozen
class RuleSettings:
    enabled: bool = True
    causes: bool = True
    threshold: int = ranged(3, 2, 10)
    default_mode: Mode = "warn"
    warn_cooldown_ms: int = ranged(3_600_000, 60_000, 86_400_000)
    max_rules: int = ranged(20, 1, 100)
    expire_days: int = ranged(30, 1, MAX_DAYS)

    @property
    def learns_causes(self) -> bool:
        return self.enabled and self.causes
