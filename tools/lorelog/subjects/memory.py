"""`store.memory`."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice

import attrs

from lorelog.core.boundary import structure
from lorelog.decide import admission, capacity, memory
from lorelog.decide.capacity import Usage
from lorelog.decide.memory import Operation, check_target
from lorelog.files.survey import Scope
from lorelog.writer import Writer
from lorelog_eventlog.events.memory import TARGETS, Entry, Target
from lorelog_projections.history import Change

_FILES = Scope(TARGETS, TARGETS)


@attrs.frozen
class Memory:
    """A write returns its change, or None if there was nothing to do."""

    _writer: Writer

    def add(self, text: str, target: Target = "memory", *, reason: str = "") -> Change | None:
        return self.batch([Operation("add", text)], target, reason=reason)

    def replace(self, old: str, text: str, target: Target | None = None, *, reason: str = "") -> Change | None:
        """Swap the whole entry that `old` picks by id, whole text or unique substring."""
        return self.batch([Operation("replace", text, old)], target, reason=reason)

    def remove(self, old: str, target: Target | None = None, *, reason: str = "") -> Change | None:
        return self.batch([Operation("remove", old_text=old)], target, reason=reason)

    def batch(
        self,
        operations: Iterable[Operation | Mapping[str, str]],
        target: Target | None = None,
        *,
        reason: str = "",
    ) -> Change | None:
        """Apply all the operations or none. `target` serves those that name none."""
        typed = [_operation(operation) for operation in islice(operations, memory.MAX_OPERATIONS + 1)]
        targeted = [attrs.evolve(operation, target=operation.target or target) for operation in typed]
        return self._writer.commit(partial(memory.decide, operations=targeted), reason)

    def clear(self, old: str, target: Target | None = None, *, reason: str = "") -> Change | None:
        """Let an entry that the scanner flagged into prompts."""
        return self._writer.commit(lambda s, context: admission.clear(context, memory.locate(s, old, target)), reason)

    def entries(self, target: Target = "memory") -> list[Entry]:
        with self._writer.read(_FILES) as state:
            return state.entries(check_target(target))

    def usage(self, target: Target = "memory") -> Usage:
        with self._writer.read(_FILES) as state:
            return capacity.usage(state, self._writer.settings, check_target(target))


def _operation(operation: Operation | Mapping[str, str]) -> Operation:
    if isinstance(operation, Operation):
        return operation
    hint = "Give each operation an action, and content, old_text or both."
    return structure(operation, Operation, code="bad-argument", what="Bad operation", hint=hint)
