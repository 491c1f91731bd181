"""`store.skills`."""

import os
from functools import partial

import attrs

from lorelog.core.repository import find_top
from lorelog.decide import admission, skills
from lorelog.decide.skills import Files, Mode
from lorelog.files.survey import Decide, Scope
from lorelog.projects import ProjectLike, key_of
from lorelog.text.checks import checked
from lorelog.writer import Writer
from lorelog_eventlog.events.skills import Skill
from lorelog_projections.history import Change


@attrs.frozen
class Skills:
    """A write returns its change, or None if there was nothing to do. `project` chooses among skills of one name."""

    _writer: Writer

    def learn(
        self,
        name: str,
        description: str,
        body: str,
        mode: Mode = "create",
        *,
        files: Files | None = None,
        project: ProjectLike | None = None,
        reason: str = "",
    ) -> Change | None:
        """Create a skill, replace its body (and its description, unless that is ""), or append to it."""
        there = self._within(project, write=True)
        key = None if project is None else there._writer.project
        return (there if mode == "create" else self)._commit(
            name, lambda s, context: skills.learn(s, context, name, description, body, mode, files, key), reason
        )

    def replace(
        self, name: str, description: str, body: str, *, project: ProjectLike | None = None, reason: str = ""
    ) -> Change | None:
        return self._within(project).learn(name, description, body, "replace", reason=reason)

    def append(self, name: str, body: str, *, project: ProjectLike | None = None, reason: str = "") -> Change | None:
        return self._within(project).learn(name, "", body, "append", reason=reason)

    def write(
        self, name: str, files: Files, *, category: str = "", project: ProjectLike | None = None, reason: str = ""
    ) -> Change | None:
        """Set whole files by relative path, SKILL.md included; None removes one."""
        decide = partial(skills.write, name=name, files=files, category=category)
        return self._within(project, write=True)._commit(name, decide, reason)

    def remove(self, name: str, *, project: ProjectLike | None = None, reason: str = "") -> Change | None:
        return self._within(project)._commit(name, partial(skills.remove, name=name), reason)

    def clear(self, name: str, *, project: ProjectLike | None = None, reason: str = "") -> Change | None:
        """Let a skill that the scanner flagged be written to the hosts' roots."""
        return self._within(project)._commit(
            name, lambda state, context: admission.clear(context, skills.require(state, name, context.project)), reason
        )

    def get(self, name: str, *, project: ProjectLike | None = None) -> Skill:
        writer = self._within(project)._writer
        with writer.read(Scope(skills=[name])) as state:
            return skills.require(state, name, writer.project)

    def list(self, *, project: ProjectLike | None = None) -> list[Skill]:
        """All of them, or those that one project is offered."""
        key = "" if project is None else self._within(project)._writer.project
        with self._writer.read(Scope(skills=None)) as state:
            found = [skill for skill in state.all(Skill) if skills.meet(state, skill.project, key)]
        return sorted(found, key=lambda skill: (skill.key, skill.project))

    def _within(self, project: ProjectLike | None, write: bool = False) -> "Skills":
        """The same, as if working in that project, and in that very checkout if a folder names it."""
        if project is None:
            return self
        writer, key = self._writer, key_of(self._writer, project, write=write)
        path = os.path.expanduser(project)
        checkout = find_top(path) if os.path.isdir(path) else ""
        return Skills(writer.acting(writer.actor, writer.session_id, key, writer.staged, checkout))

    def _commit(self, name: str, decide: Decide, reason: str) -> Change | None:
        return self._writer.commit(decide, reason, skills=[checked(name, "skill name", 255)])
