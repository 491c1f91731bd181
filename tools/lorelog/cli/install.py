"""`lorelog install` and `lorelog uninstall`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import attrs
from cyclopts import Parameter

from lorelog.adapters import install as installer
from lorelog.adapters.install import Outcome, Plan
from lorelog.cli.common import COMMON, Common
from lorelog.cli.output import print_error, print_json, say
from lorelog.cli.transfer import print_report
from lorelog.core.harnesses import HarnessName, has, part
from lorelog.core.plain import plain
from lorelog.store import Store
from lorelog_eventlog.error import Error

Home = Annotated[Path | None, Parameter(help="The harness's folder; by default from its usual variable.")]
Profile = Annotated[str, Parameter(help="A profile of Hermes, or of DSH, such as web or desktop.", show_default=False)]
DryRun = Annotated[bool, Parameter(alias="-n", help="Show what would change, and change nothing.")]
Yes = Annotated[bool, Parameter(alias="-y", help="Do not ask first. Only a terminal is ever asked.")]
ReviewWith = Annotated[
    str,
    Parameter(
        help="The client's program, by name or path. It then reviews its turns on your login, which spends your quota.",
        show_default=False,
    ),
]

_MOST_LINES = 120  # of one file's diff


def install(
    harness: HarnessName,
    *,
    home: Home = None,
    profile: Profile = "",
    review_with: ReviewWith = "",
    dry_run: DryRun = False,
    yes: Yes = False,
    common: Common = COMMON,
) -> int:
    """Attach the store to a harness, and take in what it has learned. Exits 1 if the handshake fails.

    Examples: `lorelog install claude-code --dry-run`, `lorelog install dsh --profile web`
    """

    def act(store: Store, plan: Plan) -> Outcome:
        if not review_with and _may_ask(yes, common) and (program := _ask_for_reviewer(store, harness, plan)):
            plan = installer.plan_install(store, harness, home, profile, program)
        return installer.install(store, plan)

    with common.open() as store:
        plan = installer.plan_install(store, harness, home, profile, review_with)
        outcome = _proceed(act, store, plan, dry_run, yes, common)
    if outcome and not common.json:
        print_report(attrs.evolve(outcome.adopted, changes=[]), "Adopted")  # undoing would empty its files
        _print_outcome(outcome)
        if outcome.failure:
            print_error(outcome.failure)
        else:
            say((f"{plan.harness.title} is attached", "bold green"), f" to {store.home}; the handshake passed.")
    return int(bool(outcome and outcome.failure))


def uninstall(
    harness: HarnessName,
    *,
    home: Home = None,
    profile: Profile = "",
    dry_run: DryRun = False,
    yes: Yes = False,
    common: Common = COMMON,
) -> None:
    """Detach the store from a harness, which keeps its memory and skill files.

    Example: `lorelog uninstall codex`
    """
    with common.open() as store:
        plan = installer.plan_uninstall(store, harness, home, profile)
        outcome = _proceed(installer.uninstall, store, plan, dry_run, yes, common)
    if outcome and not common.json:
        _print_outcome(outcome)
        say(f"{plan.harness.title} is not attached. The store, and all memory and skill files, are still there.")


def _proceed(
    act: Callable[[Store, Plan], Outcome], store: Store, plan: Plan, dry_run: bool, yes: bool, common: Common
) -> Outcome | None:
    files: list[dict[str, Any]] = [{"path": r.path, "action": r.verb, "diff": r.diff()} for r in plan.rewrites]
    if not common.json:
        _print_files(files)
        for folder in plan.folders:
            say((f"share {folder}", "bold"), ": what is there is adopted, and what the store has is written there")
    if files and not dry_run and _may_ask(yes, common):
        _confirm()
    outcome = None if dry_run else act(store, plan)
    if common.json:
        result = {"ok": not (outcome and outcome.failure), "home": plan.place.home, "dry_run": dry_run, "files": files}
        print_json(result | {"folders": plan.folders} | (plain(outcome) or {}))
    elif dry_run:
        say("This was a dry run; nothing was changed.")
    return outcome


def _may_ask(yes: bool, common: Common) -> bool:
    return not (yes or common.json) and bool(sys.stdin) and sys.stdin.isatty()


def _agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _confirm() -> None:
    if not _agrees("Go ahead?"):
        raise Error("declined", "Nothing was changed.")


def _ask_for_reviewer(store: Store, harness: str, plan: Plan) -> str:
    if not (has(harness, "reviewer") and installer.needs_model(store, harness)):
        return ""
    program, calls = part(harness, "reviewer").PROGRAM, store.settings.review.daily_calls
    say(f"lorelog can run `{program}` to review each turn. That spends your quota: at most {calls} calls a day.")
    return program if _agrees(f"Review on your {plan.harness.title} login?") else ""


def _print_files(files: list[dict[str, Any]]) -> None:
    for file in files:
        say((f"{file['action']} {file['path']}", "bold"))
        for line in file["diff"][:_MOST_LINES]:
            say((f"  {line}", "green" if line.startswith("+") else "red"))
        if (more := len(file["diff"]) - _MOST_LINES) > 0:
            say((f"  … and {more} more lines, which --json shows", "dim"))
    if not files:
        say("No file needs to change.")


def _print_outcome(outcome: Outcome) -> None:
    for backup in outcome.backups:
        say(("backup: ", "dim"), str(backup))
    for note in outcome.notes:
        say(("note: ", "bold cyan"), note)
