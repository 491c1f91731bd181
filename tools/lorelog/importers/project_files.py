"""The .lorelog folder of a checkout. Anyone may have committed to it, so no link in it is followed."""

import os
from pathlib import Path

from lorelog.core.repository import find_top
from lorelog.core.textfile import read_text
from lorelog.decide import shared_text
from lorelog.decide.context import Context
from lorelog.decide.shared_text import FOLDERS, Shared
from lorelog.decide.sharing import Exchange
from lorelog.importers.report import Report
from lorelog.projects import key_of
from lorelog.text.checks import brief, well_formed
from lorelog.writer import Writer
from lorelog_eventlog.database import disk_error
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.reasons import because
from lorelog_projections import projects
from lorelog_projections.state import State

FOLDER = ".lorelog"
MAX_FILES = 10_000
MAX_BYTES = 64_000


def export_project(writer: Writer, folder: Path) -> Report:
    writer.context().require_person("export a project")
    writer, report = _within(writer, folder), Report()
    top = Path(writer.checkout, FOLDER)
    with writer.exclusive():
        files = _read(writer, report)
        with writer.read() as state:
            exchange = _exchange(state, writer.context(), files)
            writes = exchange.export(afresh=not top.exists())
        for name, text in writes.items():
            _write(top / name, text)
            report.counts[name.partition("/")[0] if text else "removals"] += 1
        writer.commit_routine(lambda *_: exchange.events)
    report.skipped += exchange.skipped
    if writes:
        report.notes.append(f"Read the files in {top}, then commit them.")
    return report


def import_project(writer: Writer, folder: Path) -> Report:
    writer, report = _within(writer, folder), Report()
    if writer.ignores():
        raise Error("ignored", f"The project in {writer.checkout} is ignored.", "Run `lorelog project watch` first.")
    if not os.path.lexists(top := Path(writer.checkout, FOLDER)):
        report.notes.append(f"There is no {top}. `lorelog export project` writes it.")
    files = _read(writer, report)

    def decide(state: State, context: Context) -> list[NewEvent]:
        exchange = _exchange(state, context, files)
        exchange.propose()
        report.skipped += exchange.skipped
        return exchange.events

    importer = writer.acting("import", project=writer.project, checkout=writer.checkout)
    if (change := importer.commit(decide, because("import-project"))) and change.proposals:
        report.changes.append(change.id)
        report.counts["proposals"] = len(change.proposals)
        report.notes.append("Nothing applies until you approve it: lorelog pending --group imported")
    return report


def _within(writer: Writer, folder: Path) -> Writer:
    if not (folder.is_dir() and (checkout := find_top(folder))):
        raise Error("not-found", f"{brief(str(folder), 200)} is not a folder in a git project.", "Give a checkout.")
    key = key_of(writer, checkout, write=True)
    return writer.acting(writer.actor, writer.session_id, key, checkout=well_formed(checkout))


def _exchange(state: State, context: Context, files: dict[str, Shared | None]) -> Exchange:
    folders = {context.checkout, *(seen.folder for seen in projects.checkouts(state.db, context.project))}
    paths = {os.path.expanduser("~"): "~"} | dict.fromkeys(folders, ".")
    return Exchange(state, context, files, {path: short for path, short in paths.items() if len(path) > 1})


def _read(writer: Writer, report: Report) -> dict[str, Shared | None]:
    top, files = Path(writer.checkout, FOLDER), dict[str, Shared | None]()
    for path in (top, *(top / folder for folder in FOLDERS)):
        if path.is_symlink() or (path.exists() and not path.is_dir()):
            raise Error("unreadable", f"{path} is a link or a file.", "Make it a plain folder.")
    try:
        found = sorted(path for folder in FOLDERS if (top / folder).exists() for path in (top / folder).iterdir())
    except OSError as failure:
        raise disk_error(top, failure) from failure
    if len(found) > MAX_FILES:
        raise Error("too-large", f"{top} holds over {MAX_FILES:,} files.", "Remove some.")
    for path in (path for path in found if not path.name.startswith(".")):
        name = well_formed(f"{path.parent.name}/{path.name}")
        files[name] = None
        try:
            if path.is_symlink() or path.suffix.lower() != ".md":
                raise Error("bad-format", "It is not a plain file that ends in .md.")
            text = read_text(path, MAX_BYTES)
            files[name] = shared_text.parse(FOLDERS[path.parent.name], text, writer.project, writer.clock())
        except Error as problem:
            report.skipped.append(f"{name}: {problem.message} {problem.hint}".rstrip())
    return files


def _write(path: Path, text: str) -> None:
    try:
        if text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        else:
            path.unlink()
    except OSError as failure:
        raise disk_error(path, failure) from failure
