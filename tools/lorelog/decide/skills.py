"""Creating, changing and removing skills."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Literal

from lorelog.decide import admission, proposals
from lorelog.decide.context import MODELS, Context
from lorelog.text import skill_text
from lorelog.text.checks import brief, checked
from lorelog_eventlog.error import Error, phrase
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent, same
from lorelog_eventlog.events.skills import SKILL_FILE, File, Skill
from lorelog_eventlog.reasons import because
from lorelog_projections import projects, versions
from lorelog_projections.state import State

Mode = Literal["create", "replace", "append"]
Files = Mapping[str, str | bytes | None]  # by relative path; None removes a file

MAX_TEXT = 100_000  # characters of a SKILL.md written through lorelog, as in Hermes
MAX_FILES = 1000
MAX_BYTES = 25_000_000  # all of one skill's files
NOT_PART_OF_A_SKILL = re.compile(r"\..*|.*~|__pycache__|node_modules", re.DOTALL)

_PORTABLE_NAME = re.compile(r'(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))[^\x00-\x1f\x7f\\:*?"<>|]+(?<![. ])', re.I)
_ELISION = re.compile(
    r"as before|same as (?:above|previous)|(?:rest|remains?|steps) unchanged|其余.{0,4}不变|同上", re.I
)


def named(state: State, name: str) -> list[Skill]:
    return state.keyed(Skill, checked(name, "skill name", 255).casefold())


def rival(state: State, name: str, project: str) -> Skill | None:
    """The skill that keeps one of this name from being made for a project, or for all projects."""
    found = sorted(named(state, name), key=lambda skill: skill.project != project)
    return next((skill for skill in found if meet(state, skill.project, project)), None)


def meet(state: State, one: str, other: str) -> bool:
    """Whether some session is offered the skills of both these projects."""
    return not (one and other) or one == other or one in projects.keys(state.db, other)


def find(state: State, name: str, project: str = "") -> Skill | None:
    """The skill that a project is offered. Without a project, the only one of this name."""
    if not project and len(found := named(state, name)) > 1:
        ids = ", ".join(f"{skill.id[:8]} in {brief(projects.name(state.db, skill.project))}" for skill in found)
        message = f"Several projects have a skill {brief(name)!r}: {ids}."
        raise Error("ambiguous", message, "Choose one with --project, or by its id where a command takes one.")
    return rival(state, name, project)


def latest(state: State, project: str, count: int) -> list[Skill]:
    """Those that a project is offered and that were written last, newest first."""
    offered, found = projects.visible(state.db, project), list[Skill]()
    query = "SELECT pos FROM item_versions WHERE node = ? AND noun = 'skill' ORDER BY pos DESC"
    for (pos,) in state.db.execute(query, (versions.LIVE,)):
        if len(found) >= count:
            break
        found += [s for s in state.among(Skill, "v.pos = ?", pos) if not s.held and s.project in offered]
    return found


def require(state: State, name: str, project: str = "") -> Skill:
    if skill := find(state, name, project):
        return skill
    raise Error(
        "not-found", phrase("There is no skill {name!r}.", name=brief(name)), "`lorelog skill list` shows them all."
    )


def require_unused(state: State, name: str, project: str) -> None:
    if existing := rival(state, name, project):
        if existing.project and not project:
            message = f"A project has a skill {existing.name!r}, so one for all projects cannot have that name."
            raise Error("exists", message, "Choose another name, or create it for one project.")
        hint = "Replace it, append to it, or choose another name."
        raise Error("exists", phrase("The skill {name!r} already exists.", name=existing.name), hint)


def learn(
    state: State,
    context: Context,
    name: str,
    description: str,
    body: str,
    mode: Mode = "create",
    files: Files | None = None,
    project: str | None = None,
) -> list[NewEvent]:
    """A new skill belongs to the writer's project unless `project` says otherwise; "" is everywhere."""
    description, body = checked(description, "description", MAX_TEXT), checked(body, "skill", MAX_TEXT)
    if mode == "create":
        require_unused(state, name, context.project if project is None else project)
        before, text = None, skill_text.compose(name, description, body)
    elif mode in ("replace", "append"):
        before = (rival(state, name, project) if project else None) or require(state, name, context.project)
        if mode == "replace":
            text = skill_text.rewrite(before.text, description=description or None, body=body)
        else:
            text = skill_text.append(before.text, body)
    else:
        raise Error("bad-argument", f"There is no mode {brief(str(mode))!r}.", "Use create, replace or append.")
    events = _write(state, context, before, name, {**(files or {}), SKILL_FILE: text}, project=project)
    return [NewEvent("skill.appended", f.body) if (f.kind, mode) == ("skill.replaced", "append") else f for f in events]


def write(state: State, context: Context, name: str, files: Files, category: str = "") -> list[NewEvent]:
    """Set some of a skill's files whole, creating the skill if need be."""
    return _write(state, context, find(state, name, context.project), name, files, category)


def _write(
    state: State,
    context: Context,
    before: Skill | None,
    name: str,
    files: Files,
    category: str = "",
    project: str | None = None,
) -> list[NewEvent]:
    if before is None:
        skill_text.check_name(name)
    skill = before or Skill(id=context.new_id(), name=name, files={}, category=category, project=context.project)
    after = skill.with_fields(files=_with_files(skill, files), project=skill.project if project is None else project)
    check_shape(after)
    if same(before, after):
        return []
    if before and before.project != after.project:
        require_unused(state.after([transition(before, None)]), name, after.project)
    if not before or before.text != after.text:
        _check_text(context, after, before.text if before else "")
    events = [transition(before, admission.admit(context, after, before))]
    return proposals.apply_or_propose(state, context, events, _why_wait(state, context, before, after))


def remove(state: State, context: Context, name: str) -> list[NewEvent]:
    skill = require(state, name, context.project)
    return proposals.apply_or_propose(state, context, [transition(skill, None)], _why_wait(state, context, skill, None))


def check_shape(skill: Skill) -> None:
    """Refuse a skill, from whatever source, that could not be written safely inside its root."""
    if SKILL_FILE not in skill.files:
        raise Error("bad-path", f"The skill {skill.name!r} needs a {SKILL_FILE}.", "Write that file first.")
    if len(skill.files) > MAX_FILES or sum(len(file.text) for file in skill.files.values()) > MAX_BYTES:
        raise too_large(skill.name)
    folders = {str(folder).casefold() for path in skill.files for folder in PurePosixPath(path[:1000]).parents}
    for path in (*skill.files, *filter(None, [skill.category])):
        _check_path(path, path.split("/"))
    _check_path(skill.name, [skill.name.replace("/", "\\")])
    paths = {path.casefold() for path in skill.files}
    if len(paths) < len(skill.files) or paths & folders:
        raise Error("bad-path", f"Two files of the skill {skill.name!r} would share one path.", "Rename one of them.")


def too_large(name: str) -> Error:
    limits = f"{MAX_FILES:,} files or {MAX_BYTES:,} bytes"
    return Error("too-large", f"The skill {name!r} is over the limit of {limits}.", "Keep bulky files elsewhere.")


def _check_path(path: str, parts: list[str]) -> None:
    if len(path.encode(errors="replace")) > 230 or not all(
        part.isprintable() and _PORTABLE_NAME.fullmatch(part) and not NOT_PART_OF_A_SKILL.fullmatch(part)
        for part in parts
    ):
        hint = "Use a short relative path such as scripts/run.sh, with no part that starts with a dot."
        raise Error("bad-path", f"{brief(path)!r} cannot be a path in a skill.", hint)


def _with_files(skill: Skill, files: Files) -> dict[str, File]:
    merged = dict(skill.files)
    for path, content in files.items():
        if content is None:
            merged.pop(path, None)
        else:
            data = content if isinstance(content, bytes) else checked(content, "file", MAX_BYTES).encode()
            merged[path] = File.of(data, merged[path].executable if path in merged else data.startswith(b"#!"))
    return dict(sorted(merged.items()))


def _check_text(context: Context, skill: Skill, old_text: str) -> None:
    parsed = skill_text.parse(checked(skill.text, "skill", MAX_TEXT))
    if skill.files[SKILL_FILE].binary or not (parsed.name and parsed.description):
        message = f"{SKILL_FILE} must be UTF-8 text whose frontmatter has a name and a description."
        raise Error("bad-frontmatter", message, "Add what is missing.")
    if context.is_model and (gained := skill_text.powers(skill.text) - skill_text.powers(old_text)):
        message = f"A skill written by a model may not do this: {'; '.join(sorted(gained))}."
        raise Error("unsafe", message, "Describe the steps in plain text instead.", category="skill-powers")


def _why_wait(state: State, context: Context, before: Skill | None, after: Skill | None) -> str:
    if context.actor != "review" or before is None:
        return ""
    if not state.authors(before.id) <= set(MODELS):
        return because("others-skill")
    old, new = (_size(before), _size(after)) if after else (1, 0)
    elided = after and len(_ELISION.findall(after.text)) > len(_ELISION.findall(before.text))
    if not after or new < 0.7 * old or (elided and new < old) or before.files.keys() - after.files.keys():
        return because("skill-shrinks", share=f"{new / old:.0%}")
    return ""


def _size(skill: Skill) -> int:
    """Of the instructions alone: a long description or support file must not hide their loss."""
    return max(1, len(skill_text.parse(skill.text).body))
