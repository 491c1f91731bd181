"""Attaching a store to a harness, and detaching it."""

from contextlib import ExitStack
from pathlib import Path

import attrs

from lorelog.adapters.install import records
from lorelog.adapters.install.plan import Plan, harness_named, place_of, plan_install, plan_uninstall
from lorelog.adapters.install.records import Record
from lorelog.adapters.shared.rewrites import planned
from lorelog.core.settings import CONFIG_FILE
from lorelog.files.attachment import take_over
from lorelog.importers.report import Report
from lorelog.store import Store, writer_of
from lorelog_eventlog.error import Error

__all__ = ["Attachment", "Outcome", "Plan", "attached", "install", "plan_install", "plan_uninstall", "uninstall"]


@attrs.frozen
class Outcome:
    backups: list[Path]
    adopted: Report = attrs.Factory(Report)
    failure: Error | None = None  # of the handshake
    notes: list[str] = attrs.Factory(list)


@attrs.frozen
class Attachment:
    """It is healthy if it has no problems."""

    harness: str
    title: str
    home: Path
    profile: str
    own_model: bool
    needs_model: bool
    problems: list[str]


def install(store: Store, plan: Plan) -> Outcome:
    """Carry out `plan_install`'s plan."""
    adopted = plan.harness.adopt(store, plan.place)
    backups, setup = _carry_out(store, plan), plan.harness.setup(plan.place)
    take_over(writer_of(store).events, store.settings, [*setup.memory_folders, *(r.path for r in setup.skill_roots)])
    notes = [f"{problem.message} {problem.hint}" for problem in store.refresh().values()] + list(plan.notes)
    if _needs_model(store, plan.harness.own_model):
        notes.append(
            f"A review model is still needed, as {plan.harness.title} does not lend its own. Set model, and if need be "
            f"base_url and api_key_env, under [review] in {store.home / CONFIG_FILE}, and run "
            '`pip install ".[openai]"` in a clone of lorelog. Until then, turns wait in a queue and all else works.'
        )
    try:
        plan.harness.check(plan.place)
        plan.harness.handshake(plan.place)
    except Error as failure:
        return Outcome(backups, adopted, failure, notes)
    return Outcome(backups, adopted, None, notes)


def uninstall(store: Store, plan: Plan) -> Outcome:
    """Carry out `plan_uninstall`'s plan. The harness keeps its memory and skill files, brought up to date."""
    if not plan.rewrites and plan.records == records.load(store.home):
        return Outcome([])
    try:
        problems = list(store.refresh().values())
    except Error as problem:  # a broken store is a reason to uninstall, so it must not prevent that
        problems = [problem]
    return Outcome(_carry_out(store, plan), notes=[*(plan.notes or (f"{p.message} {p.hint}" for p in problems))])


def attached(store: Store) -> list[Attachment]:
    """Every installation, checked against its files. Nothing is run."""
    return [_examine(store, record) for record in records.load(store.home)]


def _examine(store: Store, record: Record) -> Attachment:
    harness, place = harness_named(record.harness), place_of(store, record)
    again = f"Run `lorelog install {record.harness}` again."
    problems = [] if place.python.exists() else [f"{place.python} is gone. {again}"]
    try:
        stale = [edit.path for edit in harness.setup(place).edits if planned(edit.path, edit.add)]
        problems += [f"lorelog's part of {path} is missing or out of date. {again}" for path in stale]
        harness.check(place)
    except Error as problem:
        problems.append(f"{problem.message} {problem.hint}")
    needs_model = _needs_model(store, harness.own_model)
    return Attachment(
        record.harness, harness.title, place.home, place.profile, harness.own_model, needs_model, problems
    )


def _needs_model(store: Store, own_model: bool) -> bool:
    return store.settings.review.enabled and not (own_model or store.settings.review.model)


def _carry_out(store: Store, plan: Plan) -> list[Path]:
    """All of the files change, or none."""
    for rewrite in plan.rewrites:
        rewrite.check()
    backups = [r.back_up() for r in plan.rewrites if r.before is not None and r.path.parent != store.home]
    with ExitStack() as rollback:
        for rewrite in plan.rewrites:
            rewrite.apply()
            rollback.callback(rewrite.reversed().apply)
        records.save(store.home, plan.records)
        rollback.pop_all()
    return backups
