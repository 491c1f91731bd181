"""`lorelog verify`, `rebuild`, `backup`, `restore`, `salvage` and `erase`."""

from typing import Annotated

from cyclopts import Parameter

from lorelog.care.rebuild import Rebuilt
from lorelog.care.rebuild import rebuild as rebuild_store
from lorelog.care.verify import Verdict
from lorelog.care.verify import verify as verify_store
from lorelog.cli import render
from lorelog.cli.common import COMMON, Common
from lorelog.cli.output import print_error, say


def verify(
    *,
    head: Annotated[str | None, Parameter(help="A head that an earlier check printed.")] = None,
    common: Common = COMMON,
) -> int:
    """Check the chains, the texts and every projection, and print the head hash.

    Example: `lorelog verify --head 3fa2b1c09d8e7f6a5b4c3d2e1f0a9b8c`
    """
    with common.open() as store:
        verdict = verify_store(store, head)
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


def rebuild(*, common: Common = COMMON) -> int:
    """Compute the tables, the files and the search index again from the logs.

    Example: `lorelog rebuild`
    """

    def show(rebuilt: Rebuilt) -> None:
        say(f"Rebuilt from {render.count(rebuilt.events, 'events')}.")
        for problem in rebuilt.problems:
            print_error(problem)

    with common.open() as store:
        rebuilt = rebuild_store(store)
    common.emit(rebuilt, show)
    return 1 if rebuilt.problems else 0
