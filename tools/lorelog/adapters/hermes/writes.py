"""Calls of Hermes's `memory` and `skill_manage` tools, decided by our rules."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Literal

import attrs

from lorelog.decide import memory, skills
from lorelog.decide.context import Context
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import Target
from lorelog_eventlog.events.skills import SKILL_FILE
from lorelog_projections.state import State

Patch = Callable[[str, str, str, bool], str]  # the text, the old part, the new part, and whether to replace every one

_NEEDS = {
    "create": ["content"],
    "edit": ["content"],
    "patch": ["old_string", "new_string"],
    "delete": [],
    "write_file": ["file_path", "file_content"],
    "remove_file": ["file_path"],
}


@attrs.frozen
class MemoryStep:
    action: Literal["add", "replace", "remove", "batch"] = "batch"
    content: str | None = None
    old_text: str | None = None


@attrs.frozen
class MemoryCall(MemoryStep):
    target: Target = "memory"
    operations: list[MemoryStep] | None = None

    def decide(self, state: State, context: Context) -> list[NewEvent]:
        operations = []
        steps: list[MemoryStep] = self.operations or [self]
        for call in steps:
            if call.action == "batch":
                raise Error("bad-argument", "An operation has no action.", "Use add, replace or remove.")
            operations.append(memory.Operation(call.action, call.content or "", call.old_text or "", self.target))
        return memory.decide(state, context, operations)


def patch_exactly(text: str, old: str, new: str, every: bool) -> str:
    if not old or old not in text or (text.count(old) > 1 and not every):
        message = f"The text to patch occurs {text.count(old) if old else 0} times in the skill."
        raise Error("no-match", message, "Quote a passage that occurs exactly once.")
    return text.replace(old, new)


@attrs.frozen
class SkillCall:
    action: Literal["create", "edit", "patch", "delete", "write_file", "remove_file"]
    name: str
    content: str | None = None
    category: str | None = None
    file_path: str | None = None
    file_content: str | None = None
    old_string: str | None = None
    new_string: str | None = None
    replace_all: bool | None = None
    absorbed_into: str | None = None

    @property
    def path(self) -> str:
        """The file that it is about. Hermes takes NAME/SKILL.md for SKILL.md."""
        path = PurePosixPath(self.file_path or SKILL_FILE)
        whole = self.action in ("create", "edit") or path == PurePosixPath(self.name, SKILL_FILE)
        return SKILL_FILE if whole else str(path)

    def decide(self, state: State, context: Context, patch: Patch = patch_exactly) -> list[NewEvent]:
        if missing := [name for name in _NEEDS[self.action] if getattr(self, name) is None]:
            raise Error("bad-argument", f"The action {self.action} needs {' and '.join(missing)}.", "Call it again.")
        if self.action == "create":
            skills.require_unused(state, self.name, context.project)
            return skills.write(state, context, self.name, {SKILL_FILE: self.content}, (self.category or "").strip())
        if self.action == "delete":
            return skills.remove(state, context, self.name)
        files, path = skills.require(state, self.name, context.project).files, self.path
        if path not in files and self.action != "write_file":
            raise Error("not-found", f"The skill has no file {path!r}.", f"It has {', '.join(files)}.")
        content = {"edit": self.content, "write_file": self.file_content}.get(self.action)
        if self.action == "patch":
            if files[path].binary:
                raise Error("bad-argument", f"{path} is not text.", "Write the whole file instead.")
            content = patch(files[path].text, self.old_string or "", self.new_string or "", bool(self.replace_all))
        return skills.write(state, context, self.name, {path: content})
