"""`lorelog skill`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from lorelog.cli import render
from lorelog.cli.common import COMMON, At, Common, Reason
from lorelog.cli.doctor import doctor
from lorelog.cli.output import say, table
from lorelog.core.repository import find_top
from lorelog.core.textfile import decode, read_bytes
from lorelog.decide.skills import MAX_BYTES, rival
from lorelog.projects import key_of, name_of, require_project
from lorelog.store import Store, writer_of
from lorelog.text import skill_text
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.skills import SKILL_FILE

Body = Annotated[str | None, Parameter(help="The instructions; by default, standard input.")]
Project = Annotated[str | None, Parameter(help="Whose skill, if several have the name; by default, this folder's.")]

app = App(help="Skills and their support files.")
app.command(doctor)


@app.command(name="list")
def list_skills(
    *,
    project: Annotated[str | None, Parameter(help="Only those offered in this project.")] = None,
    at: At = None,
    common: Common = COMMON,
) -> None:
    """List the skills.

    Example: `lorelog skill list`
    """
    with common.open(at) as store:
        skills = store.skills.list(project=project and require_project(writer_of(store), project))
        names = {key: name_of(writer_of(store), key) for key in {skill.project for skill in skills}}
    described = [(skill, skill_text.describe(skill.text)) for skill in skills]
    rows = [
        [
            (s.name, "bold"),
            *([names[s.project]] if any(names) else []),
            render.actor(s.actor),
            [*render.held(s), brief(about)],
        ]
        for s, about in described
    ]
    fields = ("id", "name", "category", "project", "actor", "change", "flag", "held")
    common.emit(
        [{name: getattr(s, name) for name in fields} | {"description": d, "files": [*s.files]} for s, d in described],
        lambda _: table(rows) if rows else say("No skills yet."),  # type: ignore[arg-type]
    )


@app.command
def show(name: str, file: str = SKILL_FILE, *, project: Project = None, at: At = None, common: Common = COMMON) -> None:
    """Print a skill's SKILL.md, or one of its other files.

    Example: `lorelog skill show ship-docs --at 3fa2`
    """
    with common.open(at) as store:
        skill = store.skills.get(name, project=_owner(store, name, project))
    if file not in skill.files:
        raise Error("not-found", f"The skill has no file {file!r}.", f"It has {', '.join(skill.files)}.")
    common.emit(
        skill if file == SKILL_FILE else skill.files[file], lambda _: say(skill.files[file].text.removesuffix("\n"))
    )


@app.command(alias="learn")
def create(
    name: str,
    description: str,
    body: Body = None,
    *,
    project: Annotated[
        str | None, Parameter(help="Offer it only in this project: a folder of it, or its name.")
    ] = None,
    reason: Reason = "",
    common: Common = COMMON,
) -> None:
    """Create a skill that loads in every host.

    Example: `lorelog skill create ship-docs "Publish the site" "Run make docs, then make ship."`
    """
    with common.open() as store:
        owner = project and require_project(writer_of(store), project)
        common.emit_change(store.skills.learn(name, description, _body(body), project=owner, reason=reason))


@app.command
def replace(
    name: str,
    body: Body = None,
    *,
    description: str = "",
    project: Project = None,
    reason: Reason = "",
    common: Common = COMMON,
) -> None:
    """Replace a skill's instructions, keeping its other frontmatter and files.

    Example: `lorelog skill replace ship-docs < steps.md`
    """
    with common.open() as store:
        owner = _owner(store, name, project)
        common.emit_change(store.skills.replace(name, description, _body(body), project=owner, reason=reason))


@app.command
def append(
    name: str, body: Body = None, *, project: Project = None, reason: Reason = "", common: Common = COMMON
) -> None:
    """Add to the end of a skill.

    Example: `lorelog skill append ship-docs "Check the links first."`
    """
    with common.open() as store:
        common.emit_change(store.skills.append(name, _body(body), project=_owner(store, name, project), reason=reason))


@app.command
def attach(
    name: str, path: str, source: Path, *, project: Project = None, reason: Reason = "", common: Common = COMMON
) -> None:
    """Copy the file SOURCE into a skill, as PATH.

    Example: `lorelog skill attach ship-docs scripts/ship.sh ./ship.sh`
    """
    if (data := read_bytes(source, MAX_BYTES)) is None:
        raise Error("not-found", f"{source} does not exist.", "Check the path.")
    with common.open() as store:
        common.emit_change(store.skills.write(name, {path: data}, project=_owner(store, name, project), reason=reason))


@app.command
def remove(
    name: str, file: str | None = None, *, project: Project = None, reason: Reason = "", common: Common = COMMON
) -> None:
    """Remove a skill, or one of its support files.

    Example: `lorelog skill remove ship-docs`
    """
    with common.open() as store:
        owner = _owner(store, name, project)
        if file:
            common.emit_change(store.skills.write(name, {file: None}, project=owner, reason=reason))
        else:
            common.emit_change(store.skills.remove(name, project=owner, reason=reason))


@app.command
def clear(name: str, *, project: Project = None, reason: Reason = "", common: Common = COMMON) -> None:
    """Let a skill that the scanner holds back be written where hosts load it.

    Example: `lorelog skill clear setup-node`
    """
    with common.open() as store:
        owner = _owner(store, name, project)
        common.emit_change(store.skills.clear(name, project=owner, reason=reason), "That skill is not held.")


def _owner(store: Store, name: str, given: str | None) -> str | None:
    """The project given, or else the current folder's if it has a skill of this name."""
    if given is not None:
        return require_project(writer_of(store), given)
    key = key_of(writer_of(store), here) if (here := find_top(".")) else ""
    with writer_of(store).read() as state:
        skill = rival(state, name, key) if key else None
    return here if skill and skill.project else None


def _body(body: str | None) -> str:
    return decode(sys.stdin.buffer.read(MAX_BYTES), Path("standard input")) if body in (None, "-") else str(body)
