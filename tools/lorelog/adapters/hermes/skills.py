"""Hermes's skill tools. A write passes Hermes's own checks and then ours. An empty answer leaves the call to Hermes."""

from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import attrs

from lorelog.adapters.hermes import results
from lorelog.adapters.hermes.answers import writer
from lorelog.adapters.hermes.host import Host
from lorelog.adapters.hermes.writes import SkillCall, SkillStep, patch_exactly
from lorelog.agent.tool import Result
from lorelog.agent.tools.outcome import outcome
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

_VERBS = {"create": "created", "delete": "deleted, and the index updated"}
_SUPPORT_FOLDERS = ("references/", "templates/", "assets/", "scripts/")


def manage(host: Host, args: dict[str, Any]) -> Result:
    session, call = host.session, SkillCall.parse(args, "bad-argument", "Bad arguments")
    folders = {name: host.ask("find_skill", name) for name in call.names}
    # Hermes also finds a skill by its path, and by the name in its frontmatter.
    names = {name: Path(folder).name if folder else name for name, folder in folders.items()}
    call = SkillCall([attrs.evolve(step, name=names[step.name]) for step in call.steps])
    found = {names[name]: folder for name, folder in folders.items() if folder}
    settings = session.writer.settings
    if not settings.agent.skill_tool or (session.review_id and found and not settings.review.skill_updates):
        raise Error("forbidden", "The user has switched this kind of skill write off.", "Carry on without it.")
    _check_steps(host, call, found)
    if outside := [name for name, folder in found.items() if not _is_logged(host, Path(folder))]:
        _refuse(session.review_id and "A review may not change a skill that is outside the log.")
        _refuse(outside != call.names and f"Change {outside[0]!r} in a call of its own: it is outside the log.")
        return {}

    def decide(state: State, context: Context) -> list[NewEvent]:
        events = call.decide(state, context, partial(_patch, host))
        for _, body in events:
            for skill in [edit.after for edit in body.edits] if isinstance(body, Proposal) else [body]:
                if isinstance(skill, Skill) and call.steps[0].action != "delete":
                    _check_result(host, skill, {each.path for each in call.steps if each.name.casefold() == skill.key})
        return events

    change = writer(host, "skills").commit(decide, skills=call.names)
    result = outcome(session, change, "Saved.", "The skill already says that.")
    actions = {name: next(step.action for step in call.steps if step.name == name) for name in call.names}
    applied = {step.item.key for step in change.steps if isinstance(step.item, Skill)} if change else set()
    with session.fail_open("hermes skill usage"):
        for name in (name for name in actions if name.casefold() in applied):
            host.ask("skill_written", name, actions[name])
    done = ", ".join(f"Skill '{name}' {_VERBS.get(action, 'updated')}" for name, action in actions.items())
    return results.written(result, done)


def view(host: Host, args: dict[str, Any]) -> Result:
    """A held skill stays on disk where Hermes found it, but the model may not load it."""
    session, name, skill = host.session, str(args.get("name"))[:1000].strip(), None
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


def _is_logged(host: Host, folder: Path) -> bool:
    """It is not if it lies in `skills.external_dirs`, or if the log has another skill of that name."""
    session, top = host.session, Path(host.turn.home, "skills")
    if not folder.is_relative_to(top):
        return False
    for problem in session.writer.refresh(Scope(skills=[folder.name])).values():
        raise problem
    with session.writer.read() as state:
        skill = skills.rival(state, folder.name, "")
    if skill is None or skill.project or folder_of(skill, top, nested=True) != folder:
        return False
    return skill.files[SKILL_FILE].data == (folder / SKILL_FILE).read_bytes()


def _check_steps(host: Host, call: SkillCall, found: dict[str, str]) -> None:
    created = set()
    for step in call.steps:
        if step.action == "create":
            _refuse(host.ask("check_new_skill", step.name, step.category))
            _refuse(step.name in found and f"A skill named {step.name!r} already exists at {found[step.name]}.")
            created.add(step.name)
        elif step.name not in found and step.name not in created:
            raise Error("not-found", f"Hermes has no skill {step.name[:100]!r}.", "skills_list shows them all.")
        elif step.action == "delete":
            _check_deletion(host, step)
        else:
            _refuse(host.ask("check_change", step.name, found.get(step.name), step.action, step.path))


def _check_deletion(host: Host, step: SkillStep) -> None:
    _refuse(host.ask("check_deletion", step.name, step.absorbed_into))
    if heir := (step.absorbed_into or "").strip():
        _refuse((heir == step.name or not host.ask("find_skill", heir)) and "absorbed_into must name another skill.")


def _check_result(host: Host, skill: Skill, paths: set[str]) -> None:
    for path in sorted(paths & skill.files.keys()):
        _refuse(host.ask("check_file", path, skill.files[path].text))
    if paths and host.ask("is_on", "skills", "guard_agent_created"):
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, skill.name)
            for name, each in skill.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(each.data)
            _refuse(host.ask("scan_skill", str(folder)))


def _patch(host: Host, text: str, old: str, new: str, every: bool) -> str:
    if (answer := host.ask("patch", unix_lines(text), old, new, every)) is None:
        return patch_exactly(unix_lines(text), old, new, every)
    _refuse(answer[-1])
    return str(answer[0])


def _refuse(objection: object) -> None:
    """One of Hermes's checks gives a message, a result that holds one, or nothing."""
    if objection:
        raise Error("refused", str(objection["error"] if isinstance(objection, dict) else objection))
