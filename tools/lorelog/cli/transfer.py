"""`lorelog import` and `lorelog export`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import lorelog
from lorelog.adapters.claude_code import history as claude_code
from lorelog.adapters.codex import history as codex
from lorelog.adapters.dsh import history as dsh
from lorelog.adapters.dsh.importer import import_plugins
from lorelog.adapters.hermes import history as hermes
from lorelog.cli import render
from lorelog.cli.care import export_log, import_log
from lorelog.cli.common import COMMON, At, Common
from lorelog.cli.output import progress, say
from lorelog.importers.report import Report
from lorelog.store import writer_of

Encoding = Annotated[str, Parameter(help="Of the memory and skill files, such as cp1252 or gbk.")]

import_app = App(help="Bring in what another program has learned and said. Safe to repeat; the source is only read.")
export_app = App(help="Write out Hermes's files, or the whole log.")
import_app.command(import_log, name="events")
export_app.command(export_log, name="events")


@import_app.command(name="hermes")
def import_hermes(home: Path, *, encoding: Encoding = "utf-8", common: Common = COMMON) -> None:
    """Import a Hermes home: memories, skills, staged writes and conversations.

    Example: `lorelog import hermes ~/.hermes`
    """
    with common.open() as store:
        report = store.import_hermes(home, encoding)
        report.include(_conversations(store, hermes.import_history, home))
    common.emit(report, print_report)


@import_app.command(name="dsh")
def import_dsh(home: Path, *, encoding: Encoding = "utf-8", common: Common = COMMON) -> None:
    """Import a DSH home: what its self-evolution and error-improvement plugins learned, and its conversations.

    One session's log may be given in place of the home.

    Example: `lorelog import dsh ~/.dsh`
    """
    with common.open() as store:
        report = Report() if home.is_file() else import_plugins(writer_of(store), home, encoding)
        report.include(_conversations(store, dsh.import_history, home))
    common.emit(report, print_report)


@import_app.command(name="claude-code")
def import_claude_code(path: Path, *, common: Common = COMMON) -> None:
    """Import Claude Code's conversations from its home, a folder or one file.

    Example: `lorelog import claude-code ~/.claude`
    """
    with common.open() as store:
        common.emit(_conversations(store, claude_code.import_history, path), print_report)


@import_app.command(name="codex")
def import_codex(path: Path, *, common: Common = COMMON) -> None:
    """Import Codex's conversations from its home, a folder or one file.

    Example: `lorelog import codex ~/.codex`
    """
    with common.open() as store:
        common.emit(_conversations(store, codex.import_history, path), print_report)


def _conversations(store: lorelog.Store, importer: Callable[..., Report], path: Path) -> Report:
    with progress("Importing conversations") as advance:
        return importer(writer_of(store), path.expanduser(), advance)


@export_app.command(name="hermes")
def export_hermes(folder: Path, *, at: At = None, common: Common = COMMON) -> None:
    """Write memories/ and skills/ as Hermes keeps them. Refuses to destroy anything that the log has not seen.

    Example: `lorelog export hermes ~/.hermes --at yesterday`
    """
    with common.open(at) as store:
        common.emit(store.export_hermes(folder), lambda report: print_report(report, "Exported"))


def print_report(report: Report, verb: str = "Imported") -> None:
    counts = ", ".join(render.count(number, noun) for noun, number in report.counts.items() if number)
    changes = f" To take it back: lorelog undo {' '.join(c[:8] for c in report.changes)}" if report.changes else ""
    say(f"{verb} {counts or 'nothing new'}.", (changes, "dim"))
    for line in report.skipped:
        say(("skipped: ", "bold yellow"), line)
    for line in report.notes:
        say(("note: ", "bold cyan"), line)
