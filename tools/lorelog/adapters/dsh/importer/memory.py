"""What self-evolution keeps: entries, their origins, pending edits, and skills."""

import json
import re
from contextlib import suppress
from functools import partial
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import attrs

from lorelog.adapters.dsh.importer.sources import Job, record
from lorelog.adapters.hermes.writes import MemoryCall
from lorelog.decide import imports
from lorelog.decide.skills import check_shape
from lorelog.importers.common import bring_in, read_memories, read_skills, tally
from lorelog.text import skill_text
from lorelog.text.checks import brief, well_formed
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import Target
from lorelog_eventlog.events.skills import SKILL_FILE, File, Skill
from lorelog_eventlog.reasons import because
from lorelog_projections import history

_BACKUP = re.compile(r"SKILL\.md\.bak-\d{14}")


@attrs.frozen
class _Pending:
    id: str
    action: Literal["replace", "remove"]
    current: str
    content: str = ""
    target: str = "memory"
    reason: str = ""


@attrs.frozen
class _Learned:
    detail: str = ""  # for a skill, its path


@attrs.frozen
class _Learning:
    learned: tuple[_Learned, ...] = ()


def bring(job: Job, folder: Path) -> None:
    entries = read_memories(folder, job.encoding)
    origins = job.json(folder / "origins.json", dict)
    for target, texts in entries.items():
        for origin, run in groupby(texts, partial(_origin, origins, target)):  # in runs, to keep the file's order
            decide = partial(imports.entries, target=target, texts=list(run))
            tally(
                job.writer.commit(decide, because("imported-with-origin", source=job.home, origin=origin)), job.report
            )
    skills = _skills(job)
    bring_in(job.writer, entries, skills, job.reason, job.report)
    if broken := [skill.name for skill in skills if not _parses(skill)]:
        note = (
            f"These skills have broken frontmatter, which `lorelog skill doctor --fix` may repair: {', '.join(broken)}."
        )
        job.report.notes.append(note)
    for number, data in enumerate(job.json(folder / "pending.json", list), 1):
        with job.skipping(f"{folder / 'pending.json'}, item {number}"):
            _propose(job, record(data, _Pending))
    if (timeline := folder / "learnings.jsonl").exists():
        job.skip(timeline, "it holds only summaries of past reviews; what they learned is in the entries and skills.")
        for root in _other_skill_roots(job, timeline):
            job.skip(root, "the skills there stay in place; docs/dsh.md says how to record them.")


def _other_skill_roots(job: Job, timeline: Path) -> list[Path]:
    """The plugin writes skills into each project, and only its timeline says where."""
    paths = []
    for line in job.text(timeline, "utf-8").split("\n"):
        with suppress(ValueError, RecursionError, Error):
            paths += [Path(one.detail) for one in record(json.loads(line), _Learning).learned]
    roots = dict.fromkeys(path.parent.parent for path in paths if path.name == SKILL_FILE)
    return [root for root in roots if root != job.home.absolute() / "skills"]


def _parses(skill: Skill) -> bool:
    with suppress(Error):
        skill_text.parse(skill.text)
        return True
    return False


def _origin(origins: dict[str, Any], target: Target, text: str) -> str:
    known = origins.get(f"{target}\0{text}")
    origin = str(known.get("origin")).strip().lower() if isinstance(known, dict) else ""
    writers = {"auto": "the automatic review", "tool": "the memory tool"}
    return f"where {writers[origin]} wrote it" if origin in writers else "where its origin was unknown"


def _skills(job: Job) -> list[Skill]:
    """DSH loads both `name/SKILL.md` and `name.md`; the folder wins."""
    top, found = job.home / "skills", {}
    for skill in read_skills(top, False, job.encoding, job.report):
        files = {path: file for path, file in skill.files.items() if not _BACKUP.fullmatch(path)}
        if files != skill.files:
            job.skip(top / skill.name, "its SKILL.md.bak-* files are old versions; the present one was taken.")
        found[skill.key] = skill.with_fields(files=files)
    for path in sorted(top.glob("[!.]*.md")):
        skill = Skill(name=path.stem, files={SKILL_FILE: File(text=job.text(path))})
        with job.skipping(path):
            check_shape(skill)
            if not skill.text.startswith("---") or found.setdefault(skill.key, skill) is not skill:
                job.skip(path, "it has no frontmatter, or a folder holds a skill of that name.")
    return list(found.values())


def _propose(job: Job, pending: _Pending) -> None:
    cause = sha256(pending.id.encode(errors="replace")).hexdigest()[:16]
    target: Target = "user" if pending.target == "user" else "memory"
    current = well_formed(pending.current).replace("\r\n", "\n").strip()
    with job.writer.read() as state:
        if history.find(state.db, history.Filter(cause=cause), state.pos, limit=1):
            return
        pinned = next((entry for entry in state.entries(target) if entry.text == current), None)
    if not pinned:
        raise Error("stale", f"the entry that it would {pending.action} is no longer there.")
    call = MemoryCall(action=pending.action, target=target, old_text=pinned.id, content=pending.content)
    reason = because("dsh-pending", summary=brief(pending.reason, 300))
    tally(job.writer.acting("import", staged=True).commit(call.decide, reason, cause), job.report)
