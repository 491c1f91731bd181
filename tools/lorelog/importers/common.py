"""What the importers of memory files and skill folders share."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lorelog.core.textfile import read_bytes
from lorelog.decide import capacity, imports
from lorelog.decide.context import Context
from lorelog.decide.erased import refuse_erased
from lorelog.files import memory, skill_folders
from lorelog.importers.report import Report
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.memory import TARGETS, Entry, Target
from lorelog_eventlog.events.skills import Skill
from lorelog_projections.history import Change
from lorelog_projections.memory_file import NAMES
from lorelog_projections.state import State


def read_memories(folder: Path, encoding: str) -> dict[Target, list[str]]:
    """The entries of MEMORY.md and USER.md, in whatever letter case they are named."""
    present = {path.name.casefold(): path for path in sorted(folder.glob("*.[mM][dD]"), reverse=True)}
    paths = {target: present.get(name.casefold(), folder / name) for target, name in NAMES.items()}
    return {
        target: memory.parse(read_bytes(path, memory.MAX_BYTES) or b"", path, encoding)
        for target, path in paths.items()
    }


def read_skills(top: Path, nested: bool, encoding: str, report: Report) -> list[Skill]:
    """The skills in a root; those that cannot be taken are listed in the report."""
    found: dict[str, Skill] = {}
    for folder in skill_folders.find_folders(top, nested):
        try:
            skill = skill_folders.read_skill(top, folder, encoding)
        except Error as problem:
            report.skipped.append(f"{folder}: {problem} {problem.hint}")
            continue
        if found.setdefault(skill.key, skill) is not skill:
            report.skipped.append(f"{folder}: another skill there has the same name.")
    return list(found.values())


def bring_in(
    writer: Writer, entries: Mapping[Target, list[str]], skills: Sequence[Skill], reason: str, report: Report
) -> None:
    """Record what is new as one change."""
    importer = writer.acting("import")

    def allowed(item: Item) -> bool:
        try:
            refuse_erased(importer.actor, importer.context().fingerprints, item)
        except Error as refusal:
            report.skipped.append(refusal.message)
            return False
        return True

    entries = {t: [text for text in texts if allowed(Entry(target=t, text=text))] for t, texts in entries.items()}
    skills = list(filter(allowed, skills))

    def decide(state: State, context: Context) -> list[NewEvent]:
        events = [
            event for target, texts in entries.items() for event in imports.entries(state, context, target, texts)
        ]
        return events + [event for skill in skills for event in imports.skill(state, context, skill)]

    tally(importer.commit(decide, reason, skills=[skill.name for skill in skills]), report)
    with writer.read() as state:
        gone = [(t, text) for t, texts in entries.items() for text in set(texts) - {e.text for e in state.entries(t)}]
        if count := len(gone) + sum(not state.keyed(Skill, skill.key) for skill in skills):
            report.notes.append(
                f"{count:,} of its entries and skills came in before and were undone, removed or changed here, so they "
                "stay out. To bring them back, find that change with `lorelog log` and undo it."
            )
        for target in TARGETS:
            usage = capacity.usage(state, writer.settings, target)
            if usage.used > usage.limit and entries.get(target):
                report.notes.append(
                    f"{NAMES[target]} is over its limit, at {usage}. Nothing was dropped, but nothing more fits "
                    f"until you trim it or raise {target}_char_limit under [memory] in config.toml."
                )


def tally(change: Change | None, report: Report) -> None:
    """Count what a change brought in, and say what the scanner holds back."""
    if change is None:
        return
    report.changes.append(change.id)
    for item in (step.after for step in change.steps if step.after):
        report.counts["entries" if item.NOUN == "memory" else f"{item.NOUN}s"] += 1
        if item.held:
            name = item.name if isinstance(item, Skill) else item.id[:8]
            report.notes.append(
                f"Held by the scanner ({item.flag}) and kept out of prompts: {item.NOUN} {name}. "
                f"Read it with `lorelog show {item.id[:8]}`; `lorelog {item.NOUN} clear {name}` lets it in."
            )
