"""`lorelog import` and `lorelog export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from lorelog.cli import render
from lorelog.cli.care import export_log, import_log
from lorelog.cli.common import COMMON, At, Common
from lorelog.cli.output import progress, say
from lorelog.core.harnesses import HARNESSES, has, part
from lorelog.importers.report import Report
from lorelog.store import writer_of

Encoding = Annotated[str, Parameter(help="Of the memory and skill files, such as cp1252 or gbk.")]

import_app = App(help="Bring in what another program has learned and said. Safe to repeat; the source is only read.")
export_app = App(help="Write out a project's shared files, Hermes's files, or the whole log.")
import_app.command(import_log, name="events")
export_app.command(export_log, name="events")


def _add_import(harness: str) -> None:
    history, learns = part(harness, "history"), has(harness, "importer")

    def everything(home: Path, *, encoding: Encoding = "utf-8", common: Common = COMMON) -> None:
        home = home.expanduser()
        with common.open() as store:
            writer = writer_of(store)
            report = part(harness, "importer").import_home(writer, home, encoding) if learns else Report()
            with progress("Importing conversations") as advance:
                report.include(history.import_history(writer, home, advance))
        common.emit(report, print_report)

    def conversations(path: Path, *, common: Common = COMMON) -> None:
        everything(path, common=common)

    command = everything if learns else conversations
    command.__doc__ = history.IMPORT_HELP
    import_app.command(command, name=harness)


for _harness in HARNESSES:
    _add_import(_harness)


@import_app.command(name="notes")
def import_notes(
    path: Path,
    *,
    project: Annotated[str | None, Parameter(help='A folder or a name; "" is all. By default, where it lies.')] = None,
    encoding: Annotated[str, Parameter(help="Of the files, such as cp1252 or utf-16.")] = "utf-8",
    common: Common = COMMON,
) -> None:
    """Import Markdown, a note for each point: a file, a folder, a repository's instructions or Claude Code's memory.

    Example: `lorelog import notes CLAUDE.md`
    """
    with common.open() as store:
        common.emit(store.import_notes(path, project=project, encoding=encoding), print_report)


@export_app.command(name="hermes")
def export_hermes(folder: Path, *, at: At = None, common: Common = COMMON) -> None:
    """Write memories/ and skills/ as Hermes keeps them. Refuses to destroy anything that the log has not seen.

    Example: `lorelog export hermes ~/.hermes --at yesterday`
    """
    with common.open(at) as store:
        common.emit(store.export_hermes(folder), lambda report: print_report(report, "Exported"))


@export_app.command(name="project")
def export_project(folder: Path = Path(), *, common: Common = COMMON) -> None:
    """Write a project's notes, lessons, recipes and your rules into its .lorelog folder, to commit.

    Example: `lorelog export project .`
    """
    with common.open() as store:
        common.emit(store.export_project(folder), lambda report: print_report(report, "Exported"))


@import_app.command(name="project")
def import_project(folder: Path = Path(), *, common: Common = COMMON) -> None:
    """Propose what your team has changed in a project's .lorelog folder. Nothing applies by itself.

    Example: `lorelog import project .`
    """
    with common.open() as store:
        common.emit(store.import_project(folder), print_report)


def print_report(report: Report, verb: str = "Imported") -> None:
    counts = ", ".join(render.count(number, noun) for noun, number in report.counts.items() if number)
    changes = f" To take it back: lorelog undo {' '.join(c[:8] for c in report.changes)}" if report.changes else ""
    say(f"{verb} {counts or 'nothing new'}.", (changes, "dim"))
    for line in report.skipped[: render.LISTED]:
        say(("skipped: ", "bold yellow"), line)
    if more := len(report.skipped[render.LISTED :]):
        say((f"and {more:,} more were skipped; --json lists them", "dim"))
    for line in report.notes:
        say(("note: ", "bold cyan"), line)
    if report.counts["messages"]:
        say("To find the errors that keep coming back in these conversations: lorelog learn")
