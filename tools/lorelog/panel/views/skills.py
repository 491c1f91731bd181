"""Skills, with their history and the doctor's findings."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

import attrs

from lorelog.agent.doctor import HOSTS, Finding, lint
from lorelog.agent.doctor.discovery import discover
from lorelog.agent.doctor.hosts import host_named
from lorelog.files.skill_copies import OWN_ROOT
from lorelog.files.skill_folders import top_folder
from lorelog.files.survey import Scope
from lorelog.panel.items import Done, saved, skills_of, unchanged
from lorelog.panel.views.changes import versions
from lorelog.panel.visit import Context, Visit
from lorelog.store import Store, writer_of
from lorelog.text import skill_text
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.skills import SKILL_FILE, Skill

SKILLS = 30
FILES = 20


@attrs.frozen
class Summary:
    description: str
    findings: dict[Finding, list[str]]  # each with the hosts that it concerns

    @property
    def severity(self) -> str:
        return min((finding.severity for finding in self.findings), default="ok")


def skills(visit: Visit) -> Context:
    problems = writer_of(visit.store).refresh(Scope(skills=None))
    every, text = visit.projects.narrowed(visit.snapshot.skills.list()), visit.text("q").strip().casefold()
    page = visit.page([skill for skill in every if text in skill.key or text in skill.text.casefold()], SKILLS)
    summaries = {skill.id: _summary(visit.store, skill) for skill in page.rows}
    return {
        "page": page,
        "total": len(every),
        "summaries": summaries,
        "problems": problems,
        "most": SKILLS,
        "misplaced": list(islice(_misplaced(visit.store), SKILLS)),
        "folder": str(visit.store.home / "skills"),
    }


def _misplaced(store: Store) -> Iterator[str]:
    """Files that are meant as skills, in the folders that are looked through for new ones, but are not found there."""
    for root in (OWN_ROOT, *(root for root in store.settings.skills.roots if root.adopt)):
        if (top := top_folder(root, store.home, "")) and top.is_dir():
            with suppress(Error):  # too many folders
                files = (file for file in discover(top) if file.path.name != SKILL_FILE and not file.within_skill)
                yield from (str(file.path) for file in files)


def skill(visit: Visit) -> Context:
    at = visit.text("at")
    found = skills_of(visit.store.at(at) if at else visit.store, visit.text("project")).get(visit.text("name"))
    files = sorted(found.files.items(), key=lambda file: file[0] != SKILL_FILE)
    return {
        "skill": found,
        "summary": _summary(visit.store, found),
        "problem": None if at else writer_of(visit.store).refresh(Scope(skills=[found.name])).get(found.key),
        "files": visit.page(files, FILES, "files"),
        "versions": versions(visit, found.id),
        "then": visit.store.change(found.change) if at else None,
    }


def _summary(store: Store, skill: Skill) -> Summary:
    """By the rules of the hosts that are attached, or of them all if none is."""
    hosts = tuple(dict.fromkeys(root.host for root in store.settings.skills.roots if root.host)) or HOSTS
    return _examine(skill.name, skill.files[SKILL_FILE].data, hosts)


@lru_cache(maxsize=4 * SKILLS)
def _examine(name: str, data: bytes, hosts: tuple[str, ...]) -> Summary:
    findings = defaultdict(list)
    for host in hosts:
        for finding in lint(data, f"{name}/{SKILL_FILE}", host):
            findings[finding].append(host_named(host).title)
    return Summary(skill_text.describe(data.decode(errors="replace")), findings)


@attrs.frozen
class SkillForm:
    id: str
    seen: str
    text: str


def save_skill(store: Store, form: SkillForm) -> Done:
    with unchanged(store, Skill, form.id, form.seen) as found:
        files = {SKILL_FILE: with_line_endings(form.text, found.text)}
        return saved(skills_of(store, found.project).write(found.name, files))


def with_line_endings(text: str, of: str) -> str:
    """A browser turns every line ending in a field into LF."""
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in of else text
