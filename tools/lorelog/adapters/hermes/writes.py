"""Calls of Hermes's `memory` and `skill_manage` tools, decided by our rules."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any, Literal, cast

import attrs

from lorelog.core.boundary import structure, without_nulls
from lorelog.decide import memory, skills
from lorelog.decide.context import Context
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import Target
from lorelog_eventlog.events.skills import SKILL_FILE, File
from lorelog_projections.state import State

Patch = Callable[[str, str, str, bool], str]  # the text, the old part, the new part, and whether to replace every one

_MOST_STEPS = 100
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
    action: Literal["add", "replace", "patch", "remove", "batch"] = "batch"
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


def with_content(arguments: dict[str, Any]) -> dict[str, Any]:
    """A `memory` call in the words of our tool. Later versions of Hermes take `new_text` for `content`."""
    call = {key: value for key, value in arguments.items() if key != "new_text"}
    if not call.get("content") and "new_text" in arguments:
        call["content"] = arguments["new_text"]
    if isinstance(steps := call.get("operations"), list):
        call["operations"] = [_step(step, call.get("target")) if isinstance(step, dict) else step for step in steps]
    return call


def _step(step: dict[str, Any], target: object) -> dict[str, Any]:
    """It may repeat the call's target."""
    return with_content({key: value for key, value in step.items() if (key, value) != ("target", target)})


def patch_exactly(text: str, old: str, new: str, every: bool) -> str:
    if not old or old not in text or (text.count(old) > 1 and not every):
        message = f"The text to patch occurs {text.count(old) if old else 0} times in the skill."
        raise Error("no-match", message, "Quote a passage that occurs exactly once.")
    return text.replace(old, new)


@attrs.frozen
class SkillStep:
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

    def content_after(self, files: dict[str, File], patch: Patch) -> str | None:
        """Of the file that it is about, which None removes."""
        if self.path not in files and self.action not in ("create", "write_file"):
            raise Error("not-found", f"The skill has no file {self.path!r}.", f"It has {', '.join(files)}.")
        if self.action != "patch":
            return {"write_file": self.file_content, "remove_file": None}.get(self.action, self.content)
        if files[self.path].binary:
            raise Error("bad-argument", f"{self.path} is not text.", "Write the whole file instead.")
        return patch(files[self.path].text, self.old_string or "", self.new_string or "", bool(self.replace_all))


@attrs.frozen
class SkillCall:
    """All of its steps or none. Earlier versions of Hermes give one step, and later ones a list of `operations`."""

    steps: Sequence[SkillStep]

    @classmethod
    def parse(cls, arguments: dict[str, Any], code: str, what: str) -> "SkillCall":
        given = cast(dict[str, Any], without_nulls(arguments))
        listed = given.get("operations", [given])
        if not (isinstance(listed, list) and 0 < len(listed) <= _MOST_STEPS):
            raise Error(code, f"{what}: operations must be a list of 1 to {_MOST_STEPS} steps.", "Call it again.")
        named = {"name": given["name"]} if "name" in given else {}
        steps = [_skill_step(named | step if isinstance(step, dict) else step, code, what) for step in listed]
        if len(steps) > 1 and any(step.action == "delete" for step in steps):
            raise Error(code, "A delete must be the only operation.", "Make it a call of its own.")
        return cls(steps)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(step.name for step in self.steps))

    def decide(self, state: State, context: Context, patch: Patch = patch_exactly) -> list[NewEvent]:
        """Each skill is written once, so that one which must wait for approval waits whole."""
        events: list[NewEvent] = []
        for name in self.names:
            events += _write(state.after(events), context, [step for step in self.steps if step.name == name], patch)
        return events


def _skill_step(given: object, code: str, what: str) -> SkillStep:
    step = structure(given, SkillStep, code=code, what=what, extra=True)
    if step.action == "patch" and step.content and not step.old_string:  # a rewrite, in later versions
        step = attrs.evolve(step, action="edit")
    if missing := [name for name in _NEEDS[step.action] if getattr(step, name) is None]:
        raise Error(code, f"The action {step.action} needs {' and '.join(missing)}.", "Call it again.")
    return step


def _write(state: State, context: Context, steps: list[SkillStep], patch: Patch) -> list[NewEvent]:
    first = steps[0]
    if first.action == "delete":
        return skills.remove(state, context, first.name)
    if first.action == "create":
        skills.require_unused(state, first.name, context.project)
    files = {} if first.action == "create" else dict(skills.require(state, first.name, context.project).files)
    written: dict[str, str | None] = {}
    for step in steps:
        if step is not first and (step.action == "create" or (step.action != "patch" and step.path in written)):
            message = f"The {step.action} of {step.path} would discard what an earlier operation wrote."
            raise Error("bad-argument", message, "Put it first, or fold the two into one.")
        content = written[step.path] = step.content_after(files, patch)
        if content is None:
            del files[step.path]
        else:
            files[step.path] = File.of(content.encode(errors="replace"), False)
    return skills.write(state, context, first.name, written, (first.category or "").strip())
