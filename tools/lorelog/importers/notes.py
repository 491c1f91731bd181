"""Markdown files as notes."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from lorelog.core.repository import find_top
from lorelog.core.textfile import read_text
from lorelog.decide import note_imports
from lorelog.decide.context import Context
from lorelog.decide.erased import refuse_erased
from lorelog.decide.notes import MAX_NOTE
from lorelog.importers.common import tally
from lorelog.importers.report import Report
from lorelog.projects import key_of, keys_of, name_of
from lorelog.text.checks import well_formed
from lorelog.text.points import points
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.reasons import because
from lorelog_projections.state import State

MAX_BYTES = 1_000_000  # of one file
MAX_POINTS = 20_000  # of one import


class Source(NamedTuple):
    path: Path
    project: str  # a key
    within: str = ""  # the subfolder of the project that it speaks of


def import_files(writer: Writer, top: Path, sources: Sequence[Source], encoding: str, report: Report) -> None:
    """As one change. `top` is the file or folder that was named: the notes of files that have left it go too."""
    importer = writer.acting("import")
    found: dict[str, list[Note]] = defaultdict(list)
    read: set[tuple[str, str]] = set()
    for source in sources:
        try:
            name = _name(writer, source)
            found[source.project] += _read(importer, source, name, encoding, report)
            read.add((source.project, name))
        except Error as problem:
            if source.path == top:
                raise
            report.skipped.append(f"{problem.message} {problem.hint}")
        if sum(map(len, found.values())) > MAX_POINTS:
            raise Error("too-large", f"{top} holds over {MAX_POINTS:,} points.", "Import a smaller part of it.")
    left_out, checkout = 0, find_top(top)
    own = key_of(writer, checkout)

    @cache
    def was_read(project: str, name: str) -> bool:
        return (project, name) in read or _has_left(top, name, checkout if project == own else "")

    def decide(state: State, context: Context) -> list[NewEvent]:
        nonlocal left_out
        events = []
        for project, notes in found.items():
            outcome = note_imports.follow(state, context, project, notes, partial(was_read, project))
            events += outcome.events
            left_out += outcome.left_out
        return events

    change = importer.commit(decide, because("imported", source=top)) if found else None
    tally(change, report)
    if dropped := sum(not step.after for step in change.steps) if change else 0:
        report.notes.append(f"Notes removed, since the source no longer has them: {dropped:,}.")
    if left_out:
        report.notes.append(f"Points left out, since you removed them here: {left_out:,}. `lorelog undo` restores one.")
    places = [f"the project {name_of(writer, key)}" if key else "every project" for key in found if found[key]]
    if report.counts["notes"]:
        report.notes.append(f"The notes hold for {', '.join(places)}.")


def _read(importer: Writer, source: Source, name: str, encoding: str, report: Report) -> list[Note]:
    notes, fingerprints = [], importer.context().fingerprints
    for text in points(read_text(source.path, MAX_BYTES, encoding), source.within):
        note = Note(text=well_formed(text), project=source.project, source=name)
        try:
            if len(text) > MAX_NOTE:
                raise Error("too-large", f"A point of {len(text):,} characters is over the limit of {MAX_NOTE:,}.")
            refuse_erased(importer.actor, fingerprints, note)
            notes.append(note)
        except Error as refusal:
            report.skipped.append(f"{source.path}: {refusal.message}")
    return notes


def _name(writer: Writer, source: Source) -> str:
    """The same in every checkout of its project, and on every machine."""
    path = source.path
    if (top := find_top(path.parent)) and source.project in (keys_of(writer, top) or ()):
        return well_formed(path.relative_to(top).as_posix())
    home = Path.home().resolve()
    return well_formed(f"~/{path.relative_to(home).as_posix()}" if path.is_relative_to(home) else path.as_posix())


def _has_left(top: Path, name: str, checkout: str) -> bool:
    """`checkout` is the one that a relative name starts from, if that is known."""
    path = Path(checkout, os.path.expanduser(name))
    return path.is_relative_to(top) and not os.path.lexists(path)
