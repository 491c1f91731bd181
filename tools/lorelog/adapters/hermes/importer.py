"""Importing what Hermes has learned: memories, skills and staged writes. The source is only read."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

import attrs

from lorelog.adapters.hermes.writes import MemoryCall, SkillCall, with_content
from lorelog.core.boundary import structure
from lorelog.core.textfile import read_text
from lorelog.files.skill_folders import bundled
from lorelog.importers.common import bring_in, read_memories, read_skills, tally
from lorelog.importers.report import Report
from lorelog.text import skill_text
from lorelog.text.checks import brief
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.reasons import because
from lorelog_projections import history

MAX_STAGED_BYTES = 5_000_000
_SIGNS_OF_A_HOME = ("memories", "skills", "pending", "state.db", "config.yaml")


@attrs.frozen
class _Staged:
    payload: dict[str, Any]
    created_at: float = 0
    summary: str = ""
    origin: str = "foreground"


def import_home(writer: Writer, home: Path, encoding: str = "utf-8") -> Report:
    if not any((home / name).exists() for name in _SIGNS_OF_A_HOME):
        hint = "Give the folder that holds memories/ and skills/, usually ~/.hermes."
        raise Error("not-found", f"{home} is not a Hermes home.", hint)
    report = Report()
    entries = read_memories(home / "memories", encoding)
    found, shipped = read_skills(home / "skills", True, encoding, report), bundled(home / "skills")
    skills = [skill for skill in found if not (shipped and shipped & {skill.name, skill_text.own_name(skill.text)})]
    if len(skills) < len(found):
        report.notes.append(f"Skills that Hermes itself ships and updates were left to it: {len(found) - len(skills)}.")
    bring_in(writer, entries, skills, because("imported", source=home), report)
    for path, staged in _staged_writes(home, report):
        try:
            _propose(writer, path, staged, report)
        except Error as problem:
            report.skipped.append(f"{path}: {problem}")
    return report


def _staged_writes(home: Path, report: Report) -> list[tuple[Path, _Staged]]:
    found = []
    for path in sorted([*home.glob("pending/memory/*.json"), *home.glob("pending/skills/*.json")]):
        try:
            data = json.loads(read_text(path, MAX_STAGED_BYTES))
            found.append((path, structure(data, _Staged, code="bad-file", what="Not a staged write", extra=True)))
        except (Error, ValueError, RecursionError) as problem:
            report.skipped.append(f"{path}: {problem}")
    return sorted(found, key=lambda pair: pair[1].created_at)


def _propose(writer: Writer, path: Path, staged: _Staged, report: Report) -> None:
    """Hermes does not pin what it stages, so the proposal is pinned to the text as it is now."""
    cause = sha256(f"{path.name} {staged.created_at}".encode(errors="replace")).hexdigest()[:16]
    with writer.read() as state:
        if history.find(state.db, history.Filter(cause=cause), state.pos, limit=1):
            return
    call: MemoryCall | SkillCall
    if path.parent.name == "skills":
        call = SkillCall.parse(staged.payload, "bad-file", "Not a skill write")
    else:
        call = structure(
            with_content(staged.payload), MemoryCall, code="bad-file", what="Not a memory write", extra=True
        )
    reason = because("hermes-staged", origin=brief(staged.origin), summary=brief(staged.summary, 300))
    names = call.names if isinstance(call, SkillCall) else []
    tally(writer.acting("import", staged=True).commit(call.decide, reason, cause, names), report)
