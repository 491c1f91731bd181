"""`lorelog verify`, `rebuild`, `backup`, `restore`, `salvage` and `erase`, and moving events in and out."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import lorelog
from lorelog.care.backup import Copied
from lorelog.care.rebuild import Rebuilt
from lorelog.care.salvage import Salvaged
from lorelog.care.transfer import Transferred
from lorelog.care.verify import Verdict
from lorelog.cli import render
from lorelog.cli.common import COMMON, Common
from lorelog.cli.output import print_error, progress, say, warn
from lorelog.core.textfile import decode
from lorelog.erasure.job import Erased
from lorelog.erasure.plan import MAX_TEXT
from lorelog.files.attachment import take_over
from lorelog.store import writer_of
from lorelog_eventlog.error import Error
from lorelog_eventlog.progress import watched_by


@contextmanager
def _at_work(common: Common) -> Iterator[lorelog.Store]:
    with progress("Reading the store") as advance, watched_by(advance), common.open() as store:
        yield store


def verify(
    *,
    head: Annotated[str | None, Parameter(help="A head that an earlier check printed.")] = None,
    common: Common = COMMON,
) -> int:
    """Check the chains, the texts and every projection, and print the head hash.

    Example: `lorelog verify --head 3fa2b1c09d8e7f6a5b4c3d2e1f0a9b8c`
    """
    with _at_work(common) as store:
        verdict = store.verify(head)
    common.emit(verdict, _show_verdict)
    return 0 if verdict.ok else 1


def _show_verdict(verdict: Verdict) -> None:
    if verdict.recorded:
        say(f"Recorded {render.count(len(verdict.recorded), 'outside edits')} first:")
        render.print_summaries(verdict.recorded)
    for path in verdict.written:
        say(f"Brought {path} level with the log.")
    for problem in verdict.problems:
        say(("failed: ", "bold red"), problem.message)
    for hint in dict.fromkeys(problem.hint for problem in verdict.problems):
        say(("hint: ", "bold cyan"), hint)
    if verdict.ok:
        say(("ok: ", "bold green"), f"{render.count(verdict.events, 'events')}, and every projection agrees.")
        say("head ", (verdict.head, "yellow"))


def rebuild(
    *,
    attach: Annotated[bool, Parameter(help="In a copy of a store: take over the original's harness folders.")] = False,
    common: Common = COMMON,
) -> int:
    """Compute the tables, the files and the search index again from the logs.

    Example: `lorelog rebuild`
    """

    def show(rebuilt: Rebuilt) -> None:
        say(f"Rebuilt from {render.count(rebuilt.events, 'events')}.")
        for problem in rebuilt.problems:
            print_error(problem)

    with _at_work(common) as store:
        if attach:
            take_over(writer_of(store).events, store.settings)
        rebuilt = store.rebuild()
    common.emit(rebuilt, show)
    return 1 if rebuilt.problems else 0


def backup(path: Path, *, common: Common = COMMON) -> None:
    """Copy the store to a new folder. Safe while others write to it.

    Example: `lorelog backup ~/backups/lorelog-monday`
    """
    with _at_work(common) as store:
        copied = store.backup(path)
    common.emit(copied, lambda _: say(f"Backed up {render.count(copied.events, 'events')} to {copied.path}."))


def restore(
    path: Path,
    *,
    replace: Annotated[bool, Parameter(help="Even if the store is sound.")] = False,
    common: Common = COMMON,
) -> None:
    """Make the store what a backup holds. What was there is set aside, not deleted.

    Example: `lorelog restore ~/backups/lorelog-monday`
    """

    def show(copied: Copied) -> None:
        say(f"Restored {render.count(copied.events, 'events')} to {copied.path}.")
        if copied.set_aside:
            say(f"What was there is now in {copied.set_aside}. Delete that when you no longer need it.")

    with _at_work(common) as store:
        copied = store.restore(path, replace=replace)
    common.emit(copied, show)


def salvage(folder: Path, *, common: Common = COMMON) -> None:
    """Make a new store from what can still be read of a damaged one, which is left as it is.

    Example: `lorelog salvage ~/lorelog-salvaged`
    """

    def show(result: Salvaged) -> None:
        say(f"Kept {render.count(result.kept, 'events')}; at least {result.lost:,} could not be read.")
        for problem in result.problems:
            print_error(problem)
        say(f"Look it over with `lorelog log --store {result.path}`, then `lorelog restore {result.path}`.")

    with _at_work(common) as store:
        salvaged = store.salvage(folder)
    common.emit(salvaged, show)


def erase(
    *misplaced: Annotated[str, Parameter(show=False)],
    entry: Annotated[str, Parameter(help="Erase every text that this entry, or other item, has had.")] = "",
    change: Annotated[str, Parameter(help="Erase what this change wrote, and its reason.")] = "",
    inside_words: Annotated[bool, Parameter(help="Erase the text inside longer words too.")] = False,
    yes: Annotated[bool, Parameter(help="Do it. Without this, only show where the text is.")] = False,
    dry_run: Annotated[bool, Parameter(help="Only show where the text is, even with --yes.")] = False,
    common: Common = COMMON,
) -> None:
    """Remove the text on standard input from the whole store, for good and in any letter case.

    Example: `lorelog erase --yes < leaked.txt`
    """
    if misplaced:
        hint = "Run `lorelog erase --yes` and paste it. Your shell's history may now hold it too."
        raise Error("bad-argument", "The text to erase is read from standard input, never from an argument.", hint)
    text = "" if entry or change else _read_text()
    with _at_work(common) as store:
        erased = store.erase(text, entry=entry, change=change, inside_words=inside_words, dry_run=dry_run or not yes)
    common.emit(erased, _show_erased)


def _read_text() -> str:
    """Never from an argument, which the shell's history and the process list would keep."""
    if sys.stdin.isatty():
        warn("Paste the text to erase, then press Enter and Ctrl-D.")
    data = sys.stdin.buffer.read(4 * MAX_TEXT + 1)
    if len(data) > 4 * MAX_TEXT:
        raise Error("too-large", f"The text to erase is over the limit of {MAX_TEXT:,} characters.", "Split it.")
    return decode(data, Path("standard input"))


def _show_erased(erased: Erased) -> None:
    amounts = {"events": erased.events, "messages": erased.messages, "files": len(erased.files)}
    where = ", ".join(render.count(number, noun) for noun, number in amounts.items() if number)
    if not where:
        say("The store does not hold that text.")
    else:
        say(f"Would erase it from {where}." if erased.dry_run else f"Erased it from {where}.")
    if erased.changes:
        more = f" and {len(erased.changes) - 10:,} more" if len(erased.changes) > 10 else ""
        say(f"  changes {' '.join(change[:8] for change in erased.changes[:10])}{more}")
    for path in erased.files:
        say(f"  {path}")
    for place, matches in groupby(erased.matches, lambda match: match.place):
        say((f"In {place}:", "bold"))
        for match in matches:
            say(f"  {match.line}")
    for path in erased.elsewhere:
        say(("left alone: ", "bold yellow"), f"{path} holds it too, but is not the store's to change.")
    if where and erased.dry_run:
        say("Nothing was changed. Add --yes to erase it; that cannot be undone.")
    elif where:
        say("Out of reach:", *(f"\n  {place}" for place in erased.out_of_reach))
        say(("If it was a key or a password, replace it now.", "bold"))


def export_log(path: Path, *, common: Common = COMMON) -> None:
    """Write both logs to one file of JSON Lines.

    Example: `lorelog export events log.jsonl`
    """
    with _at_work(common) as store:
        moved = store.export_events(path)
    common.emit(moved, lambda _: say(f"Exported {_amounts(moved)} to {path}."))


def import_log(path: Path, *, common: Common = COMMON) -> None:
    """Read an export. An empty store becomes identical to the one exported; any other merges it.

    Example: `lorelog import events log.jsonl`
    """

    def show(moved: Transferred) -> None:
        say(f"Read {_amounts(moved)}.")
        if moved.merge:
            from lorelog.cli.sync import print_outcome

            print_outcome(moved.merge)

    with _at_work(common) as store:
        moved = store.import_events(path)
    common.emit(moved, show)


def _amounts(moved: Transferred) -> str:
    return f"{render.count(moved.events, 'events')} of learning and {moved.messages:,} of transcripts"
