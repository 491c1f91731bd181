"""Hermes's skill tools. A write passes Hermes's own checks and then ours. An empty answer leaves the call to Hermes."""

from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import tools.skill_usage as skill_usage
import tools.write_approval as write_approval
from agent.prompt_builder import clear_skills_system_prompt_cache
from hermes_constants import get_hermes_home
from tools.fuzzy_match import fuzzy_find_and_replace
from tools.skill_manager_tool import (
    _background_review_read_before_write_guard,
    _background_review_write_guard,
    _curator_consolidation_delete_guard,
    _find_skill,
    _guard_agent_created_enabled,
    _pinned_guard,
    _security_scan_skill,
    _validate_category,
    _validate_content_size,
    _validate_file_path,
    _validate_frontmatter,
    _validate_name,
)

from lorelog.adapters.hermes import results
from lorelog.adapters.hermes.answers import writer
from lorelog.adapters.hermes.writes import SkillCall
from lorelog.agent.session import Session
from lorelog.agent.tool import Result
from lorelog.agent.tools.outcome import outcome
from lorelog.core.boundary import structure, without_nulls
from lorelog.decide import skills
from lorelog.decide.context import Context
from lorelog.files.skill_folders import folder_of
from lorelog.files.survey import Scope
from lorelog.text import skill_text
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.skills import SKILL_FILE, Skill
from lorelog_projections.memory_file import unix_lines
from lorelog_projections.state import State

_SUPPORT_FOLDERS = ("references/", "templates/", "assets/", "scripts/")


def manage(session: Session, turn_id: str, args: dict[str, Any]) -> Result:
    call = structure(without_nulls(args), SkillCall, code="bad-argument", what="Bad arguments", extra=True)
    settings, found = session.writer.settings, _find_skill(call.name)
    if not settings.agent.skill_tool or (session.review_id and found and not settings.review.skill_updates):
        raise Error("forbidden", "The user has switched this kind of skill write off.", "Carry on without it.")
    if call.action == "create":
        _refuse(_validate_name(call.name) or _validate_category(call.category))
        _refuse(found and f"A skill named {call.name!r} already exists at {found['path']}.")
    elif not found:
        raise Error("not-found", f"Hermes has no skill {call.name[:100]!r}.", "skills_list shows them all.")
    else:
        _check_change(call, found["path"])
        if not _is_logged(session, found["path"]):
            _refuse(session.review_id and "A review may not change a skill that is outside the log.")
            return {}

    def decide(state: State, context: Context) -> list[NewEvent]:
        events = call.decide(state, context, _patch)
        for _, body in events:
            for skill in [edit.after for edit in body.edits] if isinstance(body, Proposal) else [body]:
                if isinstance(skill, Skill) and skill.key == call.name.casefold() and call.action != "delete":
                    _check_result(call, skill)
        return events

    change = writer(session, turn_id, write_approval.SKILLS).commit(decide, skills=[call.name])
    result = outcome(session, change, "Saved.", "The skill already says that.")
    if result["applied"]:
        with session.fail_open("hermes skill usage"):
            _tell_hermes(call, bool(session.review_id))
    verb = {"create": "created", "delete": "deleted, and the index updated"}.get(call.action, "updated")
    return results.written(result, f"Skill '{call.name}' {verb}")


def view(session: Session, _turn_id: str, args: dict[str, Any]) -> Result:
    """A held skill stays on disk where Hermes found it, but the model may not load it."""
    name, skill = str(args.get("name"))[:1000].strip(), None
    with session.fail_open("hermes skill_view"), session.writer.read(Scope(skills=None)) as state:
        skill = next((each for each in state.all(Skill) if each.held and _answers_to(each, name)), None)
    if skill:
        hint = f"Only the user can let it in, with `lorelog skill clear {skill.name}`."
        raise Error("unsafe", f"The skill is held by lorelog's scanner ({skill.flag}).", hint)
    return {}


def _answers_to(skill: Skill, name: str) -> bool:
    """Hermes finds a skill by its frontmatter's name, by any path through its folder, and by a loose Markdown file."""
    path = PurePosixPath(name.casefold().replace(":", "/").replace("\\", "/"))
    steps = {step for part in path.parts for step in (part, part.rpartition(".")[0])}
    loose = [file.casefold() for file in skill.files if file != SKILL_FILE and not file.startswith(_SUPPORT_FOLDERS)]
    return not skill.project and (
        skill.key in steps
        or name.casefold() == skill_text.own_name(skill.text).casefold()
        or any(PurePosixPath(skill.key, file).match(f"{path.name}.md") for file in loose)
    )


def _is_logged(session: Session, folder: Path) -> bool:
    """It is not if it lies in `skills.external_dirs`, or if the log has another skill of that name."""
    top = get_hermes_home() / "skills"
    if not folder.is_relative_to(top):
        return False
    for problem in session.writer.refresh(Scope(skills=[folder.name])).values():
        raise problem
    with session.writer.read() as state:
        skill = skills.rival(state, folder.name, "")
    if skill is None or skill.project or folder_of(skill, top, nested=True) != folder:
        return False
    return skill.files[SKILL_FILE].data == (folder / SKILL_FILE).read_bytes()


def _check_change(call: SkillCall, folder: Path) -> None:
    _refuse(_background_review_write_guard(call.name, folder, call.action))
    if call.action == "delete":
        _refuse(_curator_consolidation_delete_guard(call.name, call.absorbed_into) or _pinned_guard(call.name))
        heir = (call.absorbed_into or "").strip()
        _refuse(heir and (heir == call.name or not _find_skill(heir)) and "absorbed_into must name another skill.")
        return
    _refuse(_validate_file_path(call.path))
    if (folder / call.path).exists():
        _refuse(_background_review_read_before_write_guard(call.name, folder / call.path, call.action, call.path))


def _check_result(call: SkillCall, skill: Skill) -> None:
    if file := skill.files.get(call.path):
        _refuse(_validate_content_size(file.text, call.path))
        _refuse(call.path == SKILL_FILE and _validate_frontmatter(file.text))
    if _guard_agent_created_enabled():
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, skill.name)
            for name, each in skill.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(each.data)
            _refuse(_security_scan_skill(folder))


def _patch(text: str, old: str, new: str, every: bool) -> str:
    patched, _count, _strategy, failure = fuzzy_find_and_replace(unix_lines(text), old, new, every)
    _refuse(failure)
    return str(patched)


def _tell_hermes(call: SkillCall, by_review: bool) -> None:
    """Its curator looks after only the skills that its review made."""
    clear_skills_system_prompt_cache(clear_snapshot=True)
    if call.action == "delete":
        skill_usage.forget(call.name)
    elif call.action != "create":
        skill_usage.bump_patch(call.name)
    elif by_review:
        skill_usage.mark_agent_created(call.name)


def _refuse(objection: object) -> None:
    """One of Hermes's checks gives a message, a result that holds one, or nothing."""
    if objection:
        raise Error("refused", str(objection["error"] if isinstance(objection, dict) else objection))
