"""Settings for bookkeeping: what was shown, errors, stops and review jobs."""

import attrs

from lorelog.core.settings.ranges import ranged


@attrs.frozen
class BookkeepingSettings:
    keep_days: int = ranged(90, 0, 36_500)  # 0 keeps it for ever
