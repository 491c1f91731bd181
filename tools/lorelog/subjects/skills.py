"""`store.skills`."""

from functools import partial

import attrs

from lorelog.decide import admission, skills
from lorelog.decide.skills import Files, Mode
from lorelog.files.survey import Decide, Scope
from lorelog.text.checks import checked
from lorelog.writer import Writer
from lorelog_eventlog.events.skills import Skill
from lorelog_projections.history import Change


@attrs.frozen
class Skills:
    """A write returns its change, or None if there was nothing to do."""

    _writer: Writer

    def learn(
        self,
        name: str,
        description: str,
        body: str,
        mode: Mode = "create",
        *,
        files: Files | None = None,
        project: str | None = None,
        reason: str = "",
    ) -> Change | None:
        """Create a skill, replace its body (and its description, unless that is ""), or append to it."""
        return self._commit(
            name, lambda s, context: skills.learn(s, context, name, description, body, mode, files, project), reason
        )

    def replace(self, name: str, description: str, body: str, *, reason: str = "") -> Change | None:
        return self.learn(name, description, body, "replace", reason=reason)

    def append(self, name: str, body: str, *, reason: str = "") -> Change | None:
        return self.learn(name, "", body, "append", reason=reason)

    def write(self, name: str, files: Files, *, category: str = "", reason: str = "") -> Change | None:
        """Set whole files by relative path, SKILL.md included; None removes one."""
        return self._commit(name, partial(skills.write, name=name, files=files, category=category), reason)

    def remove(self, name: str, *, reason: str = "") -> Change | None:
        return self._commit(name, partial(skills.remove, name=name), reason)

    def clear(self, name: str, *, reason: str = "") -> Change | None:
        """Let a skill that the scanner flagged be written to the hosts' roots."""
        return self._commit(name, lambda state, context: admission.clear(context, skills.require(state, name)), reason)

    def get(self, name: str) -> Skill:
        with self._writer.read(Scope(skills=[name])) as state:
            return skills.require(state, name)

    def list(self) -> list[Skill]:
        with self._writer.read(Scope(skills=None)) as state:
            return sorted(state.all(Skill), key=lambda skill: skill.key)

    def _commit(self, name: str, decide: Decide, reason: str) -> Change | None:
        return self._writer.commit(decide, reason, skills=[checked(name, "skill name", 255)])
