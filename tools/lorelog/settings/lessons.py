"""Settings for lessons, recipes and rules."""

import attrs


@attrs.frozen
class LessonSettings:
    pass


@attrs.frozen
class RuleSettings:
    pass
