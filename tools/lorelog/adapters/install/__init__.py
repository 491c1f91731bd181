"""Attaching a store to a harness, and detaching it."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path

import attrs

from lorelog.adapters.install import records
from lorelog.adapters.install.health import Attachment, attached, needs_model
from lorelog.adapters.install.plan import Plan, plan_install, plan_uninstall
from lorelog.adapters.shared.rewrites import Rewrite
from lorelog.core.extras import how_to_install
from lorelog.core.harnesses import part
from lorelog.core.settings import CONFIG_FILE
from lorelog.files.attachment import take_over
from lorelog.importers.report import Report
from lorelog.store import Store, writer_of
from lorelog_eventlog.error import Error

__all__ = [
    "Attachment",
    "Outcome",
    "Plan",
    "attached",
    "install",
    "lending_command",
    "needs_model",
    "plan_install",
    "plan_uninstall",
    "uninstall",
]


@attrs.frozen
class Outcome:
    backups: list[Path]
    adopted: Report = attrs.Factory(Report)
    failure: Error | None = None  # of the handshake, after which all is as it was
    notes: list[str] = attrs.Factory(list)


def install(store: Store, plan: Plan) -> Outcome:
    """Carry out `plan_install`'s plan. The store takes nothing in until the handshake has passed."""
    harness, setup = plan.harness, plan.harness.setup(plan.place)
    ours, theirs = _checked(store, plan)
    with ExitStack() as rollback:
        backups = _apply(theirs, rollback, setup.own_folders)
        try:
            harness.check(plan.place)
            harness.handshake(plan.place)
        except Error as failure:
            return Outcome([], failure=Error(failure.code, f"{failure.message} Nothing was changed.", failure.hint))
        adopted = harness.adopt(store, plan.place)
        _apply(ours, rollback, [store.home])
        records.save(store.home, plan.records)
        rollback.pop_all()
    take_over(writer_of(store).events, store.settings, [*setup.memory_folders, *(r.path for r in setup.skill_roots)])
    notes = [f"{problem.message} {problem.hint}" for problem in store.refresh().values()] + list(plan.notes)
    if needs_model(store, name := plan.records[-1].harness):
        notes.append(
            f"A review model is still needed, as {plan.harness.title} does not lend its own. To review on your login, "
            f"run `{lending_command(name)}`. Or set model, and if need be base_url and api_key_env, under [review] in "
            f"{store.home / CONFIG_FILE}. Until then, turns wait in a queue and all else works."
        )
        if not find_spec("openai"):
            notes.append(f"A model set there needs the openai extra. {how_to_install('openai')}")
    return Outcome(backups, adopted, None, notes)


def lending_command(harness: str) -> str:
    """What lets a harness review its own turns on the user's login."""
    return f"lorelog install {harness} --review-with {part(harness, 'reviewer').PROGRAM}"


def uninstall(store: Store, plan: Plan) -> Outcome:
    """Carry out `plan_uninstall`'s plan. The harness keeps its memory and skill files, brought up to date."""
    if not plan.rewrites and plan.records == records.load(store.home):
        return Outcome([])
    try:
        problems = list(store.refresh().values())
    except Error as problem:  # a broken store is a reason to uninstall, so it must not prevent that
        problems = [problem]
    own_folders = plan.harness.setup(plan.place).own_folders
    ours, theirs = _checked(store, plan)
    with ExitStack() as rollback:
        backups = _apply([*theirs, *ours], rollback, [store.home, *own_folders])
        records.save(store.home, plan.records)
        rollback.pop_all()
    for folder in own_folders:
        _remove_if_empty(folder)
    return Outcome(backups, notes=[*(plan.notes or (f"{p.message} {p.hint}" for p in problems))])


def _checked(store: Store, plan: Plan) -> tuple[list[Rewrite], list[Rewrite]]:
    """The rewrites of the store's files, and those of the harness's."""
    for rewrite in plan.rewrites:
        rewrite.check()
    ours = [rewrite for rewrite in plan.rewrites if rewrite.path.parent == store.home]
    return ours, [rewrite for rewrite in plan.rewrites if rewrite not in ours]


def _apply(rewrites: list[Rewrite], rollback: ExitStack, own_folders: Sequence[Path]) -> list[Path]:
    """Returns the backups. `rollback` takes everything back, unless a file has since changed: then they stay."""
    backups = []
    for rewrite in rewrites:
        for folder in reversed(rewrite.path.parents):
            if not folder.exists():
                rollback.callback(_remove_if_empty, folder)
        backup = None if rewrite.before is None or rewrite.path.parent in own_folders else rewrite.back_up()
        backups += [backup] if backup else []
        rollback.callback(_take_back, rewrite, backup)
        rewrite.apply()
    return backups


def _take_back(rewrite: Rewrite, backup: Path | None) -> None:
    try:
        rewrite.check()  # which passes if it was never applied
    except Error:
        rewrite.reversed().apply()
    if backup:
        backup.unlink()


def _remove_if_empty(folder: Path) -> None:
    """Python leaves its cache beside a plugin that it has loaded."""
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)
    with suppress(OSError):
        folder.rmdir()
