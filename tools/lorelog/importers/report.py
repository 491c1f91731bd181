"""What an import did."""

from collections import Counter

import attrs


@attrs.define
class Report:
    counts: Counter[str] = attrs.Factory(Counter)  # of what is new, by plural noun: "entries", "messages"
    changes: list[str] = attrs.Factory(list)  # ids, for `show` and `undo`
    skipped: list[str] = attrs.Factory(list)  # what was left out, each with its cause
    notes: list[str] = attrs.Factory(list)  # what the user should do or know next

    def include(self, other: "Report") -> None:
        self.counts.update(other.counts)
        self.changes += other.changes
        self.skipped += other.skipped
        self.notes += other.notes
